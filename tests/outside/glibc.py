"""glibc's tests, from Debian's glibc-source, built against the system's libc.

Building glibc itself would take far longer. The price is that tests of its internals do not build.
"""

import re
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from suite import Suite

FOLDERS = {
    "nptl": ["nptl", "sysdeps/pthread"], "rt": ["rt"], "malloc": ["malloc"], "dlfcn": ["dlfcn"],
}
SHARED = ["support", "include", "sysdeps/generic", "test-skeleton.c"]
TESTS = r"(tst|bug|test).*|default|errmsg1|failtest|glrefmain"
MODULES = r".*(mod[a-z]?\d*|-lib\d*|-lib-cb)|glreflib\d|mod(atexit|cxaatexit|dummy\d)"
# record refuses static programs. The next two kinds are for 32-bit processors and for gdb. The
# next needs objects that only glibc's build links in, and the last starts threads without bound.
LEFT_OUT = r".*static.*|.*-time64|.*-printers|tst-interpose-.*|tst-eintr1"

# These stand in for what glibc's own build generates or keeps to itself.
HEADERS = {
    "config.h": """
        #define _GNU_SOURCE 1
        #define PTHREAD_IN_LIBC 1
        #define TIMEOUTFACTOR 1
        #define DEFAULT_STACK_PERMS 0
        #define IS_IN(library) 0
        #define attribute_hidden
        #define libc_hidden_proto(...)
        #define __set_errno(value) (errno = (value))
    """,
    "stackinfo.h": "#define _STACK_GROWS_DOWN 1\n",
    "sysdep.h": "#include <sys/syscall.h>\n",
    "kernel-features.h": "",
    "pthreadP.h": "#include <pthread.h>\n#define SIGCANCEL 32\n#define SIGSETXID 33\n",
    "pthreaddef.h": "#define TCB_ALIGNMENT 16\n",
}
PATHS = {
    "SRCDIR": "/nonexistent", "OBJDIR": "/nonexistent", "OBJDIR_ELF_LDSO": "/usr/bin/ld.so",
    "INSTDIR": "/usr", "LIBDIR": "/usr/lib", "BINDIR": "/usr/bin", "SBINDIR": "/usr/sbin",
    "SLIBDIR": "/lib", "ROOTSBINDIR": "/sbin", "COMPLOCALEDIR": "/usr/lib/locale",
}


