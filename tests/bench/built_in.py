#!/usr/bin/python3
"""Measures what a built-in allocator's patches cost, and the search for one at a program's start.

usage: built_in.py BUILD-DIR
Commands alternate, and each CPU time is the best of ROUNDS (default 3) runs.
"""
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from measuring import BUILD, RECORD, ROUNDS, clear_output, measure, print_markdown, print_table

CHURN = Path(__file__).resolve().parent / "workloads/churn.c"
LIBRARIES = {"jemalloc": ("-ljemalloc", "-l:libjemalloc_pic.a"),
             "tcmalloc": ("-ltcmalloc_minimal", "-l:libtcmalloc_minimal.a")}
MODES = {"exact": [], "--sample 512K": ["--sample", "512K"]}
STARTS = [["true"], ["python3", "-c", ""], ["node", "-e", ""], ["clang", "--version"]]


def recorded_seconds(program: str, options: list[str]) -> float:
    clear_output()
    seconds = measure([*RECORD, "--interval", "0", *options, "--", program]).cpu
    last = max(Path("out/run").glob("*.heap")).read_text(errors="replace")
    if re.search("^(Unhooked|Trouble):", last, re.M):
        raise SystemExit(f"the allocator of {program} was not hooked")
    return seconds


def bench_patches() -> None:
    rows = {}
    for name, libraries in LIBRARIES.items():
        programs = ["./shared", "./built-in"]
        for program, library in zip(programs, libraries):
            subprocess.run(["cc", "-O2", "-o", program, CHURN, library, "-lstdc++", "-lm",
                            "-pthread"], check=True)
        rows[name] = []
        for options in MODES.values():
            times = [[recorded_seconds(each, options) for each in programs] for _ in range(ROUNDS)]
            shared, built_in = map(min, zip(*times))
            rows[name].append(built_in / shared)
    print_table("CPU time of churn with the allocator built in, against the same one shared",
                dict.fromkeys(MODES, "{:.2f}×"), rows)


def count_search(command: list[str]) -> list[str]:
    """Counts the instructions of the program's first process, and those of the search in it."""
    counts = []
    for options in [], ["--toggle-collect=built_in_hooks_find"]:
        clear_output()
        # Through env, so that valgrind's own launcher is not preloaded.
        measure(["valgrind", "--tool=callgrind", "--callgrind-out-file=out/counts",
                 "--trace-children=yes", *options, "env",
                 f"LD_PRELOAD={BUILD / 'libdmprof.so'}", "DMPROF_OUTPUT=out/run", *command])
        counts.append(int(re.search(rb"^summary: (\d+)", Path("out/counts").read_bytes(), re.M)[1]))
    whole, search = counts
    return [command[0], f"{search:,}", f"{search / whole:.2%}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        bench_patches()
        print_markdown("The search at the start of a program that has no built-in allocator",
                       ["", "Instructions", "Of the recorded run's"],
                       [count_search(each) for each in STARTS if shutil.which(each[0])])


main()
