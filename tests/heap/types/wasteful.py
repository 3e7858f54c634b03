"""Wastes memory in one way, or has that cured, and prints its pid and its memory.

usage: wasteful.py WAY [cured] [traced]
The memory is its RSS, or with traced what tracemalloc counts.
"""
import itertools
import os
import sys
import tracemalloc

IS_CURED = "cured" in sys.argv
KEPT = []


class Reading:
    if IS_CURED:
        __slots__ = ("sensor", "value", "unit")

    def __init__(self):
        self.sensor = self.value = self.unit = None


def slots():
    # A list that grew would leave free pages, which blur the comparison of RSS.
    KEPT.extend(itertools.repeat(None, 500_000))
    for index in range(len(KEPT)):
        KEPT[index] = Reading()


def strings():
    for number in range(100_000):
        text = str(number % 10) * 150
        KEPT.append(sys.intern(text) if IS_CURED else text)


def blobs():
    seen = {}
    for number in range(20_000):
        blob = bytes([number % 10]) * 1000
        KEPT.append(seen.setdefault(blob, blob) if IS_CURED else blob)


def emptied_dict():
    table = dict.fromkeys(range(500_000))
    for key in range(1000, 500_000):
        del table[key]
    KEPT.append(dict(table) if IS_CURED else table)


def emptied_set():
    table = set(range(500_000))
    for key in range(1000, 500_000):
        table.remove(key)
    KEPT.append(set(table) if IS_CURED else table)


if "traced" in sys.argv:
    tracemalloc.start()
globals()[sys.argv[1]]()
with open("/proc/self/statm") as statm:
    resident = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
sys.stdout.write(f"{os.getpid()}\n{tracemalloc.get_traced_memory()[0] or resident}\n")
sys.stdout.flush()
sys.stdin.read()
