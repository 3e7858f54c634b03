"""Runs seeded random programs alone, recorded and attached to, and reports what differs."""

import argparse
import difflib
import os
import re
import resource
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from runs import Player, Run

# The library stays loaded after a detach, with libgcc_s and its thread's stack.
LIBRARY_KIB = 2048
# Load can make a wait late, or two of glibc's threads overlap so that it keeps another stack, but
# not in every run.
REPEATS = 4
ADDRESS_SPACE = "address space after the detach"
# A program that has died early is still run this far in the other modes.
FEWEST_STEPS = 25
# As the manual says, a dump with --no-thread has descriptors that other threads can see meanwhile.
NUMBERS = re.compile(r": (gets \d|by range|has descriptors)")


@dataclass
class Trial:
    seed: int
    alone: Run
    watched: dict[str, Run]


def play(tools: Path, seed: int) -> Trial:
    with tempfile.TemporaryDirectory(dir=tools) as name:
        folder = Path(name)
        folder.chmod(0o755)
        # The attached run decides the number of steps, so it comes first.
        attached = Player(tools, folder, seed).attached()
        steps = max(attached.steps, FEWEST_STEPS)
        recorded = Player(tools, folder, seed).recorded(steps)
        alone = Player(tools, folder, seed).alone(steps)
        # Should the run alone have been the odd one, a second will agree with the others.
        if differences(alone, attached) and differences(alone, recorded):
            alone = Player(tools, folder, seed).alone(steps)
    return Trial(seed, alone, {"attached": attached, "recorded": recorded})


def has_finished(run: Run) -> bool:
    return any(" end: waits " in line for line in run.lines)


def differences(alone: Run, run: Run) -> dict[str, str]:
    """Returns a description of each kind of difference."""
    found = {}
    expected = alone.lines
    if not has_finished(run):
        found[f"stops early with {run.ending}"] = f"in step {run.steps - 1}"
        expected = expected[:len(run.lines)]
    elif run.ending != alone.ending:
        found[f"ends with {run.ending}"] = f"and alone with {alone.ending}"
    matcher = difflib.SequenceMatcher(None, expected, run.lines, autojunk=False)
    for change, start, end, run_start, run_end in matcher.get_opcodes():
        if change != "equal" and (run_end > run_start or has_finished(run)):
            old, new = expected[start:end], run.lines[run_start:run_end]
            if "record --no-thread" in run.story and all(map(NUMBERS.search, old + new)):
                continue
            words = re.sub(r"^\d+ \S+: (?=descriptor|has desc|a pause)|^\d+ ", "", (new or old)[0])
            kind = re.sub(r"N( N)+", "N", re.sub(r"-?\b\d\w*", "N", words))[:70]
            found.setdefault(f"output: {kind}", "".join(
                [f"\n      - {line}" for line in old] + [f"\n      + {line}" for line in new]))
    if run.state and alone.state:
        for key, value in run.state.items():
            if value != alone.state[key]:
                found[f"{key} after the detach"] = f"{value}, and alone {alone.state[key]}"
    return found


def chance_differences(trial: Trial) -> dict[tuple[str, str], str]:
    """Returns, by mode and step, the differences that timing alone can cause."""
    found = {(mode, step): run.late[step] for mode, run in trial.watched.items()
             for step in run.late.keys() - trial.alone.late.keys()}
    for mode, run in trial.watched.items():
        added_kib = run.address_kib - trial.alone.address_kib
        if run.state and trial.alone.state and added_kib > LIBRARY_KIB:
            found[mode, ADDRESS_SPACE] = f"{added_kib} KiB more"
    return found


def judge(tools: Path, seed: int) -> tuple[Trial, dict[tuple[str, str], str]]:
    """Returns the seed's runs, and their faults by mode and kind."""
    trial = play(tools, seed)
    faults = {(mode, kind): text for mode, run in trial.watched.items()
              for kind, text in differences(trial.alone, run).items()}
    if not trial.alone.state or trial.alone.ending == "a hang":
        faults["alone", "the program itself fails"] = trial.alone.ending
    first = chance_differences(trial)
    steady = set(first)
    for _ in range(REPEATS):
        if steady:
            steady &= chance_differences(play(tools, seed)).keys()
    for mode, step in steady:
        kind = step if step == ADDRESS_SPACE else "a wait ends late"
        faults[mode, f"{kind} in every run"] = first[mode, step]
    return trial, faults


def print_failure(trial: Trial, faults: dict[tuple[str, str], str], repeat: str) -> None:
    print(f"seed {trial.seed}")
    for (mode, kind), text in faults.items():
        print(f"  {mode}: {kind}: {text}")
    for mode, run in trial.watched.items():
        if any(mode == faulty for faulty, _ in faults):
            print(f"  {mode} by:", "; ".join(run.story))
    steps = [line.replace(": begins", "") for line in trial.alone.lines if ": begins" in line]
    print("  steps:", ", ".join(steps))
    print(f"  repeat: {repeat} --times 20 {trial.seed}\n", flush=True)


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dmprof", type=Path, default="dmprof", help="with its library beside it")
    parser.add_argument("--program", type=Path, default="tests/random/program/program")
    parser.add_argument("--jobs", type=int, default=40 * (os.cpu_count() or 1))
    parser.add_argument("--times", type=int, default=1, help="run each seed this many times")
    parser.add_argument("seeds", type=seed_range, nargs="+", metavar="SEED|FIRST-LAST")
    options = parser.parse_args()
    seeds = [seed for span in options.seeds for seed in span] * options.times
    repeat = (f"{sys.executable} -B {Path(__file__).resolve()} --dmprof {options.dmprof.resolve()}"
              f" --program {options.program.resolve()}")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    seeds_by_fault = defaultdict(list)
    refusals: Counter[str] = Counter()
    attaches = failures = 0
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(options.jobs) as pool:
        # A program that has changed its user must still be able to load these.
        tools = Path(name)
        tools.chmod(0o755)
        (tools / "bin").mkdir()
        (tools / "lib").mkdir()
        shutil.copy(options.program, tools / "bin/program")
        shutil.copy(options.dmprof, tools / "bin/dmprof")
        shutil.copy(options.dmprof.with_name("libdmprof.so"), tools / "lib")
        try:
            for job in as_completed(pool.submit(judge, tools, seed) for seed in seeds):
                trial, faults = job.result()
                attached = trial.watched["attached"]
                attaches += attached.attaches
                refusals.update(re.sub(r"\d+", "N", text) for text in attached.refusals)
                for fault in faults:
                    seeds_by_fault[fault].append(trial.seed)
                if faults:
                    failures += 1
                    print_failure(trial, faults, repeat)
        finally:
            pool.shutdown(cancel_futures=True)

    for (mode, kind), found in sorted(seeds_by_fault.items()):
        print(f"{len(found):5} {mode}: {kind} (seeds {' '.join(map(str, sorted(found)[:6]))})")
    for text, count in refusals.most_common():
        print(f"{count:5} attaches ended with: {text}")
    print(f"{failures} of {len(seeds)} seeds differ; attach began {attaches} runs")
    # Attach may fail, as when it meets an exec, but a test in which it seldom works shows nothing.
    return int(failures > 0 or attaches < len(seeds) / 4)


if __name__ == "__main__":
    sys.exit(main())
