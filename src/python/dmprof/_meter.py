"""Measures a test or a cell with the library's meter, and names the lines that held its memory."""
from __future__ import annotations

import ctypes
import linecache
import os
import sys
from collections import Counter
from itertools import chain
from typing import Callable, Iterator, NamedTuple

from . import _library
from ._marks import span


class StackFrame(NamedTuple):
    """A line of Python."""
    function: str
    filename: str
    lineno: int


class Stack(NamedTuple):
    """The lines that allocated some memory, the innermost first."""
    frames: tuple[StackFrame, ...]


class _Cursor(ctypes.Structure):
    """The meter_cursor of runtime/api/meter.c."""
    _fields_ = [("peak", ctypes.c_uint64), ("left", ctypes.c_uint64), ("bucket", ctypes.c_uint32),
                ("node", ctypes.c_uint32), ("function", ctypes.c_char_p), ("file", ctypes.c_char_p),
                ("line", ctypes.c_uint32), ("is_own", ctypes.c_bool)]


class Meter:
    """Measures a `with` block, in every thread. The result is good until the next one begins."""

    def __init__(self, name: str, current_thread_only: bool = False) -> None:
        self._span, self._is_for_this_thread = span(name), current_thread_only
        self._library = _library.active or _library.load()
        self.peak: int | None = None  # It stays None unless every block was recorded.

    def __enter__(self) -> Meter:
        self._span.__enter__()
        self._library.dmprof_meter_start(self._is_for_this_thread)
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        peak = self._library.dmprof_meter_stop()
        self._span.__exit__(kind, error, traceback)
        self.peak = None if peak < 0 or self._library is not _library.active else peak

    def _frames(self, at: _Cursor, are_own: bool = False) -> Iterator[StackFrame]:
        at = _Cursor.from_buffer_copy(at)
        while self._library.dmprof_meter_next_frame(ctypes.byref(at)):
            # Neither generated code nor the script that starts pytest tells the user anything.
            if not are_own or at.is_own and os.fsdecode(at.file) not in ("<string>", sys.argv[0]):
                yield StackFrame(os.fsdecode(at.function), os.fsdecode(at.file), at.line)

    def lines(self, when: str, accepts: Callable[[Stack], bool] | None = None,
              ) -> Counter[StackFrame]:
        """Adds up what was held at the "peak" or was "left", by the user's innermost line."""
        sums: Counter[StackFrame] = Counter()
        at = _Cursor()
        while self._library.dmprof_meter_next_row(ctypes.byref(at)):
            size = getattr(at, when)
            if size and (not accepts or accepts(Stack(tuple(self._frames(at))))):
                choices = chain(self._frames(at, are_own=True), self._frames(at))
                sums[next(choices, StackFrame("[native code]", "", 0))] += size
        return sums


def is_import(stack: Stack) -> bool:
    return any(frame.filename == "<frozen importlib._bootstrap>" for frame in stack.frames)


def format_size(size: float) -> str:
    power = sum(size >= 1024 ** step for step in range(1, 5))
    return f"{size / 1024 ** power:.1f} {' KMGT'[power]}iB" if power else f"{size:.0f} B"


def format_place(frame: StackFrame, root: object) -> str:
    file = frame.filename.split("/site-packages/")[-1].removeprefix(f"{root}/")
    return f"{file}:{frame.lineno} in {frame.function}" if frame.lineno else frame.function


def format_lines(sums: Counter[StackFrame], place: Callable[[StackFrame], str]) -> str:
    """The five largest lines with their code, other than those under a hundredth of the sum."""
    total = sum(sums.values())
    return "".join(
        f"\n{format_size(size):>12}  {place(frame)}: "
        f"{linecache.getline(frame.filename, frame.lineno).strip()}".rstrip(": ")
        for frame, size in sums.most_common(5) if size * 100 >= total)
