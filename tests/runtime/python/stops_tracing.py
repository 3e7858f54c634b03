"""Once it reads a line, allocates under tracemalloc, stops that, and allocates again."""

import os
import sys
import tracemalloc

tracemalloc.start()
print(os.getpid(), flush=True)
sys.stdin.readline()
early = ["x" * 300 + str(i) for i in range(20000)]
tracemalloc.stop()
del early
late = ["y" * 300 + str(i) for i in range(100000)]
print(sum(map(sys.getsizeof, late)) + sys.getsizeof(late), flush=True)
sys.stdin.read()
