#!/usr/bin/python3
"""Measures snapshot --heap on a Python process, beside a walk of the same heap from inside.

usage: heaps.py BUILD-DIR
The time is the best of ROUNDS (default 3) runs, and the pause and the memory are the worst.
"""
import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from cases import INPUTS, PYTHONS
from measuring import (DMPROF, ENVIRONMENT, MIB, ROUNDS, check_status, clear_output, print_markdown,
                       print_row, start)

HEAPS = [(1_000_000, "in-order"), (10_000_000, "in-order"), (1_000_000, "shuffled"),
         (10_000_000, "shuffled")]
POLL_SECONDS = 0.01


class Reading(NamedTuple):
    seconds: float
    cpu_seconds: float
    pause_seconds: float
    anonymous_bytes: int
    was_paused: bool


def ask(program: subprocess.Popen, request: str) -> list[float]:
    print(request, file=program.stdin, flush=True)
    return [float(word) for word in program.stdout.readline().split()]


def anonymous_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"^Rss(?:Anon|Shmem):\s*(\d+)", status, re.M)))


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def read_heap(program: subprocess.Popen) -> Reading:
    """The pause is the one that the program itself has noticed."""
    clear_output()
    ask(program, "pause")
    command = [DMPROF, "snapshot", "--heap", "-o", "out/run", str(program.pid)]
    started, peak_bytes = time.perf_counter(), 0
    before = children_cpu_seconds()
    reader = start(command)
    while reader.poll() is None:
        peak_bytes = max(peak_bytes, anonymous_bytes(reader.pid))
        time.sleep(POLL_SECONDS)
    seconds = time.perf_counter() - started
    check_status(command, reader.returncode)
    dump = next(Path("out/run").glob("*.heap")).read_text()
    return Reading(seconds, children_cpu_seconds() - before, ask(program, "pause")[0], peak_bytes,
                   "\nHeapGraph: paused\n" in dump)


def describe_orders() -> str:
    """What the last reading has found under the program's variable."""
    row = json.loads(subprocess.check_output(
        [DMPROF, "summary", "--json", "--by", "holder", "--where", "holder=__main__.ORDERS",
         "out/run"]))["rows"][0]
    return f"{row['virtual'] / MIB:,.0f} MiB in {row['blocks'] / 1e6:.1f} million objects"


def measure_heap(count: int, order: str) -> list[str]:
    with subprocess.Popen([PYTHONS[0], INPUTS / "orders.py", str(count), order], env=ENVIRONMENT,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        program.stdout.readline()
        readings = [read_heap(program) for _ in range(ROUNDS)]
        walk_seconds, walk_bytes = ask(program, "walk")
    unpaused = sum(not one.was_paused for one in readings)
    return [f"{describe_orders()}, {order.replace('-', ' ')}",
            f"{min(one.seconds for one in readings):.2f} s",
            f"{min(one.cpu_seconds for one in readings):.2f} s",
            f"{max(one.pause_seconds for one in readings):.2f} s"
            + (f"; too short for {unpaused} of {ROUNDS} copies" if unpaused else ""),
            f"{max(one.anonymous_bytes for one in readings) / MIB:.0f} MiB",
            f"{walk_seconds:.1f} s, {walk_bytes / MIB:,.0f} MiB"]


def main() -> None:
    print_markdown("snapshot --heap", ["The heap", "Time", "CPU time", "Pause", "Anonymous memory",
                                       "A walk from inside, in CPU time"], [])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for count, order in HEAPS:
            print_row(measure_heap(count, order))


main()
