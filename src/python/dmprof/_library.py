"""Finds the dmprof command and libdmprof.so, and declares the library's calls."""
from __future__ import annotations

import contextlib
import ctypes
import os
import shutil
import subprocess
import sysconfig
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any, Callable

# The result and the arguments of each call, after dmprof_.
_CALLS: dict[str, tuple[Any, ...]] = {
    "start": (c_int, c_size_t), "stop": (c_int,), "bucket_count": (c_uint32,),
    "span_begin": (None, c_char_p), "span_end": (None,), "checkpoint": (None, c_char_p, c_uint64),
    "task_new": (c_void_p, c_char_p), "task_free": (None, c_void_p),
    "task_enter": (None, c_void_p), "task_leave": (None, c_void_p, c_char_p),
    "self_attach": (c_char_p, c_char_p, c_uint64, c_int64), "self_detach": (None,),
    "meter_start": (c_bool, c_bool), "meter_stop": (c_int64,),
    "meter_next_row": (c_bool, c_void_p), "meter_next_frame": (c_bool, c_void_p),
}


class Error(Exception):
    """dmprof could not record, or could not read a run."""


def command() -> Path:
    """The command that was installed with this package, or else the one on PATH."""
    beside = [str(prefix / "bin") for prefix in Path(__file__).resolve().parents][1:5]
    found = shutil.which("dmprof", path=os.pathsep.join(beside + os.get_exec_path()))
    if not found:
        raise Error("the dmprof command is neither installed with this package nor on PATH")
    return Path(found).resolve()


def run(*arguments: object) -> str:
    """Runs the command, and returns what it prints."""
    # Under `dmprof record`, the command would otherwise be recorded as one of the program's.
    environment = {name: value for name, value in os.environ.items() if name != "DMPROF_OUTPUT"}
    done = subprocess.run([command(), *map(str, arguments)], stdin=subprocess.DEVNULL,
                          capture_output=True, encoding="utf-8", errors="replace", env=environment)
    if done.returncode:
        raise Error(done.stderr.strip() or f"{command()} ended with status {done.returncode}")
    return done.stdout


def _open(path: str | None, mode: int = 0) -> ctypes.PyDLL:
    # The calls keep the GIL, which is faster, and lets them change Python's allocators safely.
    library = ctypes.PyDLL(path, mode)
    for name, (result, *arguments) in _CALLS.items():
        call = getattr(library, "dmprof_" + name, None)
        if call is None:
            raise Error("the libdmprof.so that was loaded is of another version than this package")
        call.restype, call.argtypes = result, arguments
    return library


def load() -> ctypes.PyDLL:
    """Returns a new handle of the library, which it loads unless the process has it."""
    with contextlib.suppress(OSError):
        return _open("libdmprof.so", os.RTLD_NOLOAD)
    folder = command().parent
    for place in ".", "../lib", "../lib64", f"../lib/{sysconfig.get_config_var('MULTIARCH')}":
        if (path := folder / place / "libdmprof.so").is_file():
            with path.open("rb") as file:
                # By this spelling it knows that it joins a running process; see format/attach.h.
                return _open(f"/proc/thread-self/fd//{file.fileno()}")
    raise Error(f"no libdmprof.so was installed with {command()}")


def encode(name: str) -> bytes:
    return str(name).encode(errors="backslashreplace")


# The handle of the current recording. A span or a task is good only with the one that began it.
active = _open(None) if hasattr(ctypes.PyDLL(None), "dmprof_meter_start") else None
# Ends the current recording, if it is only the pytest plugin's, so that a test can start its own.
give_way: Callable[[], None] | None = None
