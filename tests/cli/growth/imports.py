"""Imports one module after another, and then waits, as a service does when it starts.

With an argument, it leaks instead of waiting.
"""

import sys
import time

kept: list[bytes] = []


def leak() -> None:
    kept.append(bytes([1]) * 200000)


for name in (
    "json decimal asyncio email.mime.text http.server unittest sqlite3 ssl xml.dom.minidom "
    "argparse logging.handlers multiprocessing.pool pydoc doctest tarfile zipfile smtplib"
).split():
    __import__(name)
    time.sleep(0.08)
if sys.argv[1:]:
    for _ in range(200):
        leak()
        time.sleep(0.02)
else:
    time.sleep(2)
