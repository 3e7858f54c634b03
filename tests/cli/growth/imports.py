"""Imports one module after another, and then waits, as a service does when it starts."""

import time

for name in (
    "json decimal asyncio email.mime.text http.server unittest sqlite3 ssl xml.dom.minidom "
    "argparse logging.handlers multiprocessing.pool pydoc doctest tarfile zipfile smtplib"
).split():
    __import__(name)
    time.sleep(0.08)
time.sleep(2)
