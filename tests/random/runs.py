"""Runs a seed's program once: alone, recorded, or with attach coming and going."""

import os
import random
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

HANG_SECONDS = 180
SETTLE_SECONDS = 30
# Otherwise jemalloc keeps an arena for dmprof's thread, reserves addresses in large steps, and
# unmaps free pages by the clock.
ENVIRONMENT = {"PATH": "/usr/bin:/bin", "MALLOC_CONF": "narenas:1,retain:false,dirty_decay_ms:0"}


@dataclass
class Run:
    """What one run showed."""

    lines: list[str] = field(default_factory=list)
    late: dict[str, str] = field(default_factory=dict)  # By step.
    steps: int = 0
    ending: str = ""
    state: dict[str, str] = field(default_factory=dict)
    address_kib: int = 0
    story: list[str] = field(default_factory=list)  # What dmprof was asked to do, and when.
    attaches: int = 0
    refusals: list[str] = field(default_factory=list)


def read_status(pid: int) -> dict[str, str]:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


class Player:
    """Follows one process of the program to its end."""

    def __init__(self, tools: Path, folder: Path, seed: int) -> None:
        self.dmprof = str(tools / "bin/dmprof")
        self.program = str(tools / "bin/program")
        self.folder = folder
        self.seed = seed
        self.chance = random.Random(seed)
        self.run = Run()
        self.progress = threading.Condition()
        self.is_over = False

    def start(self, steps: int, prefix: list[str]) -> None:
        self.process = subprocess.Popen(
            [*prefix, self.program, str(self.seed), str(steps)], cwd=self.folder, env=ENVIRONMENT,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            process_group=0)

    def give_up(self) -> None:
        self.run.ending = "a hang"
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def follow(self, inspects: bool) -> Run:
        assert self.process.stdin and self.process.stdout
        watchdog = threading.Timer(HANG_SECONDS, self.give_up)
        watchdog.start()
        for raw in self.process.stdout:
            line = raw.decode(errors="replace").rstrip()
            if line.startswith("dmprof: "):
                self.run.story.append(f"at step {self.run.steps - 1}, {line}")
            elif ": late by " in line:
                self.run.late[line.partition(":")[0]] = line
            else:
                self.run.lines.append(line)
            if ": begins" in line:
                with self.progress:
                    self.run.steps += 1
                    self.progress.notify()
            elif waiting := re.search(r"end: waits with (\d+) threads", line):
                if inspects:
                    with suppress(OSError, KeyError):  # It has died, which its status will show.
                        self.inspect(int(waiting[1]))
                self.process.stdin.close()
        status = self.process.wait()
        watchdog.cancel()
        with self.progress:
            self.is_over = True
            self.progress.notify()
            self.process.stdin.close()
        self.process.stdout.close()
        self.run.ending = self.run.ending or (
            f"status {status}" if status >= 0 else signal.strsignal(-status) or "a signal")
        return self.run

    def inspect(self, thread_count: int) -> None:
        """Notes the process's state as the kernel sees it, once its idle threads have ended."""
        pid = self.process.pid
        deadline = time.monotonic() + SETTLE_SECONDS
        while int(read_status(pid)["Threads"]) > thread_count and time.monotonic() < deadline:
            time.sleep(0.2)
        status = read_status(pid)
        state = {key: status[key] for key in ("Threads", "TracerPid", "SigBlk", "VmLck")}
        for key in "SigCgt", "SigIgn":
            # glibc takes signals 32 and 33 for itself with the first thread.
            state[key] = hex(int(status[key], 16) & ~(3 << 31))
        state["descriptors"] = " ".join(sorted(os.listdir(f"/proc/{pid}/fd"), key=int))
        self.run.address_kib = int(status["VmSize"].split()[0])
        self.run.state = state

    def alone(self, steps: int) -> Run:
        self.start(steps, [])
        return self.follow(inspects=True)

    def recorded(self, steps: int) -> Run:
        options = self.chance.choice(
            ["", "", "", "--sample 4K", "--interval 0.3", "--leaks", "--no-thread"]).split()
        self.run.story.append(" ".join(["record", *options]))
        self.start(steps, [self.dmprof, "record", "-q", "-o", "recorded", *options, "--"])
        return self.follow(inspects=False)

    def attached(self) -> Run:
        """The program goes on until the last detach, however slow that is, and then some more."""
        stays = self.chance.random() < 0.1
        self.start(0, [])
        visitor = threading.Thread(target=self.visit, args=[stays])
        visitor.start()
        self.follow(inspects=not stays)
        visitor.join()
        return self.run

    def wait_for_moment(self, step: int) -> None:
        with self.progress:
            self.progress.wait_for(lambda: self.run.steps > step or self.is_over)
        time.sleep(self.chance.random() * self.chance.choice([0.02, 0.2]))

    def let_finish(self) -> None:
        assert self.process.stdin
        with self.progress, suppress(BrokenPipeError):
            if not self.process.stdin.closed:
                os.write(self.process.stdin.fileno(), b".")

    def visit(self, stays: bool) -> None:
        step = 0
        for left in reversed(range(self.chance.randint(1, 2))):
            step += self.chance.randrange(8)
            self.wait_for_moment(step)
            step += self.chance.randrange(12)
            way = self.chance.choice(["SIGINT", "SIGINT", "SIGINT", "ctl", "SIGKILL"])
            self.attach_once(step, "the end" if stays and not left else way)
        self.let_finish()

    def count_runs(self) -> int:
        files = [name for _, _, names in os.walk(self.folder) for name in names]
        return sum(name.endswith(".status") for name in files)

    def attach_once(self, until_step: int, way: str) -> None:
        options = self.chance.choice(["", "", "--sample 4K", "--interval 0.2"]).split()
        if self.is_over:
            return
        pid = str(self.process.pid)
        first_step = self.run.steps - 1
        with subprocess.Popen([self.dmprof, "attach", "-q", "-o", "attached", *options, pid],
                              cwd=self.folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True) as attach:
            assert attach.stderr
            runs_before = self.count_runs()
            while attach.poll() is None and not self.is_over and self.count_runs() == runs_before:
                time.sleep(0.05)
            self.run.story.append(f"{' '.join(['attach', *options])} in steps {first_step} to "
                                  f"{self.run.steps - 1}")
            self.wait_for_moment(until_step)
            first_step = self.run.steps - 1
            if way == "the end":
                self.let_finish()
            elif way != "ctl" or attach.poll() is not None or subprocess.run(
                    [self.dmprof, "ctl", pid, "detach"], capture_output=True).returncode != 0:
                attach.send_signal(signal.SIGKILL if way == "SIGKILL" else signal.SIGINT)
            try:
                errors = attach.communicate(timeout=HANG_SECONDS)[1].strip()
            except subprocess.TimeoutExpired:
                attach.kill()
                self.run.lines.append("0 attach: does not end")
                return
        self.run.story.append(f"detach by {way} in steps {first_step} to {self.run.steps - 1}")
        if attach.returncode > 0:
            self.run.refusals.append(errors)
            self.run.story.append(errors)
        self.run.attaches += self.count_runs() > runs_before
        if -attach.returncode in (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS):
            self.run.lines.append("0 attach: crashed")
