"""What the harness needs to know of a suite of tests."""

from abc import ABC, abstractmethod
from pathlib import Path


class Suite(ABC):
    def __init__(self, cache: Path) -> None:
        self.cache = cache

    @abstractmethod
    def names(self) -> list[str]:
        """Lists the tests. Each name starts with the suite's, as in "nptl/tst-cancel4"."""

    def build(self, name: str) -> bool:
        """Makes the test ready to run, and returns whether that was possible."""
        return True

    @abstractmethod
    def command(self, name: str) -> list[str]:
        """Returns the command that runs the test, in an empty folder."""

    def environment(self, name: str) -> dict[str, str]:
        return {}

    def cases(self, folder: Path, output: str) -> dict[str, str]:
        """Returns what a finished test says beside its status: each case's name and result."""
        return {}
