#!/usr/bin/python3
"""Measures what recording costs real programs, beside memray's or heaptrack's default settings.

usage: programs.py BUILD-DIR [CASE]...
The cases are in cases.py. Commands alternate, and a time is the best of ROUNDS (default 3) runs.
PYTHONS lists interpreters, with colons between them; a case uses the first that has its package.
"""
import os
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from cases import ALLOCATING, CASES, Case
from measuring import (DMPROF, MIB, RECORD, ROUNDS, Command, check_status, clear_output, disk_bytes,
                       measure, print_markdown, print_row, start)

POLL_SECONDS = 0.005


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory_bytes: int
    disk_bytes: int


def tree_bytes(pid: int | str) -> int:
    """The proportional memory of a process and its descendants."""
    try:
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        children = [child for file in Path(f"/proc/{pid}/task").glob("*/children")
                    for child in file.read_text().split()]
    except OSError:  # It has just ended.
        return 0
    return (int(own[1]) * 1024 if own else 0) + sum(map(tree_bytes, children))


def peak_bytes(command: Command, variables: dict[str, str]) -> int:
    """Polling slows the program, so this run is not timed. It also warms the caches."""
    clear_output()
    child, peak = start(command, **variables), 0
    while child.poll() is None:
        started = time.thread_time()
        peak = max(peak, tree_bytes(child.pid))
        time.sleep(max(POLL_SECONDS, 3 * (time.thread_time() - started)))
    check_status(command, child.returncode)
    return peak


def measure_case(case: Case, names_too: bool) -> dict[str, Cost]:
    case.prepare()
    commands = {"alone": case.command, "exact": [*RECORD, "--", *case.command],
                "sampled": [*RECORD, "--sample", "512K", "--", *case.command]}
    if case.rival:
        commands["rival"] = case.under_rival()
    memory = {name: peak_bytes(command, case.variables) for name, command in commands.items()}
    if names_too:
        commands["named"] = [DMPROF, "record", "-o", "out/run", "--", *case.command]
    runs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            clear_output()
            used = measure(command, **case.variables)
            runs[name].append((used.wall, used.cpu, disk_bytes()))
    columns = {name: list(zip(*found)) for name, found in runs.items()}
    return {name: Cost(min(walls), min(cpus), memory.get(name, 0), max(disks))
            for name, (walls, cpus, disks) in columns.items()}


def describe(cost: Cost, alone: Cost) -> str:
    return (f"{cost.wall / alone.wall:.2f}×, {(cost.memory_bytes - alone.memory_bytes) / MIB:+.0f} "
            f"MiB, {cost.disk_bytes / 1e6:.1f} MB")


def case_row(name: str, costs: dict[str, Cost]) -> list[str]:
    alone = costs["alone"]
    return [name, f"{alone.wall:.2f} s, {alone.memory_bytes / MIB:.0f} MiB",
            describe(costs["exact"], alone), f"{costs['exact'].cpu / alone.cpu:.2f}×",
            describe(costs["sampled"], alone),
            f"{CASES[name].rival}: {describe(costs['rival'], alone)}" if "rival" in costs else ""]


def mean_row(found: list[dict[str, Cost]]) -> list[str]:
    def mean(variant: str, clock: str = "wall") -> str:
        ratios = [getattr(case[variant], clock) / getattr(case["alone"], clock) for case in found]
        return f"{geometric_mean(ratios):.2f}×"

    return ["geometric mean of the last six", "", mean("exact"), mean("exact", "cpu"),
            mean("sampled"), f"heaptrack: {mean('rival')}"]


def main() -> None:
    if set(sys.argv[2:]) - set(CASES):
        sys.exit(__doc__)
    print_markdown("Recording: wall time, added memory and disk",
                   ["Case", "Alone", "dmprof", "Its CPU time", "`--sample 512K`", "Beside"], [])
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or CASES:
            if CASES[name].command:
                found[name] = measure_case(CASES[name], names_too=name == "pandas")
            print_row(case_row(name, found[name]) if name in found
                      else [name, "not installed", "", "", "", ""])
    if found.keys() >= ALLOCATING.keys():
        print_row(mean_row([found[name] for name in ALLOCATING]))
    if pandas := found.get("pandas"):
        print(f"\nWithout `-q`, `record` ends by saving names, which adds "
              f"{pandas['named'].wall - pandas['exact'].wall:.2f} s to the pandas case.")


main()
