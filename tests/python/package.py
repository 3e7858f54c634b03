"""Uses the package as a program would. usage: package.py CASE"""
import asyncio
import ctypes
import os
import sys

import dmprof

MIB = 1 << 20


class Order:
    pass


OLDER = [Order() for _ in range(1000)]
ORDERS = []


def peaks(recording):
    return {span.name: round(span.peak_heap / MIB) for span in recording.spans()}


def error_of(function, *arguments):
    try:
        function(*arguments)
    except dmprof.Error as error:
        return str(error)


def whole():
    descriptors = os.listdir("/proc/self/fd")
    with dmprof.record("run") as recording:
        with dmprof.span("load"):
            ORDERS.extend(Order() for _ in range(5000))
            ORDERS.append(b"x" * (40 * MIB))
            bytearray(8 * MIB)
        dmprof.checkpoint("loaded", 7)
        assert "already being recorded" in error_of(dmprof.record, "other")
    assert os.listdir("/proc/self/fd") == descriptors
    assert peaks(recording) in ({"load": 48}, {"load": 49}), recording.spans()
    assert {row.name: row.blocks for row in recording.types()}["__main__.Order"] == 6000
    assert recording.holders()[0].name == "__main__.ORDERS"
    assert "__main__.ORDERS" in [finding.holder for finding in recording.findings()]


def unread():
    with dmprof.record("run") as recording, dmprof.span("load"):
        bytearray(8 * MIB)
    assert peaks(recording) == {"load": 8}


def again():
    """What began in one recording has no effect on the next."""
    first = dmprof.record("run", heap=False)
    task = dmprof.task("stale", asyncio.sleep(0, "done"))
    with dmprof.span("stale"):
        first.stop()
        second = dmprof.record("run", heap=False)
        new = dmprof.span("new")
        new.__enter__()
    assert asyncio.run(task) == "done"
    bytearray(3 * MIB)
    new.__exit__(None, None, None)
    second.stop()
    second.stop()
    assert second.folder.name == "run-2" and peaks(second) == {"new": 3}
    assert "heap=False" in error_of(second.types)
    assert "may not write" in error_of(dmprof.record, "/proc/run")


def tasks():
    async def hold(size, event):
        with dmprof.span("hold"):
            held = bytearray(size)
            await event.wait()
        return len(held)

    async def main():
        event = asyncio.Event()
        large, small, cancelled = (
            asyncio.create_task(dmprof.task(name, hold(size * MIB, event)))
            for name, size in (("large", 9), ("small", 2), ("cancelled", 1)))
        await asyncio.sleep(0)
        assert "hold" in repr(large)
        cancelled.cancel()
        event.set()
        assert await large == 9 * MIB and await small == 2 * MIB and cancelled.cancelled()
        assert await dmprof.task("awaited", asyncio.sleep(0.001, 5)) == 5
        assert await dmprof.task("future", asyncio.gather(asyncio.sleep(0, 6))) == [6]

    with dmprof.record("run", heap=False) as recording:
        asyncio.run(main())
    assert peaks(recording) == {"large": 9, "large/hold": 9, "small": 2, "small/hold": 2,
                                "cancelled": 1, "cancelled/hold": 1, "awaited": 0}


def forked():
    """A child that leaves the block does not end its parent's recording."""
    with dmprof.record("run", heap=False) as recording:
        if child := os.fork():
            assert os.waitpid(child, 0)[1] == 0
            with dmprof.span("after"):
                bytearray(MIB)
    assert not child or peaks(recording) == {"after": 1}


def marks():
    with dmprof.span("load"):
        bytearray(4 * MIB)
    dmprof.checkpoint(404)
    coroutine = asyncio.sleep(0)
    marked = dmprof.task("sleep", coroutine)
    asyncio.run(marked)
    is_loaded = hasattr(ctypes.CDLL(None), "dmprof_span_begin")
    with open("/proc/self/maps") as maps:
        assert ("libdmprof" in maps.read()) == is_loaded == (marked is not coroutine)


globals()[sys.argv[1]]()
