"""Leaks into arenas that were freed at the start, and that a few strings keep in memory."""
import sys
import time

loaded = [str(i) * 8 for i in range(700000)]
pins = loaded[::500]
del loaded
kept: list[str] = []
print("ready", file=sys.stderr)
for _ in range(3000):
    kept += [str(i + 100000) * 8 for i in range(300)]
    time.sleep(0.05)
