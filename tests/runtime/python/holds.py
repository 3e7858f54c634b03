"""Keeps memory in one of several ways. With a second argument, tracemalloc says where it is.

usage: holds.py CASE [traced]
"""
import asyncio
import json
import os
import re
import sys
import threading
import tracemalloc

KEPT = []


def text():
    KEPT.append([str(number) * 5 for number in range(60000)])
    KEPT.append(json.dumps(KEPT).split(","))
    KEPT.append(
        # A call that spans lines belongs to the line on which it starts.
        re.compile("1").sub(
            "one", "12" * 1000000))


class Node:
    __slots__ = ("value", "following")


def objects():
    head = None
    for number in range(100000):
        node = Node()
        node.value = 1 << 100 + number % 200
        node.following, head = head, node
    KEPT.append(head)
    for number in range(6000):
        growing = bytearray()
        while len(growing) < number % 900:
            growing += b"0123456789" * 5
        KEPT.append(growing)


def produce():
    for size in range(20000):
        yield bytes(size % 400)


async def consume():
    # In a shared list, the threads' timing would decide which line makes the last resize.
    KEPT.append(kept := [])
    for item in produce():
        kept.append(item)
        kept.append(item + b"and more")
        await asyncio.sleep(0)


def concurrent():
    threads = [threading.Thread(target=lambda: asyncio.run(consume())) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if sys.argv[2:]:
    tracemalloc.start()
globals()[sys.argv[1]]()
if sys.argv[2:]:
    for row in tracemalloc.take_snapshot().statistics("lineno"):
        if row.traceback[0].filename == __file__ and row.size > 500000:
            print(row.traceback[0].lineno, row.size, flush=True)
os._exit(0)
