"""Frees containers in the ways that dmprof's hooks on their types could upset."""
import collections
import gc
import weakref


class Thing:
    pass


class Table(dict):
    pass


Pair = collections.namedtuple("Pair", "left right")

# Python frees these in pieces, since plain recursion would overflow the stack.
for wrap in (lambda inner: {"next": inner}, lambda inner: [inner], lambda inner: (inner,),
             lambda inner: Table(next=inner), lambda inner: Pair(inner, 0),
             lambda inner: collections.OrderedDict(next=inner)):
    innermost = chain = Thing()
    watched = weakref.ref(innermost)
    del innermost
    for _ in range(150000):
        chain = wrap(chain)
    del chain
    assert watched() is None

# Every key and value is released once, whatever the size, and where entries were deleted.
for size in range(12):
    for make in (dict, Table, collections.OrderedDict,
                 lambda items: collections.defaultdict(None, items)):
        for name in str, lambda number: Thing():
            table = make((name(number), Thing()) for number in range(size))
            watched = [weakref.ref(value) for value in table.values()]
            if size > 2:
                del table[next(iter(table))]
            copy = table.copy()
            del table
            assert sum(value() is not None for value in watched) == len(copy)
            del copy
            assert not any(value() for value in watched)

# Instances share their keys, and a cycle is freed by the collector.
things = [Thing() for _ in range(100)]
for thing in things:
    thing.first, thing.itself = 1, vars(thing)
del things[1:], thing
gc.collect()
assert things[0].first == 1 and things[0].itself["first"] == 1
print("freed")
