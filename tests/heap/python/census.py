"""Fills a heap with objects of many types, and writes gc.get_objects()'s counts to census.json."""
import argparse  # noqa: F401
import collections
import ctypes
import dataclasses
import decimal
import email.parser
import gc
import json
import os
import time
import xml.dom.minidom

import shop


@dataclasses.dataclass
class Order:
    number: int
    lines: list


class Pair(collections.namedtuple("Pair", "left right")):
    pass


class Amount(int):
    pass


def name_of(kind):
    """A class has its module's name, and a type of C's has the name that it gives itself."""
    name = ctypes.c_char_p.from_address(id(kind) + object.__basicsize__ + 8).value.decode()
    if "." in name or not kind.__flags__ & 1 << 9:
        return name
    return kind.__module__ + "." + kind.__qualname__


def write_census():
    objects = gc.get_objects()
    counts = collections.Counter(type(one) for one in objects)
    by_name = collections.Counter()
    for kind, count in counts.items():
        by_name[name_of(kind)] += count
    with open("census.json", "w") as file:
        json.dump(by_name, file)


shop.SIZE = 600
for way in (shop.variable, shop.slots, shop.deque, shop.cache, shop.traceback, shop.generator,
            shop.cycles):
    way()
ORDERS = [Order(i, [Pair([], Amount(i)), {i}, decimal.Decimal(i)]) for i in range(20_000)]
del ORDERS[::3]  # These leave free blocks, and objects on free lists.
MAIL = [email.parser.Parser().parsestr("To: a\n\nb") for _ in range(200)]
PAGE = xml.dom.minidom.parseString("<a>" + "<b c='d'/>" * 1000 + "</a>")

# A child counts, so that the counting leaves nothing here.
if os.fork() == 0:
    write_census()
    os._exit(0)
os.wait()
print("ready", flush=True)
time.sleep(3600)
