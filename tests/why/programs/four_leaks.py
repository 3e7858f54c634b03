"""Four handlers that leak, each in its own way, and whose data all comes from one helper."""
import asyncio
import functools
import gc
import json

from fastapi import FastAPI

app = FastAPI()
RECENT_ERRORS = []
WATCHERS = set()
CONFIG_CHANGED = asyncio.Event()
gc.disable()  # "For latency."


def load_rows(n):
    """Every endpoint gets its data here, as from an ORM."""
    text = json.dumps([{"id": i, "name": "item-%d" % i * 8} for i in range(n)])
    return json.loads(text)


class Pricer:
    def __init__(self):
        self.rows = load_rows(40)

    @functools.lru_cache(maxsize=None)  # Fault 1: the key holds self.
    def total(self, currency):
        return len(self.rows)


class Session:
    def __init__(self):
        self.rows = load_rows(40)
        self.on_close = self.close  # Fault 4: a cycle, and gc is off.

    def close(self):
        pass


def validate():
    rows = load_rows(40)
    raise ValueError("bad row of %d" % len(rows))


async def watch(rows):
    await CONFIG_CHANGED.wait()


@app.get("/price")
async def price():
    return Pricer().total("EUR")


@app.get("/check")
async def check():
    try:
        validate()
    except ValueError as error:
        RECENT_ERRORS.append(error)  # Fault 2: the traceback holds the frames.
    return 0


@app.get("/watch")
async def subscribe():
    task = asyncio.create_task(watch(load_rows(40)))  # Fault 3: never ends.
    WATCHERS.add(task)
    task.add_done_callback(WATCHERS.discard)
    return 0


@app.get("/session")
async def session():
    return len(Session().rows)


@app.get("/ok")
async def ok():
    return len(load_rows(40))
