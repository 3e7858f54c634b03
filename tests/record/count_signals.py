"""Prints each signal that it gets, by name, and ends at SIGRTMAX. The file "pid" says it is ready.

The kernel delivers lower numbers first, and dmprof passes signals on in order. So a SIGRTMAX that
is sent last comes after any second copy of another signal.
"""

import os
import signal
import sys

WATCHED = {signal.SIGTERM, signal.SIGHUP, signal.SIGRTMIN, signal.SIGRTMAX}

signal.pthread_sigmask(signal.SIG_BLOCK, WATCHED)
if sys.argv[1:] == ["own-group"] and os.getpgrp() != os.getpid():
    os.setpgid(0, 0)
with open("pid.new", "w", encoding="ascii") as file:
    print(os.getpid(), file=file)
os.rename("pid.new", "pid")
while (number := signal.sigwait(WATCHED)) != signal.SIGRTMAX:
    print(signal.Signals(number).name, flush=True)
