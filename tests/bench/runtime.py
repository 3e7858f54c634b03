#!/usr/bin/python3
"""Measures the runtime in detail: instructions beside jemalloc's profiler, single costs, and scans.

usage: runtime.py BUILD-DIR [instructions|costs|scans|leaks]... [WORKLOAD]...
Commands alternate, and each figure is the best of ROUNDS (default 3) runs.
"""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import CASES
from measuring import BUILD, ENVIRONMENT, RECORD, ROUNDS, clear_output, measure, meta, print_table

WORKLOADS = {name: CASES[name].command for name in ["python", "sqlite", "perl", "clang", "churn"]}


def count_instructions(command, **variables):
    clear_output()
    # Through env, so that valgrind's own launcher is not preloaded; the last image is counted.
    measure(["valgrind", "--tool=callgrind", "--callgrind-out-file=out/counts",
             "--trace-children=yes", "env",
             *(f"{name}={value}" for name, value in variables.items()), *command])
    return int(re.search(rb"^summary: (\d+)", Path("out/counts").read_bytes(), re.M)[1])


def bench_instructions(workloads):
    ours = dict(LD_PRELOAD=BUILD / "libdmprof.so", DMPROF_OUTPUT="out/run", DMPROF_INTERVAL=0,
                DMPROF_SEED=1)
    rows = {}
    for name, command in workloads.items():
        plain = count_instructions(command)
        sampled = count_instructions(command, **ours, DMPROF_SAMPLE="512K")
        if meta("SampleBytes")[-1] != 512 * 1024:
            sys.exit("the run was not sampled")
        paused = count_instructions(command, **ours, DMPROF_PAUSED=1)
        jemalloc = count_instructions(command, LD_PRELOAD="libjemalloc.so.2")
        profiled = count_instructions(command, LD_PRELOAD="libjemalloc.so.2",
                                      MALLOC_CONF="prof:true,prof_final:true,prof_prefix:out/j")
        rows[name] = [sampled / plain, paused / plain, profiled / jemalloc]
    print_table("Instructions, against the same allocator unprofiled",
                dict.fromkeys(["--sample 512K", "--paused", "jemalloc's"], "{:.3f}×"), rows)


def cost(case, **variables):
    clear_output()
    printed = subprocess.run(RECORD + ["--", BUILD / "tests/bench/costs", case], check=True,
                             env=dict(ENVIRONMENT, **variables), stdout=subprocess.PIPE).stdout
    return float(printed.split()[0]) if printed[:1] in b"-0123456789" else None


def bench_costs(_):
    print(f"\nA dump of 10 million live blocks: {cost('many-blocks'):.3f} s; timed dumps took "
          f"{meta('TimedDumpSeconds')[-1] / meta('Seconds')[-1]:.1%} of that run")
    print(f"An untouched 1 TiB adds to a dump: {cost('reservation') * 1e3:.2f} ms; without "
          f"PAGEMAP_SCAN, {cost('reservation', DMPROF_NO_PAGEMAP_SCAN='1') * 1e3:.2f} ms")
    print(f"A span's beginning and end: {cost('span'):.0f} ns")
    print(f"A pool's object, allocated and freed: {cost('pool'):.0f} ns")
    cost("ended-threads", DMPROF_INTERVAL="0")
    few, many = meta("Profiler")[-3:-1]
    print(f"Our memory after 1,000 and 21,000 threads: {few / 1024:.0f} and {many / 1024:.0f} KiB")


def time_scans(case):
    """The shortest of ROUNDS runs of ctl scan, and the longest that any held the program up."""
    clear_output()
    with subprocess.Popen(RECORD + ["--interval", "0", "--", BUILD / "tests/bench/scans", case],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        command = [BUILD / "dmprof", "ctl", child.stdout.readline().strip(), "scan"]
        seconds = min(measure(command).wall for _ in range(ROUNDS))
        return [seconds, float(child.communicate()[0].split()[0])]


def bench_scans(_):
    print_table("ctl scan of 10 million blocks",
                {"time": "{:.1f} s", "longest pause": "{:.0f} ms"},
                {case: time_scans(case)
                 for case in ["list", "shuffled-tree", "shuffled-list", "lost-tree"]})


def bench_leaks(workloads):
    rows = {}
    for name, command in workloads.items():
        ours = float("inf")
        for _ in range(ROUNDS):
            clear_output()
            ours = min(ours, measure(RECORD + ["--leaks", "--"] + command).wall)
        last = sorted(Path("out/run").glob("*.heap"))[-1].read_text(errors="replace")
        theirs = measure(["valgrind", "--leak-check=full", "--log-file=out/log"] + command).wall
        lost = re.findall(r"(?:definitely|indirectly) lost: (\d+)",
                          Path("out/log").read_text().replace(",", ""))
        rows[name] = [ours / theirs, int(re.search(r"^Lost: (\d+)", last, re.M)[1]),
                      sum(map(int, lost))]
    print_table("record --leaks, against valgrind --leak-check=full",
                {"wall": "{:.3f}×", "lost bytes": "{}", "valgrind's": "{}"}, rows)


def main():
    parts = {"instructions": bench_instructions, "costs": bench_costs, "scans": bench_scans,
             "leaks": bench_leaks}
    ENVIRONMENT.update(CASES["python"].variables)
    chosen = sys.argv[2:]
    if set(chosen) - set(parts) - set(WORKLOADS):
        sys.exit(__doc__)
    workloads = {name: WORKLOADS[name] for name in chosen if name in WORKLOADS} or WORKLOADS
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in [name for name in chosen if name in parts] or parts:
            parts[name](workloads)


main()
