"""Runs other people's tests alone and recorded, and lists those that differ.

The status is 1 if there is a difference that accepted.txt does not list.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from collections import Counter
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from cpython import CPython
from glibc import Glibc
from stress_ng import StressNg
from suite import Suite

HERE = Path(__file__).resolve().parent
ALONE_SECONDS = 1800


@dataclass
class Result:
    cases: dict[str, str]
    seconds: float


def describe_status(status: int) -> str:
    if 128 < status < 128 + signal.NSIG:
        return f"crashed with {signal.strsignal(status - 128)}"
    return f"status {status}"


def run(suite: Suite, name: str, dmprof: Path | None, limit_seconds: float, log: Path) -> Result:
    """Runs a test in a new folder, which is then deleted with the recording in it."""
    folder = Path(tempfile.mkdtemp(prefix="outside-"))
    folder.chmod(0o755)
    environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": folder, "TMPDIR": folder,
                   **suite.environment(name)}
    prefix = [dmprof, "record", "-q", "-o", folder / "run", "--"] if dmprof else []
    command = [HERE / "isolate", "env", "-i", "--default-signal",
               *(f"{key}={value}" for key, value in environment.items()),
               *prefix, *suite.command(name)]
    start = time.monotonic()
    with log.open("wb") as output:
        try:
            end = describe_status(subprocess.run(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                timeout=limit_seconds).returncode)
        except subprocess.TimeoutExpired:
            end = "hung"
    cases = {"end": end, **suite.cases(folder, log.read_text(errors="replace"))}
    shutil.rmtree(folder, ignore_errors=True)
    return Result(cases, time.monotonic() - start)


def differences(alone: Result, recorded: Result) -> dict[str, str]:
    """Returns the recorded result of each case that differs."""
    changed = {case: result for case, result in recorded.cases.items()
               if alone.cases.get(case) != result}
    missing = sorted(alone.cases.keys() - recorded.cases.keys())
    if missing:
        changed[missing[0]] = f"not run, among {len(missing)} such cases"
    # A failed case explains the status, so that accepting the case is enough.
    if len(changed) > 1 and changed.get("end", "").startswith("status"):
        del changed["end"]
    return changed


def severity(result: str) -> str:
    return {"crashed": "CRASH", "hung": "HANG"}.get(result.split()[0], "DIFFERS")


def read_accepted(path: Path) -> dict[str, str]:
    accepted = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line.strip() and not line.startswith("#"):
            pattern, _, reason = line.partition(" ")
            if not reason.strip():
                raise SystemExit(f"{path}:{number}: {pattern} is accepted without a reason")
            accepted[pattern] = reason.strip()
    return accepted


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.accepted = read_accepted(HERE / "accepted.txt")

    def file(self, folder: str, name: str) -> Path:
        path = self.options.cache / folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def run_alone(self, suite: Suite, name: str, again: bool = False) -> Result:
        kept = self.file("alone", f"{name}.json")
        if kept.exists() and not again:
            return Result(**json.loads(kept.read_text()))
        result = run(suite, name, None, ALONE_SECONDS, self.file("alone", f"{name}.log"))
        kept.write_text(json.dumps(asdict(result)))
        return result

    def judge(self, suite: Suite, name: str) -> list[tuple[str, str]]:
        """Returns each verdict on a test, with the details to print."""
        if not suite.build(name):
            return [("not built", "")]
        alone = self.run_alone(suite, name)
        if "hung" in alone.cases.values():
            return [("hung alone", name)]
        if self.options.alone:
            return [("passed alone" if alone.cases["end"] == "status 0" else "did not pass", "")]

        def record(attempt: int) -> dict[str, str]:
            log = self.file("recorded", f"{name}.{attempt}.log")
            limit_seconds = 300 + 10 * alone.seconds
            changed = differences(alone, run(suite, name, self.options.dmprof, limit_seconds, log))
            if not changed:
                log.unlink()
            return changed

        changed = record(1)
        if not changed:
            return [("same" if alone.cases["end"] == "status 0" else "same, and no pass alone", "")]
        reasons = {case: self.reason(f"{name}:{case}") for case in changed}
        confirmed = set(changed)
        if not all(reasons.values()):
            confirmed -= differences(alone, self.run_alone(suite, name, again=True)).keys()
            if confirmed:
                # A crash counts even if it is rare.
                confirmed &= {*record(2), *(c for c in changed if severity(changed[c]) == "CRASH")}
        verdicts = []
        for case, result in changed.items():
            text = f"{name}:{case}: {alone.cases.get(case, 'not run')} alone, {result} recorded"
            if reasons[case]:
                verdicts.append(("accepted", f"{text}. {reasons[case]}"))
            else:
                verdicts.append((severity(result) if case in confirmed else "unsteady", text))
        return verdicts

    def reason(self, case: str) -> str:
        reasons = (why for pattern, why in self.accepted.items() if fnmatchcase(case, pattern))
        return next(reasons, "")


def choose(cache: Path, patterns: list[str]) -> list[tuple[Suite, str]]:
    tests = [(suite, name) for suite in (Glibc(cache), StressNg(cache), CPython(cache))
             for name in suite.names()]
    chosen: dict[str, Suite] = {}
    for pattern in patterns:
        found = {name: suite for suite, name in tests
                 if any(fnmatchcase(part, pattern) for part in (name, *name.split("/")))}
        if not found:
            raise SystemExit(f"no suite or test is named {pattern}")
        chosen |= found
    return [(suite, name) for name, suite in chosen.items()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dmprof", type=lambda path: Path(path).resolve(), default="dmprof")
    parser.add_argument("--cache", type=lambda path: Path(path).resolve(), default="outside",
                        help="the folder for the built tests, the results alone and the logs")
    parser.add_argument("--jobs", type=int, default=4 * (os.cpu_count() or 1))
    parser.add_argument("--alone", action="store_true", help="only build, and run alone")
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME",
                        help="nptl, rt, malloc, dlfcn, stress-ng, cpython, a test, or a pattern")
    options = parser.parse_args()
    # Otherwise every test would fail in the same way on both sides.
    if subprocess.run([HERE / "isolate", "true"]).returncode != 0:
        raise SystemExit("cannot make namespaces for the tests; run as root")
    os.nice(19)
    options.cache.mkdir(parents=True, exist_ok=True)

    comparison = Comparison(options)
    counts: Counter[str] = Counter()
    tests = choose(options.cache, options.names)
    with ThreadPoolExecutor(options.jobs) as pool:
        jobs = [pool.submit(comparison.judge, *test) for test in tests]
        try:
            for job in as_completed(jobs):
                counts.update({verdict for verdict, _ in job.result()})
                for verdict, text in job.result():
                    if text:
                        print(f"{verdict:9} {text}", flush=True)
        finally:
            pool.shutdown(cancel_futures=True)
    print(f"{len(jobs)} tests:", "; ".join(f"{n} {verdict}" for verdict, n in counts.most_common()))
    print(f"The tests' output is in {options.cache}/alone and {options.cache}/recorded.")
    return int(any(verdict.isupper() for verdict in counts))


if __name__ == "__main__":
    sys.exit(main())
