"""Those of stress-ng's stressors that stay inside their own processes, with small bounds."""

import re
from pathlib import Path

from suite import Suite

# A stressor belongs here only if it changes no setting of the kernel's, fills neither memory nor
# the disk, and signals no process but its own.
STRESSORS = """
    alarm atomic bad-altstack bsearch context dynlib eventfd fault fp-error funccall futex
    heapsort hsearch itimer judy list longjmp lsearch madvise malloc memcpy mergesort mincore mmap
    mprotect mq mremap mutex nanosleep null pipe poll pthread qsort rlimit rseq sem sigabrt sigchld
    sigfd sigfpe sigio signal signest sigpending sigpipe sigq sigrt sigsegv sigsuspend sigtrap
    skiplist sleep sparsematrix stackmmap str timer timerfd tree tsearch vdso vfork vm wcs zero zlib
""".split()

BOUNDS = {
    "malloc": "--malloc-bytes 16K --malloc-max 1024 --malloc-pthreads 2",
    "mmap": "--mmap-bytes 4M",
    "mremap": "--mremap-bytes 4M",
    "pthread": "--pthread-max 16",
    "sleep": "--sleep-max 16",
    "timer": "--timer-freq 1000",
    "timerfd": "--timerfd-freq 1000",
    "vm": "--vm-bytes 4M",
}


class StressNg(Suite):
    def names(self) -> list[str]:
        return [f"stress-ng/{stressor}" for stressor in STRESSORS]

    def command(self, name: str) -> list[str]:
        stressor = Path(name).name
        return ["stress-ng", f"--{stressor}", "1", f"--{stressor}-ops", "200", "--timeout", "2",
                "--verify", "--verbose", *BOUNDS.get(stressor, "").split()]

    def cases(self, folder: Path, output: str) -> dict[str, str]:
        # stress-ng starts a worker again when it dies, and may then succeed.
        deaths = re.findall(r"(?:child died|terminated on).*?(SIG(?:SEGV|BUS|ILL|ABRT))", output)
        return {"workers": "crashed with " + " ".join(sorted(set(deaths))) if deaths else "ok"}
