"""pytest --dmprof: lists the tests that need the most memory, and holds each to its limits."""
from __future__ import annotations

import gc
import json
import os
import re
import shutil
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Callable, Iterator

import pytest

from . import _library
from ._meter import Meter, Stack, StackFrame, format_lines, format_place, format_size, is_import
from ._recording import Recording, record

_LEAST_INCREASE = 1 << 20
# A recording keeps every test's stacks and name, so a new one begins after this many.
_MOST_BUCKETS, _MOST_TESTS = 100_000, 5_000


def _parse_size(text: object) -> float:
    found = re.fullmatch(r"\+?(\d*\.?\d+)\s*(?:([KMGTP])(?:i?B)?|B)\s*", str(text), re.IGNORECASE)
    if not found:
        raise ValueError(f'expected a size such as "10 MB", found {text!r}')
    return float(found[1]) * (1 << 10 * " KMGTP".index((found[2] or " ").upper()))


def _parse_increase(text: str) -> Callable[[int], float]:
    if not re.fullmatch(r"\d*\.?\d+ *%", text):
        size = _parse_size(text)
        return lambda base: size
    share = float(text[:-1]) / 100
    return lambda base: max(base * share, _LEAST_INCREASE)


def _read_base(path: Path) -> dict[str, tuple[int, int]]:
    """Returns each test's peak, and the part of it that imports held."""
    try:
        saved = json.loads(path.read_text())
        return {test: (int(peak), int(saved.get("imports", {}).get(test, 0)))
                for test, peak in saved["peaks"].items()}
    except (AttributeError, LookupError, TypeError, ValueError):
        raise ValueError("--dmprof-save did not write this file") from None


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("dmprof").addoption
    add("--dmprof", action="store_true", help="measure each test's memory, and enforce its limits")
    add("--dmprof-top", type=int, default=5, metavar="N", help="list N tests (default: 5)")
    add("--dmprof-save", type=Path, metavar="FILE", help="save each test's peak, as a base")
    add("--dmprof-base", type=Path, metavar="FILE", help="fail tests that need more than in FILE")
    add("--dmprof-increase", default="10%", metavar="SIZE|PERCENT",
        help="what a test may gain over the base (default: 10%%; a percentage allows 1 MB or more)")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    for marker in ("limit_memory(limit): under --dmprof, fail if the test's peak is over limit",
                   "limit_leaks(limit): under --dmprof, fail if a line leaves over limit behind"):
        config.addinivalue_line("markers", marker)
    if not (config.option.dmprof or config.option.dmprof_save or config.option.dmprof_base):
        return
    # pytest-memray would trace every marked test too, even without --memray.
    if config.pluginmanager.has_plugin("memray_manager") and not config.option.memray:
        config.pluginmanager.unregister(name="memray_manager")
    config.pluginmanager.register(_Plugin(config), "dmprof_meter")


