"""Makes new stacks without end, deep inside Python's library, and then leaks from there."""
import copy
import os
import random

KEPT = []


class Leaf:
    """The library copies this without a frame of this file."""

    __reduce_ex__ = staticmethod({0: 0, 4: (bytearray, (20000,))}.get)


def nest(inner):
    for _ in range(25):
        inner = random.choice(([inner], (inner, []), {"key": inner}))
    return inner


def serve():
    copy.deepcopy(nest([]))


def remember():
    KEPT.append(copy.deepcopy(nest(Leaf())))


random.seed(1)
for _ in range(6000):
    serve()
for _ in range(200):
    remember()
os._exit(0)  # So that the last dump has all that was kept.
