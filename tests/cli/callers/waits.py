# Calls two copies of engine.c, in the way that its first argument names.
import ctypes
import os
import sys
import threading
import time

engine, other = (ctypes.PyDLL(path) for path in sys.argv[2:])
engine.start()


def alone():
    engine.run(8)  # first
    engine.run(16)  # second
    engine.run_holding_gil(4)


def unrelated():
    other.call(engine.run_holding_gil, 8)


def beside(action):
    """Runs a line while another thread waits for input, at the end of its action."""
    told, awaited = os.pipe(), os.pipe()
    thread = threading.Thread(target=action, args=(told[1], awaited[0]))
    thread.start()
    os.read(told[0], 1)
    engine.run(8)  # beside
    os.write(awaited[1], b"x")
    while os.path.exists(f"/proc/self/task/{thread.native_id}"):
        time.sleep(0.01)
    engine.run(16)  # afterwards


def sleep(told, awaited):
    os.write(told, b"x")
    os.read(awaited, 1)


def sleeper():
    beside(sleep)


def rival():
    beside(other.rest)


def earlier_rival():
    beside(lambda told, awaited: (engine.run(0), sleep(told, awaited)))


def pool():
    dump = ctypes.CDLL(None).dmprof_dump
    engine.fill(1, dump)
    engine.fill(32, dump)  # small
    engine.fill(64, dump)  # large


def attached():
    print(os.getpid(), flush=True)
    for _ in sys.stdin:
        alone()
        print("done", flush=True)


globals()[sys.argv[1]]()