class _Plugin:
    def __init__(self, config: pytest.Config) -> None:
        self.options, self.root = config.option, config.rootpath
        self.save = self.options.dmprof_save and self.options.dmprof_save.absolute()
        self.is_worker = hasattr(config, "workerinput")
        self.recording: Recording | None = None
        self.recorded_tests = 0
        self.highest: list[int] = []  # The peaks in this process that may be listed.
        self.pending: dict[str, Any] = {}  # The last test's result, until its report takes it.
        self.results: dict[str, dict[str, Any]] = {}
        if self.options.dmprof_top < 0:
            raise pytest.UsageError("--dmprof-top cannot be negative")
        option, base = "--dmprof-increase", self.options.dmprof_base
        try:
            self.increase = _parse_increase(self.options.dmprof_increase)
            option = f"--dmprof-base {base}"
            self.base = _read_base(base) if base else {}
            option = f"--dmprof-save {self.save}"
            if self.save:
                self.save.parent.mkdir(parents=True, exist_ok=True)
            has_saved = self.save and self.save.exists() and self.save.stat().st_size
            # Tests that do not run or do not pass keep the peak that they had.
            self.saved = self.base | (_read_base(self.save) if has_saved else {})
        except (OSError, ValueError) as error:
            raise pytest.UsageError(f"{option}: {error}") from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """Starts before any fixture can mock the file system. `dmprof record` needs no start."""
        self.recorded_tests += 1
        buckets = _library.active.dmprof_bucket_count() if _library.active else 0  # 0 if it ended.
        if self.recorded_tests > _MOST_TESTS or not 0 < buckets <= _MOST_BUCKETS:
            self.pytest_unconfigure()
        if not _library.active:
            self.recording, self.recorded_tests = record(sample=1, interval=0, heap=False), 1
            _library.give_way = self.pytest_unconfigure

    def pytest_unconfigure(self) -> None:
        if self.recording and self.recording._pid == os.getpid():  # Not in a test's forked child.
            _library.give_way = None
            self.recording.stop()
            shutil.rmtree(self.recording.folder, ignore_errors=True)
            self.recording = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Iterator[None]:
        marks = {name: mark for name in ("limit_memory", "limit_leaks")
                 if (mark := item.get_closest_marker(name))}
        if self.recording and _library.active:
            _library.active.dmprof_start(1)
        is_alone = any(mark.kwargs.get("current_thread_only") for mark in marks.values())
        modules = len(sys.modules)
        with Meter(item.nodeid, is_alone) as meter:
            yield
            if "limit_leaks" in marks:
                gc.collect()
        if self.recording and _library.active:
            _library.active.dmprof_stop()  # What pytest does between tests need not be recorded.
        self.pending = self._judge(item.nodeid, meter, marks)
        if self.save and meter.peak and len(sys.modules) != modules:
            self.pending["imports"] = sum(meter.lines("peak", is_import).values())

    def _judge(self, test: str, meter: Meter, marks: dict[str, pytest.Mark]) -> dict[str, Any]:
        if meter.peak is None:
            return {"faults": ["dmprof could not measure this test: the recording was sampled, "
                               "paused, ended or replaced"] if marks or test in self.base else []}
        faults = [self._compare(meter, meter.peak, *self.base[test])] if test in self.base else []
        for name, mark in marks.items():
            try:
                faults.append(getattr(self, "_" + name)(meter, *mark.args, **mark.kwargs))
            except Exception as error:  # The marker's arguments are wrong, or its filter is.
                faults.append(f"{name}: {error}".replace(f"_Plugin._{name}() ", ""))
        result: dict[str, Any] = {"peak": meter.peak, "faults": list(filter(None, faults))}
        self.highest = sorted([*self.highest, meter.peak])[::-1][:self.options.dmprof_top]
        if meter.peak in self.highest:
            for frame, _ in meter.lines("peak").most_common(1):
                result["line"] = format_place(frame, self.root)
        return result

    def _explain(self, text: str, lines: Counter[StackFrame]) -> str:
        return text + format_lines(lines, lambda frame: format_place(frame, self.root))

    def _limit_memory(self, meter: Meter, limit: str, *, current_thread_only: bool = False) -> str:
        allowed, peak = _parse_size(limit), meter.peak or 0
        return "" if peak <= allowed else self._explain(
            f"The test held {format_size(peak)} at its peak, over its limit of "
            f"{format_size(allowed)}:", meter.lines("peak"))

    def _limit_leaks(self, meter: Meter, location_limit: str, *, current_thread_only: bool = False,
                     filter_fn: Callable[[Stack], bool] | None = None) -> str:
        allowed, left = _parse_size(location_limit), meter.lines("left", filter_fn)
        over = Counter({frame: size for frame, size in left.items() if size > allowed})
        return "" if not over else self._explain(
            f"The test left {format_size(sum(over.values()))} behind, from lines that may each "
            f"leave {format_size(allowed)}:", over)

    def _compare(self, meter: Meter, peak: int, base: int, imports: int) -> str:
        allowed = base + self.increase(base - imports)
        if peak <= allowed:
            return ""
        # Which test is the first to import a module changes with their order.
        lines = meter.lines("peak", lambda stack: not is_import(stack))
        return "" if sum(lines.values()) + imports <= allowed else self._explain(
            f"Without imports, the test held {format_size(sum(lines.values()))} at its peak, up "
            f"from {format_size(base - imports)} in {self.options.dmprof_base}:", lines)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Iterator[None]:
        result, self.pending = self.pending, {}
        if (faults := result.pop("faults", None)) and not call.excinfo:
            fail: Any = partial(pytest.fail, "\n".join(faults), pytrace=False)
            call.excinfo = pytest.CallInfo.from_call(fail, "call").excinfo
        outcome: Any = yield
        # As part of the report, the result also travels from a worker of pytest-xdist.
        if result:
            outcome.get_result().dmprof = result

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "dmprof") and not report.skipped:
            self.results[report.nodeid] = report.dmprof
            if report.passed:
                self.saved[report.nodeid] = report.dmprof["peak"], report.dmprof.get("imports", 0)

    def pytest_sessionfinish(self) -> None:
        if self.save and not self.is_worker:
            saved = {"peaks": {test: peak for test, (peak, _) in self.saved.items()},
                     "imports": {test: size for test, (_, size) in self.saved.items() if size}}
            self.save.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        ranked = sorted(self.results.items(), key=lambda pair: -int(pair[1]["peak"]))
        if listed := ranked[:self.options.dmprof_top]:
            terminalreporter.write_sep("=", "dmprof: the highest peaks of memory")
        for test, result in listed:
            terminalreporter.write_line(
                f"{format_size(result['peak']):>10}  {test}  {result.get('line', '')}".rstrip())
        if self.options.dmprof_base and (new := len(self.results.keys() - self.base.keys())):
            terminalreporter.write_line(
                f"dmprof: {self.options.dmprof_base} lacks {new} of the {len(ranked)} tests")
