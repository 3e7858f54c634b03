"""Allocates under stacks that differ only where a shortened walk might not look.

usage: alike.py LIBRARY, which is built from alike.c
"""
import ctypes
import functools
import json
import os
import pathlib
import sys

kept = []


def keep(_=None):
    kept.append(bytes(100))
    return 0


library = ctypes.PyDLL(sys.argv[1])
callback = ctypes.PYFUNCTYPE(ctypes.c_int)(keep)
for _ in range(500):
    for call in library.first, library.second, library.second:
        call(callback)
for number in range(200):
    for call in str, json.dumps, keep, functools.partial(keep), functools.lru_cache(keep):
        call(number + 1000)

# An import that fails is run again, under the same name and at the same depth.
(packages := pathlib.Path("site-packages")).mkdir(exist_ok=True)
(packages / "fails.py").write_text("import __main__\n__main__.kept.append(bytes(967))\n1 / 0")
sys.path.insert(0, os.path.abspath("site-packages"))
for _ in range(20):
    try:
        import fails
    except ZeroDivisionError:
        try:
            import fails  # noqa: F401,F811
        except ZeroDivisionError:
            pass

smallest = [None] * 10000
for number in range(10000):
    smallest[number] = object()
del smallest[::3]
os._exit(0)
