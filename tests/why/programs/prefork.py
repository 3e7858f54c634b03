"""A quiet master, whose two workers keep every request."""
import os
import sys
import time


def serve():
    kept = []
    for _ in range(15000):
        kept.append(b"x" * 20_000)
        time.sleep(0.02)


for _ in range(2):
    if os.fork() == 0:
        serve()
        os._exit(0)
print("ready", file=sys.stderr)
os.wait()
os.wait()
