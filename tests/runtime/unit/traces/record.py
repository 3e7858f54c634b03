#!/usr/bin/python3
"""Prints a trace for plan.c: a command's milliseconds of processor time, and its RSS in KiB then.

usage: record.py COMMAND... >NAME.trace
"""
import resource
import subprocess
import sys
import time
from pathlib import Path

child = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
last_kib = 0
while child.poll() is None:
    nanoseconds = int(Path(f"/proc/{child.pid}/schedstat").read_text().split()[0])
    pages = int(Path(f"/proc/{child.pid}/statm").read_text().split()[1])
    kib = pages * resource.getpagesize() // 1024
    if kib and abs(kib - last_kib) > max(last_kib / 100, 256):
        print(nanoseconds // 1000000, kib)
        last_kib = kib
    time.sleep(0.001)
