"""A master and two workers. One lets go of what it inherited, grows, and is killed."""
import ctypes
import os
import signal
import time

dump = ctypes.CDLL(None).dmprof_dump
TABLE = [b"t" * 60_000_000]
KEPT = []


def keep(size):
    KEPT.append(b"k" * size)


def warm_up():
    keep(3_000_000)


def upload():
    keep(1_000_000)


def idle():
    dump(b"idle")


def grow():
    dump(b"forked")
    TABLE.clear()
    warm_up()
    for _ in range(40):
        upload()
        dump(b"request")
        time.sleep(0.03)
    os.kill(os.getpid(), signal.SIGKILL)


for work in (idle, grow):
    if os.fork() == 0:
        work()
        os._exit(0)
dump(b"serving")
os.wait()
os.wait()
