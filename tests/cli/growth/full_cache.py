"""Replaces the entries of a bounded cache that is full. With an argument, it also leaks."""

import functools
import itertools
import sys
import time

LEAKED: list[bytes] = []


@functools.lru_cache(maxsize=6000)
def profile(user: int) -> list[dict[str, object]]:
    return [{"order": user * 100 + i, "note": f"order {i} of {user}"} for i in range(30)]


def audit() -> None:
    LEAKED.append(b"x" * (12000 + len(LEAKED) % 2))


users = itertools.count()
for _ in range(12000):
    profile(next(users))
print("full", flush=True)
while True:
    for _ in range(5):
        profile(next(users))
    if len(sys.argv) > 1:
        audit()
    time.sleep(0.01)
