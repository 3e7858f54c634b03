#!/usr/bin/python3
"""Measures `dmprof csv` on a generated run, on ten times its buckets and on ten times its dumps.

usage: analyzer.py BUILD-DIR [REFERENCE-FOLDER]

REFERENCE-FOLDER holds `make-run`, which writes a run with the policy j3, and `run-reference`,
which runs Chromium's analyzer. With it, the two analyzers are also compared on that run.
Commands alternate, and each figure is the best of ROUNDS (default 3) runs.
"""
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import DMPROF, ROUNDS, Usage, measure_reader, print_markdown

BUCKETS, DUMPS, RULES = 50_000, 40, 60
STATS = ["total", "file-exec", "file-nonexec", "anonymous", "stack", "other"]
STATS += [f"nonprofiled-{name}" for name in STATS] + ["profiled-mmap", "profiled-malloc"]


def write_policy(folder, generator, functions):
    rules = [{"name": f"tc-{i}", "allocator": "malloc", "stacktrace": f".*{name} .*"}
             for i, name in enumerate(generator.sample(functions, RULES))]
    rules.append({"name": "tc-rest", "allocator": "malloc", "stacktrace": ".*"})
    columns = ["second"] + [rule["name"] for rule in rules]
    folder.mkdir()
    (folder / "j3.json").write_text(
        json.dumps({"version": "POLICY_DEEP_3", "components": columns, "rules": rules}))
    (folder / "policies.json").write_text(json.dumps({"j3": {"file": "j3.json", "format": "json"}}))


def write_run(folder, bucket_count, dump_count):
    """Every dump is a link to one file, so that a long run takes no room."""
    generator = random.Random(1)
    folder.mkdir()
    functions = [f"space{i % 12}::Type{i // 12}::call" for i in range(bucket_count // 3)]
    addresses = [f"{0x560000000000 + 64 * i:x}" for i in range(len(functions))]
    (folder / "app.1.symbols").write_text("".join(map("{} {}\n".format, addresses, functions)))
    write_policy(folder / "policies", generator, functions)

    callers = [" 0x".join(generator.choices(addresses, k=30)) for _ in range(1000)]
    with open(folder / "app.1.0001.buckets", "w") as out:
        for bucket in range(bucket_count):
            inner = " 0x".join(generator.choices(addresses, k=5))
            out.write(f"{bucket} malloc 0x{inner} 0x{generator.choice(callers)}\n")
    with open(folder / "app.1.0001.heap", "w") as out:
        out.write("heap profile: DUMP_DEEP_5\nGLOBAL_STATS:\n")
        out.writelines(f"{name} 0 0\n" for name in STATS)
        out.write("STACKTRACES:\n")
        for bucket in generator.sample(range(bucket_count), bucket_count * 3 // 5):
            size = 1 + generator.getrandbits(generator.randrange(4, 22))
            out.write(f"{size:10} {size:10} {generator.randrange(9000):6} {0:6} @ {bucket}\n")
    for number in range(2, dump_count + 1):
        os.link(folder / "app.1.0001.heap", folder / f"app.1.{number:04}.heap")
        (folder / f"app.1.{number:04}.buckets").touch()
    return folder


def compare(jobs: dict[str, tuple[Path, Path]]) -> list[list[str]]:
    """Each job is a program and a run. Returns a row for each, set against the first."""
    found = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, (program, folder) in jobs.items():
            found[name].append(measure_reader(
                [program, "csv", "-p", "j3", next(folder.glob("*.0001.heap"))], f"{name}.csv",
                DMPROF_POLICY_DIR=str(folder / "policies")))
    best = [Usage(*map(min, zip(*runs))) for runs in found.values()]
    return [[name, str(used), f"{used.wall / best[0].wall:.1f}×",
             f"{used.peak_bytes / best[0].peak_bytes:.1f}×"] for name, used in zip(jobs, best)]


def main() -> None:
    if len(sys.argv) > 3:
        sys.exit(__doc__)
    reference = Path(sys.argv[2]).resolve() if len(sys.argv) == 3 else None
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        shapes = {"dmprof": (BUCKETS, DUMPS), "with ten times the buckets": (10 * BUCKETS, DUMPS),
                  "with ten times the dumps": (BUCKETS, 10 * DUMPS)}
        rows = compare({name: (DMPROF, write_run(Path(name), *shape))
                        for name, shape in shapes.items()})
        if reference:
            folder = Path("reference")
            subprocess.run([reference / "make-run", folder, f"--buckets={BUCKETS}",
                            f"--dumps={DUMPS}", f"--rules={RULES}"], check=True)
            jobs = {"dmprof, on a run with harder patterns": (DMPROF, folder),
                    "Chromium's analyzer, on that run": (reference / "run-reference", folder)}
            rows += compare(jobs)
            if len({Path(f"{name}.csv").read_bytes() for name in jobs}) > 1:
                sys.exit("the two analyzers print different numbers")
        print_markdown("csv", ["`csv`", "Takes", "Time", "Memory"], rows)


main()
