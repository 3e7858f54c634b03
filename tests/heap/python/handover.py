"""Threads make objects, most of which the main thread frees. Two of the threads have ended."""
import gc
import threading
import time


class Item:
    def __init__(self):
        self.rows = bytes(700)


def make(stays):
    made.append([Item() for _ in range(10000)])
    barrier.wait()
    if stays:
        time.sleep(3600)


made = []
barrier = threading.Barrier(5)
threads = [threading.Thread(target=make, args=(number % 2,)) for number in range(4)]
for thread in threads:
    thread.start()
barrier.wait()
for thread in threads[::2]:
    thread.join()
KEPT = [item for items in made for item in items[:500]]
HUGE = b"x" * (40 << 20)
made.clear()
# An object waits for the thread that made it, unless the collector frees it.
gc.collect()
print("ready", flush=True)
time.sleep(3600)
