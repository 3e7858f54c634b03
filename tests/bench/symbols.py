#!/usr/bin/env python3
"""Times names, inlined frames and lines for 100,000 uncached addresses against llvm-symbolizer.

usage: symbols.py BUILD-FOLDER [BINARY]

It needs an optimized build, `make tests/cli/symbols/symbolize` in it, and the binary's debug
package: python3-dbg for the default.
"""
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli" / "symbols"))
import compare  # noqa: E402 (it is found through the line above)

ADDRESSES = 100_000
ROUNDS = 5


def measure(command, text):
    """Returns wall seconds and CPU seconds."""
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, input=text, stdout=subprocess.DEVNULL, check=True, text=True)
    after = os.times()
    return (time.perf_counter() - started,
            sum(after[2:4]) - sum(before[2:4]))


def main(build, binary=os.path.realpath("/usr/bin/python3")):
    os.environ.pop("DEBUGINFOD_URLS", None)
    picked = compare.pick_addresses(compare.functions_of(binary), ADDRESSES)
    addresses = [address for address, _ in picked]
    times = {"dmprof": [], "llvm-symbolizer": []}
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            times["dmprof"].append(measure(
                [f"{build}/tests/cli/symbols/symbolize", f"{folder}/run", binary],
                compare.lines_of(addresses, plus=1)))
        times["llvm-symbolizer"].append(measure(
            ["llvm-symbolizer", f"--obj={binary}"], compare.lines_of(addresses)))

    medians = {name: [statistics.median(column) for column in zip(*rounds)]
               for name, rounds in times.items()}
    print(f"{ADDRESSES:,} addresses in {binary}, medians of {ROUNDS} alternating runs")
    for name, (wall, cpu) in medians.items():
        print(f"{name:16} {wall:6.2f} s wall {cpu:6.2f} s CPU")
    print(f"dmprof takes {medians['dmprof'][0] / medians['llvm-symbolizer'][0]:.2f} of the time")


if __name__ == "__main__":
    main(*sys.argv[1:])
