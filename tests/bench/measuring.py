"""What the runtime's benchmarks share. Each runs in a temporary folder and records into out/run."""
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path
from statistics import geometric_mean

if len(sys.argv) < 2:
    sys.exit(sys.modules["__main__"].__doc__)
BUILD = Path(sys.argv[1]).resolve()
ROUNDS = int(os.environ.get("ROUNDS", 5))
MIB = 1 << 20

ENVIRONMENT = dict(os.environ, PYTHONMALLOC="malloc", PYTHONHASHSEED="0", PERL_HASH_SEED="0")
RECORD = [BUILD / "dmprof", "record", "-q", "-o", "out/run"]

Usage = namedtuple("Usage", "wall cpu peak_bytes")


def limit_address_space():
    """heaptrack's interpreter can grow without bound."""
    resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))


def measure(command, **variables):
    start = time.perf_counter()
    child = subprocess.Popen(command, env=dict(ENVIRONMENT, **variables),
                             stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                             preexec_fn=limit_address_space if command[0] == "heaptrack" else None)
    _, status, used = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)


def clear_output():
    shutil.rmtree("out", ignore_errors=True)
    os.mkdir("out")


def meta(key):
    """The key's value in each dump of the last recording."""
    return [float(re.search(rf"^{key}: (.*)", dump.read_text(errors="replace"), re.M)[1])
            for dump in sorted(Path("out/run").glob("*.heap"))]


def disk_bytes():
    return sum(file.stat().st_size for file in Path("out/run").rglob("*") if file.is_file())


def print_table(title, columns, rows):
    """columns maps a heading to a format; those that end in x get a geometric mean."""
    print(f"\n{title}\n\n{'':24}" + "".join(f"{heading:>18}" for heading in columns))
    means = [geometric_mean(row[i] for row in rows.values()) if form.endswith("x") else None
             for i, form in enumerate(columns.values())]
    for name, row in {**rows, **({"geomean": means} if any(means) else {})}.items():
        print(f"{name:24}" + "".join(f"{'' if value is None else form.format(value):>18}"
                                     for value, form in zip(row, columns.values())), flush=True)
