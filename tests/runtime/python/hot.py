"""A hot loop in which lines that allocate follow lines that do not, or that allocate otherwise."""
import os
import sys

COUNT = 20000
floats, halves, sums, pairs, lists, texts, slices, calls, odd = ([None] * COUNT for _ in range(9))


def scale(value):
    factor = 3.5
    return value * factor


def fill(table, word):
    value = 1.5
    for i in range(COUNT):
        table[0] = value
        value = value * 1.0000001
        half = value - 0.5
        total = i + 100000
        pair = (value, half)
        row = [value, half]
        text = word + word
        part = text[1:]
        floats[i], halves[i], sums[i], pairs[i], lists[i] = value, half, total, pair, row
        texts[i], slices[i] = text, part
        calls[i] = scale(value)
        if i & 1:
            other = value + 1.0
        else:
            other = value + 2.0
        odd[i] = other


fill({}, "word" * 10)
print(hasattr(sys, "_jit") and sys._jit.is_enabled(), flush=True)
os._exit(0)
