"""Like programs/obedient.c: carries out the request that each line of its input names."""
import ctypes
import os
import sys
import types

KEPT = []


def leak():
    for number in range(20000):
        KEPT.append(b"%100d" % number)


def pointers():
    """The functions that free four types, and those that allocate in two domains."""
    tp_dealloc = 6 * ctypes.sizeof(ctypes.c_void_p)
    found = [ctypes.c_void_p.from_address(id(kind) + tp_dealloc).value
             for kind in (dict, list, tuple, types.CodeType)]
    for domain in 1, 2:
        allocator = (ctypes.c_void_p * 5)()
        ctypes.pythonapi.PyMem_GetAllocator(domain, allocator)
        found.append(allocator[1])
    return found


def hooks():
    print(sum(now != first for now, first in zip(pointers(), FIRST_POINTERS)), end=" ")


FIRST_POINTERS = pointers()
print(os.getpid(), flush=True)
for line in sys.stdin:
    globals()[line.strip()]()
    print(line, end="", flush=True)
