"""The programs that the benchmarks record, and the profiler that each is compared with."""
import functools
import os
import random
import subprocess
from pathlib import Path
from typing import Callable, NamedTuple

from measuring import BUILD, Command

INPUTS = Path(__file__).resolve().parent / "workloads"
PYTHONS = os.environ.get("PYTHONS", "/usr/bin/python3").split(":")


class Case(NamedTuple):
    command: Command | None  # None where the program is not installed.
    rival: str | None = "heaptrack"
    variables: dict[str, str] = {}
    prepare: Callable[[], None] = lambda: None  # Writes the inputs into the current folder.

    def under_rival(self) -> Command:
        """Both profilers run with their default settings."""
        if self.rival == "memray":
            return [self.command[0], "-m", "memray", "run", "-o", "out/rival", *self.command[1:]]
        return ["heaptrack", "-o", "out/rival", *self.command]


@functools.cache
def has_module(python: str, module: str) -> bool:
    code = f"import importlib.util; exit(not importlib.util.find_spec({module!r}))"
    return subprocess.run([python, "-c", code]).returncode == 0


def python_case(module: str, *arguments: str | Path) -> Case:
    """Runs under the first of PYTHONS that has the module."""
    for python in PYTHONS:
        if has_module(python, module):
            return Case([python, *arguments], "memray" if has_module(python, "memray") else None)
    return Case(None)


def compiler_command() -> Command:
    """g++'s compiler proper, since heaptrack does not follow the driver's children."""
    program, system = (subprocess.check_output(["g++", option], text=True).strip()
                       for option in ["-print-prog-name=cc1plus", "-print-multiarch"])
    return [program, "-quiet", "-imultiarch", system, "-D_GNU_SOURCE", "-fsyntax-only",
            INPUTS / "headers.cpp", "-o", os.devnull]


def write_history() -> None:
    """A repository of 4,000 commits, each of which changes a few lines of one of 200 files."""
    generator = random.Random(1)
    files = [[f"line {generator.random()}\n" for _ in range(300)] for _ in range(200)]
    subprocess.run(["git", "init", "-q", "--bare", "history"], check=True)
    with subprocess.Popen(["git", "-C", "history", "fast-import", "--quiet"],
                          stdin=subprocess.PIPE, text=True) as git:
        for commit in range(4000):
            number = generator.randrange(len(files))
            for line in generator.sample(range(300), 5):
                files[number][line] = f"line {generator.random()}\n"
            text = "".join(files[number])
            git.stdin.write(f"commit refs/heads/main\ncommitter <> {commit} +0000\ndata 0\n"
                            f"M 644 inline {number % 10}/{number}\ndata {len(text)}\n{text}\n")


def write_configure() -> None:
    Path("configure.ac").write_text(
        "AC_INIT([small], [1])\nAC_PROG_CC\nAC_CHECK_HEADERS([fcntl.h limits.h])\n"
        "AC_CHECK_FUNCS([mmap strdup])\nAC_OUTPUT\n")
    subprocess.run(["autoconf"], check=True)


# These do little but allocate, and have a mean of their own.
ALLOCATING = {
    "python": Case(["/usr/bin/python3", INPUTS / "dicts.py"], variables={"PYTHONMALLOC": "malloc"}),
    "sqlite": Case(["sqlite3", "-batch", "-init", INPUTS / "queries.sql", ":memory:", ".quit"]),
    "perl": Case(["perl", INPUTS / "hashes.pl"]),
    "clang": Case(["clang++", "-std=c++17", "-fintegrated-cc1", "-fsyntax-only",
                   INPUTS / "headers.cpp"]),
    "churn": Case([BUILD / "tests/bench/churn"]),
    "shell": Case(["bash", "-c", "for ((i = 0; i < 300000; i++)); do text=item$i; done"]),
}

CASES = {
    "pandas": python_case("pandas", "-c", "import pandas"),
    "flask": python_case("flask", INPUTS / "flask_requests.py"),
    "json": python_case("json", INPUTS / "dicts.py"),
    "pytorch": python_case("torch", INPUTS / "data_loader.py"),
    "g++": Case(compiler_command()),
    "git": Case(["git", "-C", "history", "log", "--patch", "--stat", "main"],
                prepare=write_history),
    "gdb": Case(["gdb", "-batch", "-nx", "-ex", "info types", BUILD / "dmprof"]),
    "configure": Case(["./configure"], rival=None, prepare=write_configure),
    **ALLOCATING,
}
