#!/usr/bin/python3
"""Measures the cases in which a profiler stalls its host or grows out of bounds.

usage: worst-cases.py BUILD-DIR [waits|recursion|fork|attach|redis]...
Commands alternate, and each figure is the median of ROUNDS (default 3) runs.
The first part needs 9 GiB of memory.
"""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measuring import (BUILD, DMPROF, MIB, RECORD, ROUNDS, clear_output, disk_bytes, measure, meta,
                       print_table)

CASES = BUILD / "tests/bench/worst-cases"
MANY_STACKS = BUILD / "tests/bench/many-stacks"
PLAIN, EXACT, SAMPLED = [], RECORD + ["--"], RECORD + ["--sample", "512K", "--"]


def alternate(run, *prefixes):
    """The median of run(prefix) for each prefix. The last one's recording stays."""
    found = [[] for _ in prefixes]
    for _ in range(ROUNDS):
        for values, prefix in zip(found, prefixes):
            clear_output()
            values.append(run(prefix))
    return [median(values) for values in found]


def printed_number(command):
    return float(subprocess.check_output(command).split()[0])


def bench_waits():
    rows = {}
    for name, prefix, case in [("7.5 GiB, sampled", SAMPLED, "large-heap"),
                               ("60,000 maps, sampled", SAMPLED, "many-mappings"),
                               ("7.5 GiB", EXACT, "large-heap"),
                               ("50 million blocks", EXACT, "many-blocks")]:
        rows[name] = alternate(lambda first: printed_number(first + [CASES, case]), PLAIN, prefix)
        rows[name].append(max(meta("Profiler")) / MIB)
    print_table("A thread's longest wait",
                {"unprofiled": "{:.0f} ms", "recorded": "{:.0f} ms", "profiler": "{:.1f} MiB"},
                rows)


def bench_recursion():
    plain, exact = alternate(lambda prefix: measure(prefix + [CASES, "deep-recursion"]).cpu,
                             PLAIN, EXACT)
    print(f"\nRecursion 5,000 deep: {exact / plain:.1f}x the CPU time, "
          f"{max(meta('Profiler')) / MIB:.1f} MiB of memory, {disk_bytes() / MIB:.1f} MiB of disk")


def bench_fork():
    rows = {}
    for blocks in 2000000, 100000:
        command = [MANY_STACKS, "100000", "100", str(blocks)]
        plain, exact = alternate(lambda prefix, last=command: printed_number(prefix + last),
                                 PLAIN, EXACT)
        files = list(Path("out/run").iterdir())
        parent = min(int(file.name.split(".")[1]) for file in files if file.suffix == ".heap")
        child_bytes = sum(file.stat().st_size for file in files if f".{parent}." not in file.name)
        rows[f"{blocks:,} blocks"] = [plain * 1000, exact / plain, child_bytes / 100 / 1024]
    print_table("A child that exits at once, of a parent with 100,000 stacks",
                {"unprofiled CPU": "{:.2f} ms", "recorded": "{:.1f}×", "disk": "{:.1f} KiB"}, rows)


def bench_attach():
    pauses, idle_pauses, ratios = [], [], []
    for _ in range(ROUNDS):
        clear_output()
        with subprocess.Popen([CASES, "spinning"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              text=True) as child:
            def ask(request):
                child.stdin.write(request)
                child.stdin.flush()
                return float(child.stdout.readline()), float(child.stdout.readline())

            before = min(ask("t")[1] for _ in range(3))
            time.sleep(0.3)
            idle_pauses.append(ask("-")[0])
            measure([DMPROF, "attach", "-q", "-o", "out/run", "--for", "0.2", str(child.pid)])
            pauses.append(ask("-")[0])
            ratios.append(min(ask("t")[1] for _ in range(3)) / before)
    print(f"\nAttaching to a lone thread stops it for {median(pauses):.1f} ms, at worst "
          f"{max(pauses):.1f} (left alone: {median(idle_pauses):.1f}). "
          f"After detaching, its allocations take {median(ratios):.2f}x the time")


def serve_redis(prefix):
    """Requests a second, and the 99.9th percentile of their latency."""
    socket = Path("out/socket")
    with subprocess.Popen(prefix + ["redis-server", "--port", "0", "--unixsocket", socket,
                                    "--save", ""], stdout=subprocess.DEVNULL):
        while not socket.exists():
            time.sleep(0.05)
        printed = subprocess.check_output(["redis-benchmark", "-s", socket, "-t", "set", "-n",
                                           "1000000", "-r", "1000000", "-d", "100"], text=True)
        subprocess.run(["redis-cli", "-s", socket, "shutdown", "nosave"], check=True)
    shares = [line.split() for line in printed.splitlines() if "% <= " in line]
    return (float(printed.split("throughput summary:")[1].split()[0]),
            min(float(words[2]) for words in shares if float(words[0][:-1]) >= 99.9))


def bench_redis():
    ratios = []
    for _ in range(ROUNDS):
        pair = []
        for prefix in PLAIN, SAMPLED:
            clear_output()
            pair.append(serve_redis(prefix))
        ratios.append([sampled / plain for plain, sampled in zip(*pair)])
    print_table("redis-server, sampled, against the unprofiled run before it",
                dict.fromkeys(["median", "lowest", "highest"], "{:.3f}"),
                {name: [median(values), min(values), max(values)]
                 for name, values in zip(["throughput", "99.9% latency"], zip(*ratios))})


def main():
    parts = {name.removeprefix("bench_"): part for name, part in globals().items()
             if name.startswith("bench_")}
    if set(sys.argv[2:]) - set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in sys.argv[2:] or parts:
            parts[name]()


main()