class Glibc(Suite):
    def __init__(self, cache: Path) -> None:
        super().__init__(cache)
        self.source = cache / "glibc-source"
        self.built = cache / "glibc"
        self.sources: dict[str, Path] = {}
        self.makefiles = ""
        self.support_lock = threading.Lock()
        self.compilers = threading.Semaphore(cpu_count() or 1)

    def names(self) -> list[str]:
        self.unpack()
        names = []
        for suite, folders in FOLDERS.items():
            for folder in (self.source / folder for folder in folders):
                self.makefiles += (folder / "Makefile").read_text().replace("\\\n", " ")
                for file in sorted([*folder.glob("*.c"), *folder.glob("*.cc")]):
                    self.sources[file.stem] = file
                    is_left_out = re.fullmatch(f"{MODULES}|{LEFT_OUT}", file.stem)
                    if re.fullmatch(TESTS, file.stem) and not is_left_out:
                        names.append(f"{suite}/{file.stem}")
        return names

    def unpack(self) -> None:
        if (self.source / "unpacked").exists():
            return
        archives = sorted(Path("/usr/src/glibc").glob("glibc-*.tar.xz"))
        if not archives:
            raise SystemExit("/usr/src/glibc has no source archive; run ./bootstrap outside")
        top = archives[-1].name.removesuffix(".tar.xz")
        parts = [f"{top}/{part}" for part in sum(FOLDERS.values(), SHARED)]
        self.source.mkdir(exist_ok=True)
        subprocess.run(["tar", "-xf", archives[-1], "--strip-components=1", *parts],
                       cwd=self.source, check=True)
        (self.source / "unpacked").touch()

    def variable(self, name: str) -> list[str]:
        """Returns the words of a variable in glibc's makefiles."""
        values = re.findall(rf"^{re.escape(name)} *[+:]?=(.*)", self.makefiles, re.MULTILINE)
        text = " ".join(values).replace("$(objpfx)libc_malloc_debug.so", "libc_malloc_debug.so.0")
        text = text.replace("$(host-test-program-cmd)", str(self.built / name.rpartition("-")[0]))
        return shlex.split(re.sub(r"\$\([^)]*\)", "", text))

    def compile(self, source: Path, output: Path, *flags: str) -> bool:
        """Compiles unless an earlier run has tried. A failure's messages are kept in OUTPUT.log."""
        log = output.with_name(output.name + ".log")
        if not log.exists():
            own = [flag for flag in self.variable(f"CFLAGS-{source.name}") if flag.startswith("-f")]
            with self.compilers:
                result = subprocess.run(
                    ["g++" if source.suffix == ".cc" else "gcc", "-O1", "-w", "-pthread", *own,
                     "-include", "config.h", "-I", self.built, "-I.", "-iquote", "nptl",
                     "-idirafter", "include", "-idirafter", "sysdeps/generic",
                     "-idirafter", "sysdeps/pthread", "-idirafter", source.parent,
                     source, "-o", output, *flags],
                    cwd=self.source, capture_output=True)
            log.write_bytes(result.stderr)
        return output.exists()

    def build_support(self) -> None:
        """Builds libsupport, and the libraries that the tests load."""
        if (self.built / "libsupport.a").exists():
            return
        objects = self.built / "support"
        objects.mkdir(parents=True, exist_ok=True)
        for name, text in HEADERS.items():
            (self.built / name).write_text(text)
        flags = ["-c", "-include", "limits.h"]
        flags += [f'-D{name}_PATH="{path}"' for name, path in PATHS.items()]
        with ThreadPoolExecutor() as pool:
            for file in (self.source / "support").glob("*.c"):
                if not re.fullmatch(r"tst-.*|.*-container|links-.*|test-.*", file.stem):
                    pool.submit(self.compile, file, objects / f"{file.stem}.o", *flags)
        if not (objects / "support_test_main.o").exists():
            raise SystemExit(f"glibc's libsupport does not build; see the logs in {objects}")
        for name, file in sorted(self.sources.items()):
            if re.fullmatch(MODULES, name):
                self.compile(file, self.built / f"{name}.so", "-shared", "-fPIC",
                             *self.link_flags(f"{name}.so"))
        subprocess.run(["ar", "rcs", self.built / "libsupport.a", *objects.glob("*.o")], check=True)

    def link_flags(self, target: str) -> list[str]:
        rules = re.findall(rf"(?m)^\$\(objpfx\){re.escape(target)} *:(.*)", self.makefiles)
        libraries = re.findall(r"\$\(objpfx\)(\S+\.so)", " ".join(rules))
        return [f"-L{self.built}", "-Wl,-rpath,$ORIGIN", "-Wl,--no-as-needed",
                *(f"-l:{library}" for library in libraries), "-Wl,--as-needed"]

    def build(self, name: str) -> bool:
        with self.support_lock:
            self.build_support()
        test = Path(name).name
        return self.compile(self.sources[test], self.built / test, "-rdynamic",
                            *self.link_flags(test), "-lsupport", "-lm")

    def command(self, name: str) -> list[str]:
        test = Path(name).name
        return [str(self.built / test), *self.variable(f"{test}-ARGS")]

    def environment(self, name: str) -> dict[str, str]:
        settings = (word.partition("=") for word in self.variable(f"{Path(name).name}-ENV"))
        return {"TIMEOUTFACTOR": "10", "LD_LIBRARY_PATH": str(self.built),
                **{key: value for key, _, value in settings}}

    def cases(self, folder: Path, output: str) -> dict[str, str]:
        # The test runs in a child, whose parent reports any bad end with the same status.
        if "Timed out" in output:
            return {"child": "hung"}
        death = re.search(r"(?:Didn't expect|Incorrect) signal from child: got `(.*?)'", output)
        return {"child": f"crashed with {death[1]}" if death else "ok"}
