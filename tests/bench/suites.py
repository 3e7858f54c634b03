#!/usr/bin/python3
"""Runs real projects' test suites alone, under --dmprof and under --memray.

usage: suites.py BUILD-DIR
It uses the first of PYTHONS that has pytest-memray, networkx and numpy.
Commands alternate, and each CPU time is the best of ROUNDS (default 3) runs.
"""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import PYTHONS
from measuring import BUILD, ROUNDS, measure, print_table

PACKAGE = Path(__file__).resolve().parents[2] / "src/python"
SUITES = ["networkx.classes", "networkx.algorithms.shortest_paths"]
VARIABLES = {"PYTHONPATH": f"{PACKAGE}:{BUILD / 'python'}", "PATH": f"{BUILD}:{os.environ['PATH']}"}


def bench(python: str, suite: str) -> list[float]:
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", suite]
    rounds = [[measure([*command, *option], **VARIABLES).cpu
               for option in ([], ["--dmprof"], ["--memray"])] for _ in range(ROUNDS)]
    alone, dmprof, memray = map(min, zip(*rounds))
    return [alone, dmprof / alone, memray / alone]


def main() -> None:
    probe = ["-c", "import pytest_memray, networkx, numpy"]
    python = next((each for each in PYTHONS
                   if not subprocess.run([each, *probe], capture_output=True).returncode), None)
    if not python:
        print("Test suites are skipped: none of PYTHONS has their packages.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table("CPU time of test suites",
                    {"Alone": "{:.1f} s", "--dmprof": "{:.2f}×", "--memray": "{:.2f}×"},
                    {suite: bench(python, suite) for suite in SUITES})


main()
