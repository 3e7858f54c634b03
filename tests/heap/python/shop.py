"""Ways for a Python program to hold memory. Each function keeps about 30 MiB in one of them."""
import array
import asyncio
import collections
import contextvars
import ctypes
import functools
import gc
import queue
import signal
import sys
import threading
import time
import weakref

COUNT = 3000
SIZE = 10_000
EXTRA_HEAD = object.__basicsize__ - 16  # Of a free-threaded build.

SESSIONS = {}
EXPIRIES = {}
RECENT = collections.deque()
BY_AGE = collections.OrderedDict()
ERRORS = []
WATCHERS = set()
READERS = []
CALLBACKS = []
POINTS = []
WINDOWS = []
SAMPLES = []
INDEX = weakref.WeakValueDictionary()
MIRROR = []
JOBS = queue.SimpleQueue()
LOCAL = threading.local()
CURRENT = contextvars.ContextVar("current")
CONTEXTS = []
HEAD = None


def data(size):
    return b"x" * size


def wait():
    print("ready", flush=True)
    while True:
        time.sleep(1)


class Session:
    def __init__(self):
        self.history = [data(SIZE // 2), data(SIZE // 2)]


class Point:
    __slots__ = ("payload", "following")

    def __init__(self, following=None):
        self.payload = data(SIZE)
        self.following = following


class Registry:
    entries = []


class Pricer:
    def __init__(self):
        self.rows = data(SIZE)

    @functools.lru_cache(maxsize=None)
    def total(self):
        return len(self.rows)


class Node:
    def __init__(self):
        self.payload = data(SIZE)
        self.on_close = self.close

    def close(self):
        pass


class Catalog:
    def __init__(self):
        self.pages = data(COUNT * SIZE)


class Visit:
    def __init__(self, catalog):
        self.catalog = catalog


def variable():
    for i in range(COUNT):
        SESSIONS["secret-key-%d" % i] = Session()


def class_attribute():
    Registry.entries.extend(Session() for _ in range(COUNT))


def slots():
    POINTS.extend(Point() for _ in range(COUNT))


def linked_list():
    global HEAD
    for _ in range(COUNT):
        HEAD = Point(HEAD)


def deque():
    RECENT.extend(Session() for _ in range(COUNT))


def ordered_dict():
    BY_AGE.update((i, Session()) for i in range(COUNT))


def simple_queue():
    for _ in range(COUNT):
        JOBS.put(Session())


def thread_local():
    LOCAL.sessions = [Session() for _ in range(COUNT)]


def context():
    for _ in range(COUNT):
        CURRENT.set(Session())
        CONTEXTS.append(contextvars.copy_context())


def cache():
    for _ in range(COUNT):
        Pricer().total()


def make_counter():
    seen = []

    def count(item):
        seen.append(item)

    return count


note = make_counter()


def closure():
    for _ in range(COUNT):
        note(Session())


def remember(item, memo=[]):
    memo.append(item)


def default_argument():
    for _ in range(COUNT):
        remember(Session())


def partial():
    CALLBACKS.extend(functools.partial(print, data(SIZE)) for _ in range(COUNT))


def validate():
    rows = data(SIZE)
    raise ValueError(len(rows))


def traceback():
    for _ in range(COUNT):
        try:
            validate()
        except ValueError as error:
            ERRORS.append(error)


def read():
    block = data(SIZE)
    yield len(block)


def generator():
    for _ in range(COUNT):
        READERS.append(read())
        next(READERS[-1])


async def watch(rows):
    await asyncio.sleep(3600)


async def start_tasks(keep):
    for _ in range(COUNT):
        keep(asyncio.ensure_future(watch(data(SIZE))))
    await asyncio.sleep(0.1)
    print("ready", flush=True)
    await asyncio.sleep(3600)


def tasks():
    asyncio.run(start_tasks(WATCHERS.add))


def forgotten_tasks():
    asyncio.run(start_tasks(id))


def local_variable():
    batch = [Session() for _ in range(COUNT)]
    wait()
    return batch


def other_thread():
    threading.Thread(target=local_variable).start()
    time.sleep(3600)


def cycles():
    gc.disable()
    for _ in range(COUNT):
        Node()


def same_keys():
    for number in range(COUNT):
        key = f"key {number}"
        SESSIONS[key] = Session()
        EXPIRIES[key] = 0


def database():
    """A connection has an lru_cache of statements, which is not what holds its pages."""
    global DATABASE
    import sqlite3
    DATABASE = sqlite3.connect(":memory:")
    DATABASE.execute("create table blobs(data)")
    DATABASE.executemany("insert into blobs values(?)", [(data(SIZE),)] * COUNT)


def never_called():
    pass


def stale_padding():
    """Leaves a pointer to a local variable's list among the numbers of a code object."""
    batch = [Session() for _ in range(COUNT)]
    code = never_called.__code__
    offsets = [72, type(code).__basicsize__ - 16] if sys.version_info >= (3, 11) else [40]
    if EXTRA_HEAD:
        offsets = [72 + EXTRA_HEAD, type(code).__basicsize__ - 32]
    if sys.version_info >= (3, 14):
        offsets.append(type(code).__basicsize__ - 24)
    for offset in offsets:
        ctypes.c_uint64.from_address(id(code) + offset).value = id(batch)
    wait()
    return batch


def stale_pointer():
    """Leaves the only pointer to a block in the unused end of a class's documentation."""
    global Documented
    import ctypes
    Documented = type("Documented", (), {"__doc__": "x" * 1000})
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p
    text = ctypes.c_void_p.from_address(id(Documented) + EXTRA_HEAD + 176).value
    stale = ctypes.c_void_p.from_address(text + 1008)
    stale.value = malloc(SIZE * COUNT)
    ctypes.memset(stale.value, 1, SIZE * COUNT)


def many_modules():
    for number in range(COUNT):
        plugin = sys.modules[f"plugin{number}"] = type(sys)("plugin")
        plugin.table = data(SIZE)


def numpy_views():
    import numpy
    WINDOWS.extend(numpy.ones(SIZE // 8)[:2] for _ in range(COUNT))


def numpy_tables():
    """numpy asks for huge pages for an array of 4 MiB or more."""
    import numpy
    WINDOWS.extend(numpy.ones(SIZE * COUNT // 16) for _ in range(2))


def numpy_objects():
    import numpy
    WINDOWS.append(numpy.array([Session() for _ in range(COUNT)], dtype=object))


def arrays():
    SAMPLES.extend(array.array("b", data(SIZE)) for _ in range(COUNT))


def signal_handler():
    class Application:
        def __init__(self):
            self.sessions = [Session() for _ in range(COUNT)]
            signal.signal(signal.SIGHUP, self.reload)

        def reload(self, *_):
            pass

    Application()


def list_in_the_making():
    def sessions():
        for _ in range(COUNT):
            yield Session()
        wait()

    sorted(sessions())


def current_exception():
    def fail():
        sessions = [Session() for _ in range(COUNT)]
        raise KeyError(len(sessions))

    try:
        fail()
    except KeyError:
        wait()


def numpy_records():
    import numpy
    WINDOWS.append(numpy.array([(Session(), 0) for _ in range(COUNT)], dtype="O,i8"))


def extension():
    for _ in range(COUNT):
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(Session()))


def weakly_indexed():
    class_attribute()
    INDEX.update(enumerate(Registry.entries))


def held_twice():
    variable()
    MIRROR.extend(SESSIONS.values())


def one_shared_object():
    catalog = Catalog()
    SESSIONS.update((i, Visit(catalog)) for i in range(COUNT))


def data_as_attributes():
    for i in range(COUNT):
        session = Session()
        setattr(session, sys.intern("secret_%d" % i), session.history.pop())
        session.__dict__["secret_card"] = session.history.pop()
        SESSIONS[i] = session


def growing():
    variable()
    print("ready", flush=True)
    while True:
        POINTS.extend(Point() for _ in range(20))
        time.sleep(0.05)


def healthy():
    print("ready", flush=True)
    while True:
        for _ in range(200):
            Node()
        time.sleep(0.05)
