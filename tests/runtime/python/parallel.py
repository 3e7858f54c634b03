"""Threads allocate at once, and free each other's objects. Prints what three lines then hold."""
import os
import queue
import sys
import threading

THREADS, ROUNDS = 4, 5000
passed = queue.SimpleQueue()
barrier = threading.Barrier(THREADS)
small, large = ([[None] * ROUNDS for _ in range(THREADS)] for _ in range(2))


def work(number):
    barrier.wait()
    for i in range(ROUNDS):
        small[number][i] = bytes(i % 100 + 2)
        passed.put({"rows": [(i, bytes(700))]})
        large[number][i] = bytes(i % 1000 + 600)
        passed.get()
        if i % 100 == 0:
            exec(compile("[number] * 100", "made.py", "exec"))


assert not sys._is_gil_enabled()
threads = [threading.Thread(target=work, args=(number,)) for number in range(THREADS)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
for line, kept in (16, small), (17, []), (18, large):
    print(line, sum(sys.getsizeof(item) for row in kept for item in row), flush=True)
os._exit(0)
