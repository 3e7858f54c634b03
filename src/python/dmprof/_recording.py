"""Starts and stops a recording of this process, and reads its run through the command's JSON."""
from __future__ import annotations

import ctypes
import itertools
import json
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from . import _library
from ._library import Error

T = TypeVar("T")
_PR_SET_PTRACER = 0x59616D61


@dataclass(frozen=True)
class Finding:
    """One conclusion of `dmprof why`. `next` has the things to do about it."""
    topic: str
    text: str
    bytes: int
    next: list[str]
    process: str | None
    function: str | None
    source: str | None
    type: str | None
    holder: str | None
    path: str | None


@dataclass(frozen=True)
class Row:
    """A type or a holder, with its resident bytes and its number of objects."""
    name: str
    resident: int
    blocks: int


@dataclass(frozen=True)
class Span:
    """The spans or tasks of one path, such as request/parse. Sizes are in bytes."""
    name: str
    count: int
    total_seconds: float
    peak_heap: int
    retained: int


class Recording:
    """A recording that record() has started. `folder` has the run, for any dmprof command."""

    def __init__(self, folder: Path, sample: int, interval: float | None, heap: bool) -> None:
        self.folder, self._reads_heap, self._pid = folder, heap, os.getpid()
        self._no_heap = "it was recorded with heap=False"
        self._earlier, library = _library.active, _library.load()
        nanoseconds = -1 if interval is None else int(interval * 1e9)
        refusal = library.dmprof_self_attach(os.fsencode(folder), sample, nanoseconds)
        if refusal:
            raise Error(f"cannot record this process in {folder}: {refusal.decode()}")
        self._library: ctypes.PyDLL | None = library
        _library.active = library

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Reads the heap, takes a last dump and detaches. In a forked child it does nothing."""
        library, self._library = self._library, None
        if not library or self._pid != os.getpid():
            return
        try:
            if self._reads_heap:
                self._read_heap()
        finally:
            _library.active = self._earlier
            library.dmprof_self_detach()

    def _read_heap(self) -> None:
        # Under Yama, our own children may read this process only if we allow it.
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PTRACER, ctypes.c_ulong(self._pid))
        try:
            _library.run("snapshot", "--heap", "-o", self.folder, self._pid)
            self._no_heap = ""
        except Error as error:
            self._no_heap = str(error)
        finally:
            prctl(_PR_SET_PTRACER, ctypes.c_ulong(0))

    def _read(self, kind: type[T], key: str, *command: str) -> list[T]:
        rows = json.loads(_library.run(*command, "--json", self.folder))[key]
        return [kind(*map(row.get, kind.__annotations__)) for row in rows]

    def _rows(self, dimension: str) -> list[Row]:
        if self._library or self._no_heap:
            cause = "that happens when the recording stops" if self._library else self._no_heap
            raise Error(f"the heap has not been read: {cause}")
        return self._read(Row, "rows", "summary", "--process", str(self._pid), "--by", dimension,
                          "--where", "kind=heap", "--top", "0")

    def findings(self) -> list[Finding]:
        """What `dmprof why` says of the run, the most important first."""
        return self._read(Finding, "findings", "why")

    def types(self) -> list[Row]:
        """The whole heap as it was at the stop, by type, the largest first."""
        return self._rows("type")

    def holders(self) -> list[Row]:
        """Likewise, by the variable that held it."""
        return self._rows("holder")

    def spans(self) -> list[Span]:
        """This process's spans and tasks that had ended by the last dump."""
        return self._read(Span, "rows", "phases", "--process", str(self._pid))


def record(folder: str | os.PathLike[str] | None = None, *, sample: int = 0,
           interval: float | None = None, heap: bool = True) -> Recording:
    """Records this process from now until stop(), or the end of a `with` block.

    The default folder is a new temporary one, and if "run" has a run already, "run-2" is used.
    `sample` (in bytes) and `interval` (in seconds) are as in dmprof-record(1). With `heap`,
    stopping also reads the types and holders of all objects.
    """
    if sample < 0 or (interval or 0) < 0:
        raise ValueError("sample and interval cannot be negative")
    if _library.give_way:
        _library.give_way()
    path = Path(tempfile.mkdtemp(prefix="dmprof-") if folder is None else folder).absolute()
    names = itertools.chain([path], (Path(f"{path}-{count}") for count in itertools.count(2)))
    try:
        return Recording(next(name for name in names if not any(name.glob("*.heap*"))),
                         sample, interval, heap)
    except Exception:
        if folder is None:
            shutil.rmtree(path)
        raise
