#!/usr/bin/python3
"""Measures every command that reads a run, beside heaptrack_print and memray's reporters.

usage: readers.py BUILD-DIR [CASE|thousand|million]...
The cases are in cases.py. A figure is the best of ROUNDS (default 3) runs, or of one for million.
"""
import os
import pty
import select
import shutil
import subprocess
import sys
import tempfile
import termios
import time
import urllib.request
from collections import defaultdict
from pathlib import Path
from typing import Iterator

from cases import CASES, Case
from measuring import (BUILD, DMPROF, ENVIRONMENT, RECORD, ROUNDS, Usage, clear_output, disk_bytes,
                       measure, measure_reader, print_markdown)

SLOW_LEAK = """import glob, time
kept = []
while len(glob.glob("out/run/*.heap")) < 1000:
    kept.append(bytearray(100000))
    time.sleep(0.1)
"""
RUNS = {**CASES,
        "thousand": Case(["/usr/bin/python3", "-c", SLOW_LEAK], rival=None,
                         variables={"DMPROF_INTERVAL": "0.02"}),
        "million": Case([BUILD / "tests/bench/many-stacks", "1000000"], rival=None,
                        variables={"DMPROF_SAMPLE": "1"})}
USUAL = ["sqlite", "pandas", "clang", "thousand", "million"]

COMMANDS = {name: f"{name} out/run" for name in [
    "summary", "summary --json", "why", "growth", "churn", "phases", "export folded", "export svg",
    "export pprof", "export dhat", "export perfetto"]} | {
    "report": "report -o out/report.html out/run",
    "diff": "diff --at first,peak out/run out/run",
    "check": "check --allow-incomplete budget.json out/run",
    "leaks": "leaks out/scanned",
    "csv": "csv out/run",
}
IDLE_SECONDS = 0.05
SCREEN_LIMIT_SECONDS = 120

Figures = Iterator[tuple[str, Usage | float]]


def cpu_seconds_when_idle(pid: int, terminal: int) -> float:
    """Waits for the screen to change, and then for the process to stop computing."""
    if not select.select([terminal], [], [], SCREEN_LIMIT_SECONDS)[0]:
        sys.exit("top drew nothing")
    used, deadline = None, time.monotonic() + SCREEN_LIMIT_SECONDS
    while time.monotonic() < deadline:
        while select.select([terminal], [], [], IDLE_SECONDS)[0]:
            os.read(terminal, 1 << 16)
        before, used = used, int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])
        if used == before and Path(f"/proc/{pid}/stat").read_text().split()[2] == "S":
            return used / 1e9
    sys.exit("top did not stop computing")


def measure_top() -> Figures:
    """The run's last dump is held back, and then arrives as in a recording."""
    last = max(Path("out/run").glob("*.heap"))
    last.rename("out/held")
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (40, 120))
    with subprocess.Popen([DMPROF, "top", "out/run"], stdin=its_end, stdout=its_end,
                          env=dict(ENVIRONMENT, TERM="xterm")) as top:
        os.close(its_end)
        try:
            opening = cpu_seconds_when_idle(top.pid, terminal)
            Path("out/held").rename(last)
            refresh = cpu_seconds_when_idle(top.pid, terminal) - opening
        finally:
            top.kill()
    os.close(terminal)
    yield "`top`, until its chart is whole", opening
    yield "`top`, for a new dump", refresh


def measure_serve() -> Figures:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([DMPROF, "serve", "--listen", "127.0.0.1:0", "out/run"], env=ENVIRONMENT,
                          stderr=subprocess.PIPE, text=True) as server:
        try:
            port = server.stderr.readline().split("127.0.0.1:")[1].split("/")[0].strip()
            first = time.perf_counter()
            for path in "/metrics", "/debug/pprof/heap", "/":
                started = time.perf_counter()
                direct.open(f"http://127.0.0.1:{port}{path}").read()
                yield f"`serve`, `{path}`", time.perf_counter() - started
            # An answer is reused for twice as long as it took.
            time.sleep(1 + 2 * (time.perf_counter() - first))
            for path in "/metrics", "/debug/pprof/heap":
                started = time.perf_counter()
                direct.open(f"http://127.0.0.1:{port}{path}").read()
                yield f"`serve`, `{path}` again", time.perf_counter() - started
        finally:
            server.terminate()


def measure_rival(case: Case) -> Figures:
    file = next(Path("out").glob("rival*"), None)
    if case.rival == "heaptrack":
        yield "`heaptrack_print`", measure_reader(["heaptrack_print", file])
    if case.rival == "memray":
        memray = [case.command[0], "-m", "memray"]
        yield "`memray summary`", measure_reader([*memray, "summary", file])
        yield "`memray flamegraph`", measure_reader(
            [*memray, "flamegraph", "-f", "-o", "out/flames.html", file])


def measure_round(case: Case) -> Figures:
    shutil.rmtree("out/run", ignore_errors=True)
    shutil.copytree("out/recorded", "out/run")
    yield "`summary`, with no names saved", measure_reader([DMPROF, "summary", "out/run"])
    for name, words in COMMANDS.items():
        yield f"`{name}`", measure_reader([DMPROF, *words.split()])
    yield from measure_top()
    yield from measure_serve()
    yield from measure_rival(case)


def measure_run(name: str) -> dict[str, str]:
    case = RUNS[name]
    case.prepare()
    clear_output()
    for folder, options in ("out/scanned", ["--leaks"]), ("out/recorded", []):
        measure([*RECORD, *options, "--", *case.command], **case.variables)
        os.rename("out/run", folder)
    if case.rival:
        measure(case.under_rival(), **case.variables)
    found = defaultdict(list)
    for _ in range(1 if name == "million" else ROUNDS):
        for row, figure in measure_round(case):
            found[row].append(figure)
    dumps = len(list(Path("out/recorded").glob("*.heap")))
    return {"The run": f"{dumps} dumps, {disk_bytes('out/recorded') / 1e6:.1f} MB"} | {
        row: str(min(figures)) if isinstance(figures[0], Usage) else f"{min(figures):.3f} s"
        for row, figures in found.items()}


def main() -> None:
    if set(sys.argv[2:]) - set(RUNS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("budget.json").write_text('{"limits": {"total": "100G"}}')
        columns = {name: measure_run(name) for name in sys.argv[2:] or USUAL if RUNS[name].command}
    rows = dict.fromkeys(row for column in columns.values() for row in column)
    print_markdown("Reading: wall time and peak RSS", ["", *columns],
                   [[row, *(column.get(row, "") for column in columns.values())] for row in rows])


main()
