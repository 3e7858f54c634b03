"""Fills a heap with objects of 107 bytes on average, prints its pid, and answers lines on stdin.

usage: orders.py OBJECTS in-order|shuffled
The line "pause" prints the longest that the program was held up since the last answer, in seconds.
The line "walk" walks the heap from inside, and prints the CPU seconds and the bytes that this took.
"""
import gc
import os
import random
import resource
import select
import sys
import time
from collections import Counter, deque

OBJECTS_PER_ORDER = 5


class Order:
    __slots__ = "number", "customer", "lines"

    def __init__(self, number: int) -> None:
        self.number = number + 1000
        self.customer = f"customer-{number:012}"
        self.lines = [bytes(200 + number % 64)]


def walk() -> Counter[tuple[str, type]]:
    """Adds up the objects' sizes by module and type, breadth first, as tools that run inside do."""
    tracked = gc.get_objects()
    sizes: Counter[tuple[str, type]] = Counter()
    seen = {id(module) for module in sys.modules.values()}
    for holder, roots in [*((name, [vars(module)]) for name, module in sys.modules.items()),
                          ("", tracked)]:
        queue = deque([root for root in roots if id(root) not in seen])
        seen.update(map(id, queue))
        while queue:
            one = queue.popleft()
            sizes[holder, type(one)] += sys.getsizeof(one)
            for other in gc.get_referents(one):
                if id(other) not in seen:
                    seen.add(id(other))
                    queue.append(other)
    return sizes


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def wait_for_line() -> float:
    longest, last = 0.0, time.perf_counter()
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    return longest


gc.disable()
ORDERS = [Order(number) for number in range(int(sys.argv[1]) // OBJECTS_PER_ORDER)]
if sys.argv[2] == "shuffled":
    random.Random(1).shuffle(ORDERS)
print(os.getpid(), flush=True)
while True:
    pause = wait_for_line()
    request = sys.stdin.readline().strip()
    if request == "pause":
        print(pause, flush=True)
    elif request == "walk":
        started, before = time.process_time(), peak_bytes()
        walk()
        print(time.process_time() - started, peak_bytes() - before, flush=True)
    else:
        os._exit(0)
