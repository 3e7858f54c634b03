"""Parses a catalogue for a second, with many temporary objects, and then waits for much longer."""
import json
import time


def load(number):
    words = json.loads(json.dumps([f"item {number} {i}" * 20 for i in range(200)]))
    return bytearray(" ".join(words * 2)[:100000], "ascii")


start = time.monotonic()
catalogue = []
for number in range(100):
    catalogue.append(load(number))
    time.sleep(0.01)
time.sleep(6 * (time.monotonic() - start))
