#!/usr/bin/python3
"""Measures what types add to snapshot --heap: a C++ program with DWARF, against its stripped copy.

usage: typed_heaps.py BUILD-DIR [PID...]
Each PID is a process of your own that is measured too, such as one with much debug information.
The times are the best of ROUNDS (default 3) alternating runs.
"""
import json
import os
import subprocess
import sys
import tempfile

from cases import INPUTS
from measuring import DMPROF, MIB, ROUNDS, clear_output, measure, print_markdown, print_row

COUNTS = [200_000, 2_000_000]


def read_heap(pid: int) -> float:
    clear_output()
    command = [DMPROF, "snapshot", "--heap", "--max-pause", "60", "-o", "out/run", str(pid)]
    return measure(command).wall


def describe_heap() -> list[str]:
    """The size of the heap that was read last, and the share of it that has a type."""
    rows = json.loads(subprocess.check_output(
        [DMPROF, "summary", "--json", "--value", "virtual", "--by", "type", "--where", "kind=heap",
         "out/run"]))["rows"]
    size = sum(row["virtual"] for row in rows)
    typed = sum(row["virtual"] for row in rows if row["name"] != "[untyped]")
    blocks = sum(row["blocks"] for row in rows)
    return [f"{size / MIB:,.0f} MiB in {blocks / 1e6:.1f} million blocks", f"{typed / size:.0%}"]


def start_sessions(program: str, count: int) -> subprocess.Popen:
    child = subprocess.Popen([program, str(count)], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    child.stdout.readline()
    return child


def compare(count: int) -> list[str]:
    with start_sessions("./stripped", count) as stripped, start_sessions("./typed", count) as typed:
        pairs = [(read_heap(stripped.pid), read_heap(typed.pid)) for _ in range(ROUNDS)]
    without, with_types = map(min, zip(*pairs))
    return [*describe_heap(), f"{with_types:.2f} s", f"{with_types / without:.2f}×"]


def main() -> None:
    print_markdown("Types", ["The heap", "Typed", "Time", "Against no types"], [])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.check_call(["c++", "-O2", "-g", "-o", "typed", INPUTS / "sessions.cpp"])
        subprocess.check_call(["strip", "-o", "stripped", "typed"])
        for count in COUNTS:
            print_row(compare(count))
        for pid in sys.argv[2:]:
            seconds = min(read_heap(int(pid)) for _ in range(ROUNDS))
            print_row([*describe_heap(), f"{seconds:.2f} s", ""])


main()
