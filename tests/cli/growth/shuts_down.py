"""Has a worker write to its inherited pages just before it exits, or with an argument early on."""
import os
import sys
import time

SIZE = 32 << 20
TABLE = bytearray(b"x") * SIZE

if os.fork():
    os.wait()
else:
    before, after = (1, 6) if sys.argv[1:] else (7, 0)
    time.sleep(before)
    TABLE[::4096] = bytes(SIZE // 4096)
    time.sleep(after)
    os._exit(0)
