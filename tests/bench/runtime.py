#!/usr/bin/python3
"""Measures what the runtime costs its host, beside heaptrack and jemalloc's profiler.

usage: runtime.py BUILD-DIR [time|instructions|costs|calls|objects|scans|leaks]... [WORKLOAD]...
Commands alternate, and each figure is the best of ROUNDS (default 5) runs.
"""
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from measuring import (BUILD, ENVIRONMENT, MIB, RECORD, ROUNDS, Usage, clear_output, disk_bytes,
                       measure, meta, print_table)

INPUTS = Path(__file__).resolve().parent / "workloads"

WORKLOADS = {
    "python": ["/usr/bin/python3", INPUTS / "dicts.py"],
    "sqlite": ["sqlite3", "-batch", "-init", INPUTS / "queries.sql", ":memory:", ".quit"],
    "perl": ["perl", INPUTS / "hashes.pl"],
    "clang": ["clang++", "-std=c++17", "-fintegrated-cc1", "-fsyntax-only",
              INPUTS / "headers.cpp"],
    "churn": [BUILD / "tests/bench/churn"],
}
# It does little but allocate, and is kept out of the means.
SHELL_LOOP = ["bash", "-c", "for ((i = 0; i < 300000; i++)); do text=item$i; done"]


def time_workload(command):
    variants = {"plain": [], "exact": RECORD + ["--"],
                "sampled": RECORD + ["--sample", "512K", "--"],
                "heaptrack": ["heaptrack", "-o", "out/heaptrack"]}
    runs = {name: [] for name in variants}
    sizes, reading = {}, {"exact": [], "heaptrack": []}
    for _ in range(ROUNDS):
        for name, prefix in variants.items():
            clear_output()
            runs[name].append(measure(prefix + command))
            if name in ("exact", "sampled"):
                sizes[name] = max(sizes.get(name, 0), *meta("Profiler"))
            if name == "exact":
                sizes["disk"] = max(sizes.get("disk", 0), disk_bytes())
                share = meta("TimedDumpSeconds")[-1] / meta("Seconds")[-1]
                sizes["share"] = max(sizes.get("share", 0), share)
                reading[name].append(measure([BUILD / "dmprof", "summary", "out/run"]).wall)
            if name == "heaptrack":
                reading[name].append(measure(["heaptrack_print", *Path("out").iterdir()]).wall)
    best = {name: Usage(*map(min, zip(*found))) for name, found in runs.items()}
    return best, sizes, min(reading["exact"]) / min(reading["heaptrack"])


def bench_time(workloads):
    times, memory = {}, {}
    for name, command in workloads.items():
        best, sizes, reading = time_workload(command)
        plain = best["plain"]
        times[name] = [best["exact"].wall / plain.wall, best["exact"].cpu / plain.cpu,
                       best["sampled"].wall / plain.wall,
                       best["heaptrack"].wall / plain.wall, best["heaptrack"].cpu / plain.cpu]
        memory[name] = [plain.peak_bytes / MIB, sizes["exact"] / MIB, sizes["sampled"] / MIB,
                        sizes["disk"] / 1e6, sizes["share"], reading]
    print_table("Time, against the unprofiled run",
                dict.fromkeys(["wall", "CPU", "sampled wall", "heaptrack wall", "heaptrack CPU"],
                              "{:.2f}x"), times)
    ours, theirs = (geometric_mean(row[i] for row in times.values()) - 1 for i in (1, 4))
    print(f"\nWe add {ours / theirs:.3f} of the CPU time that heaptrack adds.")
    print_table("Space, the worst of the runs; summary's time against heaptrack_print's",
                {"own peak": "{:.0f} MiB", "profiler": "{:.1f} MiB", "sampled": "{:.1f} MiB",
                 "on disk": "{:.1f} MB", "timed dumps": "{:.1%}", "summary": "{:.2f}"}, memory)


def bench_calls(workloads):
    """The wall time that recording adds, divided among the allocations. It includes their frees."""
    rows = {}
    for name, command in {**workloads, "shell": SHELL_LOOP}.items():
        plain = exact = float("inf")
        for _ in range(ROUNDS):
            clear_output()
            plain = min(plain, measure(command).wall)
            exact = min(exact, measure(RECORD + ["--"] + command).wall)
        churn = subprocess.check_output([BUILD / "dmprof", "churn", "out/run"], text=True)
        count = int(re.search(r"([\d,]+) allocations", churn)[1].replace(",", ""))
        rows[name] = [exact / plain, count / 1e6, (exact - plain) / count * 1e9]
    print_table("The cost of one allocation",
                {"wall": "{:.2f}", "millions": "{:.2f}", "added": "{:.0f} ns"}, rows)


def bench_objects(_):
    """Python with its own allocator, where each small object is a block."""
    script = str(INPUTS / "dicts.py")
    deep = f"def call(n): call(n - 1) if n else exec(open({script!r}).read(), {{}})\ncall(41)"
    python = ["/usr/bin/python3"]
    variants = {"plain": python, "exact": RECORD + ["--"] + python,
                "sampled": RECORD + ["--sample", "512K", "--"] + python}
    if shutil.which("memray"):
        # It is set against the interpreter that it was installed for.
        variants["its plain"] = [Path(shutil.which("memray")).resolve().with_name("python3")]
        variants["memray"] = ["memray", "run", "-q", "--native", "--trace-python-allocators",
                              "-o", "out/memray"]
    rows = {}
    for name, arguments in {"shallow": [script], "45 frames": ["-c", deep]}.items():
        best = dict.fromkeys(variants, float("inf"))
        for _ in range(ROUNDS):
            for variant, command in variants.items():
                clear_output()
                used = measure(command + arguments, PYTHONMALLOC="pymalloc")
                best[variant] = min(best[variant], used.wall)
        rows[name] = [best["exact"] / best["plain"], best["sampled"] / best["plain"]]
        if "memray" in best:
            rows[name].append(best["memray"] / best["its plain"])
    columns = [name for name in variants if not name.endswith("plain")]
    print_table("Python's objects: wall time, against the unprofiled run",
                dict.fromkeys(columns, "{:.2f}x"), rows)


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
                dict.fromkeys(["--sample 512K", "--paused", "jemalloc's"], "{:.3f}x"), rows)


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
                {"wall": "{:.3f}x", "lost bytes": "{}", "valgrind's": "{}"}, rows)


def main():
    parts = {"time": bench_time, "instructions": bench_instructions, "costs": bench_costs,
             "calls": bench_calls, "objects": bench_objects,
             "scans": bench_scans, "leaks": bench_leaks}
    chosen = sys.argv[2:]
    if set(chosen) - set(parts) - set(WORKLOADS):
        sys.exit(__doc__)
    workloads = {name: WORKLOADS[name] for name in chosen if name in WORKLOADS} or WORKLOADS
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in [name for name in chosen if name in parts] or parts:
            parts[name](workloads)


main()
