"""CPython's tests, from Debian's libpython3.X-testsuite. Each module is one test."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

from suite import Suite

# With no -u, the tests that need the network, a display or much memory skip themselves.
REGRTEST = ["/usr/bin/python3", "-m", "test"]


class CPython(Suite):
    def names(self) -> list[str]:
        listed = subprocess.check_output([*REGRTEST, "--list-tests"], text=True)
        return [f"cpython/{module}" for module in listed.split()]

    def command(self, name: str) -> list[str]:
        # A network namespace does not confine the sockets between a virtual machine and its host.
        return [*REGRTEST, "-W", "--ignore", "*VSOCK*", "--junit-xml", "cases.xml", Path(name).name]

    def environment(self, name: str) -> dict[str, str]:
        return {"PYTHONHASHSEED": "0"}

    def cases(self, folder: Path, output: str) -> dict[str, str]:
        try:
            report = ElementTree.parse(folder / "cases.xml")
        except (OSError, ElementTree.ParseError):
            return {}
        verdicts = {"error", "failure", "skipped"}
        return {
            case.get("name", ""): " ".join(sorted({part.tag for part in case} & verdicts)) or "ok"
            for case in report.iter("testcase")
        }
