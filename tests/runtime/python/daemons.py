"""Ends while daemon threads allocate without the GIL, each under several chunks of frames."""
import threading
import time
import zlib

PACKED = zlib.compress(bytes(100000))


def work(depth):
    if depth:
        work(depth - 1)
    while True:
        zlib.decompress(PACKED)


for _ in range(4):
    threading.Thread(target=work, args=(300,), daemon=True).start()
time.sleep(0.02)
