#!/usr/bin/env python3
"""Measures `dmprof csv` on a generated run, on ten times its buckets and on ten times its dumps.

usage: analyzer.py DMPROF [REFERENCE-FOLDER]

REFERENCE-FOLDER holds `make-run`, which writes a run with the policy j3, and `run-reference`,
which runs Chromium's analyzer. With it, the two analyzers are also compared on that run.
Commands are run in turn, and each figure is the best of its runs.
"""
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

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


def measure(rounds, *jobs):
    """Each job is (program, folder). Returns (seconds, MiB, output) for each."""
    results = [[] for _ in jobs]
    for _ in range(rounds):
        for (program, folder), result in zip(jobs, results):
            # A child of this script would start with the script's own peak.
            done = subprocess.run(
                ["/usr/bin/time", "-f", "%e %M", program, "csv", "-p", "j3",
                 next(folder.glob("*.0001.heap"))],
                env=dict(os.environ, DMPROF_POLICY_DIR=str(folder / "policies")),
                capture_output=True, check=True)
            seconds, kibibytes = done.stderr.split()[-2:]
            result.append((float(seconds), int(kibibytes) / 1024, done.stdout))
    return [min(result) for result in results]


def report(name, found, base):
    print(f"{name:20} {found[0]:7.2f} s {found[0] / base[0]:6.1f}x"
          f" {found[1]:7.0f} MiB {found[1] / base[1]:6.2f}x", flush=True)


def main():
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    dmprof = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        shapes = {"base": (BUCKETS, DUMPS), "10x the buckets": (10 * BUCKETS, DUMPS),
                  "10x the dumps": (BUCKETS, 10 * DUMPS)}
        results = measure(3, *((dmprof, write_run(scratch / label, *shape))
                               for label, shape in shapes.items()))
        for label, result in zip(shapes, results):
            report(label, result, results[0])

        if len(sys.argv) == 3:
            reference, folder = Path(sys.argv[2]).resolve(), scratch / "reference"
            subprocess.run([reference / "make-run", folder, f"--buckets={BUCKETS}",
                            f"--dumps={DUMPS}", f"--rules={RULES}"], check=True)
            ours, theirs = measure(3, (dmprof, folder), (reference / "run-reference", folder))
            if ours[2] != theirs[2]:
                sys.exit("the two analyzers print different numbers")
            report("dmprof", ours, ours)
            report("Chromium's analyzer", theirs, ours)


main()
