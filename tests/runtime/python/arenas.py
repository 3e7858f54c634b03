"""One function makes the arenas grow and keeps nothing. The other keeps all that stays."""
import os

KEPT = []


def render():
    return len([bytes(100) for _ in range(8000)])


def remember():
    for _ in range(2000):
        KEPT.append(bytes(100))


for _ in range(120):
    render()
    remember()
os._exit(0)
