"""usage: memoized.py SIZE. A cache of that many pages, or with no bound for 0."""
import functools
import sys
import time


@functools.lru_cache(maxsize=int(sys.argv[1]) or None)
def render(number):
    return "%d" % number + "x" * 5000


for number in range(-int(sys.argv[1]), 0):
    render(number)
print("ready", file=sys.stderr)
for number in range(60000):
    render(number)
    if number % 4 == 0:
        time.sleep(0.02)
