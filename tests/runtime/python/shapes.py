"""Keeps 4 MB under each of several awkward stacks, in a parent and in its child."""
import ctypes
import os

KEPT = []


def keep():
    KEPT.append(bytes(4000000))


def deep(depth):
    return deep(depth - 1) if depth else KEPT.append(bytes(4000000))


def größe_数():
    KEPT.append(bytes(4000000))


def in_child():
    KEPT.append(bytes(4000000))


@ctypes.CFUNCTYPE(ctypes.c_int)
def compare():
    return keep() or 0


ctypes.CDLL(None).qsort(ctypes.create_string_buffer(2), 2, 1, compare)
deep(900)
größe_数()
# Each code object is freed before the next is made, which then takes its address.
for number in range(4):
    exec(compile("\n" * number + "KEPT.append(bytes(4000000))", f"made {number}.py", "exec"))
if os.fork():
    os.wait()
else:
    in_child()
os._exit(0)
