"""Keeps small and large objects in a subinterpreter, and prints their size."""
import os

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

other = interpreters.create()
interpreters.run_string(other, """kept = [None] * 5000
for i in range(5000):
    kept[i] = "x" * (i % 900) + str(i)
import sys
print(sum(map(sys.getsizeof, kept)), flush=True)
""")
os._exit(0)
