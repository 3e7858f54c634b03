"""What the benchmarks share. Each runs in a temporary folder and records into out/run."""
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

if len(sys.argv) < 2:
    sys.exit(sys.modules["__main__"].__doc__)
BUILD = Path(sys.argv[1]).resolve()
DMPROF = BUILD / "dmprof"
ROUNDS = int(os.environ.get("ROUNDS", 3))
MIB = 1 << 20

ENVIRONMENT = dict(os.environ, PYTHONHASHSEED="0", PERL_HASH_SEED="0", DEBUGINFOD_URLS="")
RECORD = [DMPROF, "record", "-q", "-o", "out/run"]

Command = list[str | Path]


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int

    def __str__(self) -> str:
        return f"{self.wall:.2f} s, {self.peak_bytes / MIB:.0f} MiB"


def start(command: Command, output: str = os.devnull, **variables: str) -> subprocess.Popen:
    with open(output, "w") as out, open("errors", "w") as errors:
        child = subprocess.Popen(command, env=dict(ENVIRONMENT, **variables),
                                 stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
    if command[0] == "heaptrack":
        # heaptrack's interpreter can grow without bound.
        resource.prlimit(child.pid, resource.RLIMIT_AS, (8 << 30, 8 << 30))
    return child


def check_status(command: Command, status: int) -> None:
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}\n"
                 + Path("errors").read_text(errors="replace")[-2000:])


def measure(command: Command, output: str = os.devnull, **variables: str) -> Usage:
    """The peak is the largest process's RSS, and no less than this script's own."""
    started = time.perf_counter()
    child = start(command, output, **variables)
    _, child.returncode, used = os.wait4(child.pid, 0)
    wall = time.perf_counter() - started
    check_status(command, child.returncode)
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)


def measure_reader(command: Command, output: str = os.devnull, **variables: str) -> Usage:
    """As measure(), with a peak that is right for small processes too."""
    used = measure(["/usr/bin/time", "-f", "%M", "-o", "peak", *command], output, **variables)
    return used._replace(peak_bytes=int(Path("peak").read_text()) * 1024)


def clear_output() -> None:
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")


def meta(key: str) -> list[float]:
    """The key's value in each dump of the last recording."""
    return [float(re.search(rf"^{key}: (.*)", dump.read_text(errors="replace"), re.M)[1])
            for dump in sorted(Path("out/run").glob("*.heap"))]


def disk_bytes(folder: str = "out") -> int:
    """A file with several links counts once."""
    files = [file.stat() for file in Path(folder).rglob("*") if file.is_file()]
    return sum({file.st_ino: file.st_size for file in files}.values())


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_markdown(title: str, headings: list[str], rows: list[list[str]]) -> None:
    """More rows may follow, through print_row()."""
    print(f"\n{title}\n")
    print_row(headings)
    print("|---" * len(headings) + "|")
    for row in rows:
        print_row(row)


def print_table(title: str, columns: dict[str, str], rows: dict[str, list[float]]) -> None:
    """columns maps a heading to a format; those that end in × get a geometric mean."""
    means = [geometric_mean(row[i] for row in rows.values()) if form.endswith("×") else None
             for i, form in enumerate(columns.values())]
    print_markdown(title, ["", *columns], [
        [name, *("" if value is None else form.format(value)
                 for value, form in zip(row, columns.values()))]
        for name, row in {**rows, **({"geometric mean": means} if any(means) else {})}.items()])
