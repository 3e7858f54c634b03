"""Spans, tasks and checkpoints, as in dmprof.h(3). They do nothing while nothing records."""
from __future__ import annotations

import ctypes
from typing import Any, Coroutine, Generator, TypeVar, cast

from . import _library
from ._library import encode

T = TypeVar("T")


class span:
    """Names the work of a `with` block in this thread. One that awaits must be in a task()."""

    __slots__ = ("_name", "_library")

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        self._library = library = _library.active
        if library:
            library.dmprof_span_begin(encode(self._name))

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if self._library and self._library is _library.active:
            self._library.dmprof_span_end()


def checkpoint(label: str, extra: int = 0) -> None:
    """Notes RSS and the live heap now, with a number of the caller's."""
    if _library.active:
        _library.active.dmprof_checkpoint(encode(label), extra)


def task(name: str, coroutine: Coroutine[Any, Any, T]) -> Coroutine[Any, Any, T]:
    """Names a coroutine's work, apart from what runs while it waits. Await the result instead."""
    if _library.active and isinstance(coroutine, Coroutine):  # A future's work runs elsewhere.
        return _Task(_library.active, name, coroutine)
    return coroutine


class _Task(Coroutine[Any, Any, T]):
    def __init__(self, library: ctypes.PyDLL, name: str, inner: Coroutine[Any, Any, T]) -> None:
        self._library, self._inner = library, inner
        self._handle = library.dmprof_task_new(encode(name))

    def _step(self, resume: Any, *arguments: object) -> Any:
        self._call(self._library.dmprof_task_enter)
        try:
            awaited = resume(*arguments)
        except BaseException:  # StopIteration is one.
            self._end()
            raise
        waiter: Any = self._inner
        while hasattr(getattr(waiter, "cr_await", None), "cr_await"):
            waiter = waiter.cr_await
        self._call(self._library.dmprof_task_leave, encode(getattr(waiter, "__qualname__", "")))
        return awaited

    def _call(self, function: Any, *arguments: object) -> None:
        if self._library is _library.active:
            function(self._handle, *arguments)

    def _end(self) -> None:
        self._call(self._library.dmprof_task_free)
        self._handle = None

    def send(self, value: object) -> Any:
        return self._step(self._inner.send, value)

    def throw(self, *error: Any) -> Any:
        return self._step(self._inner.throw, *error)

    def close(self) -> None:
        self._step(self._inner.close)
        self._end()

    def __next__(self) -> Any:
        return self.send(None)

    def __await__(self) -> Generator[Any, None, T]:
        return cast("Generator[Any, None, T]", self)

    def __getattr__(self, name: str) -> Any:
        # asyncio and debuggers read the coroutine's name and frame.
        return getattr(self._inner, name)
