dmprof-record(1)

# NAME

dmprof-record - run a program, and write dumps of its memory

# SYNOPSIS

*dmprof record* [*-o* _DIR_] [_OPTION_...] *--* _COMMAND_...

# DESCRIPTION

Runs _COMMAND_ with libdmprof.so preloaded, and writes dumps of it and of its children. The
program needs no rebuild, and keeps its own allocator, input, output, signals and exit status;
LIMITS has the exceptions. When the program ends, a short summary goes to stderr, and the names and lines
of its stacks are saved, so that it can be rebuilt or deleted.

A process that becomes a user who cannot write to the folder goes on, with its children, in the
subfolder *uid-*_N_, which only that user can write to.

dmprof leaves the last tenth of a disk free, or the last 256 MiB of a large one. Dumps are left out while there is no more room than that.

On trouble, recording stops or degrades with one message, and the reports
repeat that message for later dumps. The program runs on, and earlier dumps stay readable. If
stderr is a file or a socket, the message waits for the program's next *free*().

# OPTIONS

*-o*, *--output* _DIR_
	The folder; by default *dmprof-*_COMMAND.PID_. Earlier runs in it are kept. Only
	their owner can read the files, which hold addresses and command lines.

*--interval* _SECONDS_
	Take timed dumps at this fixed step, or none for 0. The first comes after at least half a step.

*--sample* _BYTES_
	Record one block for about every _BYTES_ that are allocated, so that a larger block is
	likelier to be recorded; 512K suits a server. Mappings are always recorded. 0 and 1 mean
	every block, and 1 also lifts the bound under DMPROF'S OWN MEMORY.

*--signal* _NAME_
	Also dump on this signal, such as *USR2* or *RTMIN+1*.

*--thread-names*
	Make the thread's name the outermost frame, and the *thread* dimension.

*--leaks*
	Scan for lost blocks with the last dump; see *dmprof-leaks*(1).

*--paused*
	Record no blocks and take no timed dumps until *ctl* or the program says start.

*--no-children*
	Record only the command's own process.

*--no-thread*
	Add no thread, for a program that insists on having only its own. Dumps then come at the peak, as allocations grow, at the end, and
	when the program asks. *--interval*, *--signal* and *ctl* need the thread. Without it,
	recording stops at a chroot, and at a change to a user who cannot reach the folder by its path.

*--max-disk* _BYTES_
	Keep the folder's recordings within this size; other files are neither counted nor removed.
	A separate process checks at least twice a second, for as long as anything is recorded. It thins old
	dumps, and removes processes that have ended, except the first, the one with the highest peak and the
	last that was killed. Each remaining process keeps its first, peak and last dumps, and all its stacks.
	If those alone exceed the size, dmprof warns. A command that is reading the folder still sees removed
	files, which take disk space until it ends.

*--jit*
	Give node and Java, also where a launcher starts them, the flags that name their functions,
	and move the names from _/tmp/perf-PID.map_ into the run. dmprof then waits for the
	command even with *-q*, except under a service manager. See *dmprof-runtimes*(7).

*--no-script-frames*
	Record Python and Ruby as native code, without their functions and lines, or Python's objects.

*-q*, *--quiet*
	Print no summary and save no names. Without *--jit*, the command then takes dmprof's
	place, and its pid.

# SIGNALS AND THE PID

The command takes dmprof's place with *-q*, or when LISTEN_PID, WATCHDOG_PID, SYSTEMD_EXEC_PID or NOTIFY_SOCKET
shows that a service manager started it. Any summary then comes just after the command ends, from a separate process.

Otherwise dmprof stays as the parent, as it also does if it has work to do and is pid 1 or a subreaper. Those pid
variables then name the command. dmprof passes signals on after 20 to 250 ms, except those that went to the whole process
group or cgroup, which its child *signal-witness* detects. So signal either dmprof or the command by pid, not both,
and do not pick processes by dmprof's executable.

# WHEN DUMPS ARE TAKEN

A dump is taken:

- when memory is about to fall from a new high, so that the peak dump has at least 90% of
  the true peak (but see LIMITS);
- when RSS has grown by 16 MiB or a sixteenth, so that little is lost to SIGKILL; and near a
  cgroup's memory limit, when it has grown by a quarter of the room that is left;
- at exit, after every destructor, and at exec. The other threads are stopped first at
  *\_exit*(2), and at Go's and Ruby's exit;
- before a signal's default action ends the process. The other threads are stopped first, in a
  handler that a core dump shows on their stacks. The status, the core dump otherwise, and what
  *sigaction*(2) reports stay as they would be;
- as time passes. The steps start at 0.1 s, and stretch so that these dumps take about a
  twentieth of a core, or a hundredth when sampling, and 512 KiB a second. Even so, two seconds
  give at least five dumps, and each later doubling of the age four. A week gives some 280. A
  service's processes dump together.

A forked child with no dump yet, and under 1 MiB allocated, takes none at exec. Nor does it at exit, if it
inherited over 500 stacks and used very little CPU time, since that dump would repeat its parent's.

# DMPROF'S OWN MEMORY

In each process, dmprof keeps its own memory under 16 MiB plus a quarter of the program's highest
RSS. As it nears that bound, it gives up detail in this order:

. A stack that was not seen before keeps only its innermost 16, 8 or 4 frames, and the innermost
  frame of your own: in the executable, or in Python in a script that is no library's. *[cut]*
  marks what is left out. New stacks are whole again once the program has grown enough.
. Blocks are sampled from then on, as with *--sample 512K*. Earlier blocks are thinned to such a sample. *--leaks* leaves this step out.
. New stacks are counted as *[cut]* alone.

It also samples, even with *--leaks*, and shortens new stacks, when a cgroup has less than an
eighth of its memory limit left, and dmprof's own memory is much of what is missing.

Reports say from when detail was given up, and *check* passes no component's budget that the
missing detail could break. A thread that has allocated costs some tens of KiB that are never
given back, so thousands of busy threads can exceed the bound.

# PYTHON

In CPython 3.9 to 3.15, whether it is the program or is embedded in one, stacks have Python's
functions and lines among the native frames. Its objects are *heap* blocks, and the arenas that
they lie in are the allocator's. The program keeps its own allocator, and imports nothing. That holds for
free-threaded builds from 3.14 on, *PYTHONMALLOC=mimalloc* and subinterpreters. Another version gets
native frames and a warning. In 3.9 a subinterpreter has its own lines only while the program has one thread.
Under the JIT, lines are exact from 3.14 on x86-64; elsewhere the run has a warning.

Python reuses some dead objects without allocating. dmprof turns that off for dicts, lists and tuples. Floats are still
reused, as are small ints since 3.14, and the keys that a small dict gives up when it grows or is cleared. A leak of
those may be charged to the line that first had them.

A comprehension is part of the function that it is in, in every version.

Below the outermost Python frame, the interpreter's own native frames are left out, except the
innermost. So are those of a program that links the interpreter statically.

An import is one frame, such as *import numpy.linalg*, which owns the module's code. What a package's functions
allocate meanwhile is charged to the top-level line that called them. In an exact recording, an extension's
blocks under 16 KiB have no native frames there. Your own code keeps all its frames; here that is
whatever is not in Python's library, _site-packages_ or _dist-packages_, regardless of *--own*.

No Python frame is read once the interpreter has begun to
shut down. Python sees a custom allocator, so *sys.\_debugmallocstats*() leaves out its table of
arenas.

# UNDER A RESOURCE LIMIT

A dump reads no page that is not in RAM, and leaves shared pages shared. Where dmprof and the
program compete, dmprof gives way:

*Address space and data* (*ulimit -v*, *ulimit -d*)
	If malloc, mmap or *pthread_create*() fails for want of what dmprof holds, it takes a
	last dump if it can, stops recording with a message, and unmaps its tables. The call is
	then tried again. About 2 MiB stays mapped. A stack that
	cannot grow, or a *dlopen*() that fails, is not noticed.

*Locked memory* (*mlockall*(2))
	dmprof's memory is neither locked nor counted against the limit. The libgcc_s that it
	loads, about 130 KiB, is both.

*Processes* (*ulimit -u*, and a cgroup's *pids.max*)
	A process does without dmprof's thread, as with *--no-thread*, once a tenth of the limit
	is used; or half, for a limit of 1024 or more. Its dumps then say so.

# LIMITS

## Programs

*record* refuses, with status 126, a program that is static, setuid, built for musl or
another architecture, or built with ASan or TSan. *dmprof snapshot* still works on those. A child of
such a kind runs without the library, and so do its own children, unless it is static.

Some memory has no stacks, though the ledger still adds up from the mappings:

- the heap of a built-in allocator that cannot be hooked; see
  *dmprof-allocators*(7);
- blocks of glibc's own *\_\_libc\_malloc*(), which count as the allocator's free memory, and
  under another allocator those of a library that was opened with RTLD_DEEPBIND;
- mappings made by raw system calls, which are *unknown*.

## The peak

The peak is watched at *free*, *munmap*, *madvise* and the like. It can miss memory that
goes another way, such as a truncated file, and the moment at which *realloc* holds two
copies. A thread that is about to free memory waits for the peak dump, but for at most 170 ms of
dmprof's work and 1 ms for each thread, or 6 ms when sampling. If it then frees over 5% of RSS before the dump has read
it, the dump says that blocks are missing, or is dropped if an earlier one is better. With
*--no-thread*, it takes the whole dump itself.

With *--sample 512K*, a peak of under some 50 MiB that is not the first can be caught with less than 90% of its
heap, because a fall in small blocks counts only after eight samples.

## Stacks

A stack is cut at 512 frames, and marked *[cut]*. If a program keeps making new stacks that
deep, as a recursive parser does, they are cut shorter, down to 4 frames. Generated code is unwound by the data that it
gives libgcc's *\_\_register\_frame*(). Code with no unwind data is followed by its frame
pointer, or ends the stack.

## Signals and children

A process that dies of a signal has no last dump if a thread other than the main one overflows its
stack, if a handler returns to *abort*(3), or if the action was set by a raw system call.

A child is followed only if it keeps LD_PRELOAD and the variables under ENVIRONMENT. One that cannot
reach the library or the folder, as after a chroot, runs without the library and is listed as
*stopped*. So does one that is started under a limit of less than 8 MiB of address space, or 4 MiB of data.

## What the program can notice

- The library adds one thread, which takes none of the program's signals. It takes an id, keeps the folder's file
  system busy, and shows in _/proc_, though not in the listing or link count of _/proc/self/task_.
- The thread ends and restarts around calls such as *unshare*(2), *chroot*(2) and *setuid*(2), and while Python 3.12
  or later counts its threads after a fork.
- While a process that can become root again has another effective user, the thread keeps root's access to files,
  except after *attach*.
- The program's table has a descriptor of dmprof's only during such calls; during *fork*() or exec, if no path leads to
  the folder; and during a dump with no thread, for which another thread's *dup2*(2) waits. Before Linux 5.9, under a
  seccomp filter, it always has four, with high numbers.
- A *fork*() in a signal handler that has interrupted malloc or *fork*() runs no *pthread_atfork*(3) handlers.

Recording goes on if the program installs a seccomp filter that allows the calls under SYSTEM CALLS. Any other filter
ends the recording with a dump, and programs that are started under it run without the library. dmprof does not see a
filter that the command inherits, or any system call that bypasses glibc, as Go's do; such a filter must allow those calls.

# SYSTEM CALLS

The library makes only these calls, some of them through glibc. systemd's
*SystemCallFilter=@system-service* and Docker's default profile allow them all, or refuse
them in a way that glibc expects.

```
bind brk capget clock_gettime clone clone3 close close_range execve execveat
exit exit_group faccessat faccessat2 fchmod fchownat fcntl flock fstat fstatfs
ftruncate futex getcwd getdents64 geteuid getpid getppid getrandom getresuid
getrusage getsockname gettid getuid ioctl kill linkat madvise membarrier mkdirat
mlock2 mlockall mmap mprotect mremap munlock munlockall munmap nanosleep
newfstatat openat pipe2 prctl pread64 prlimit64 process_vm_readv
process_vm_writev read readlinkat recvfrom recvmsg renameat2 rseq rt_sigaction
rt_sigpending rt_sigprocmask rt_sigreturn rt_sigtimedwait rt_tgsigqueueinfo
sched_yield sendmsg sendto set_robust_list setfsuid setgroups setregid setresgid
setresuid setreuid shmctl sigaltstack socket statx tgkill unlinkat unshare
utimensat wait4 write writev
```

A scan for lost blocks also calls *ptrace*(2), and with it *getsockopt*, *pidfd_getfd*, *pidfd_open*,
*pwrite64*, *sched_getaffinity*, *sched_setaffinity* and *waitid*. It does so in a process of its own,
which is all that a filter can then kill. A process with no seccomp filter at all calls *mincore*(2)
if it cannot open its own page map, and *open_tree*(2) before a chroot, so that no path leads out of
it from dmprof's folders.

# ENVIRONMENT

The library also works without *record*, and then takes its options from these variables. A setuid
program ignores them.

	LD_PRELOAD=libdmprof.so DMPROF_OUTPUT=run ./server

*DMPROF_OUTPUT*, *DMPROF_INTERVAL*, *DMPROF_SAMPLE*, *DMPROF_SIGNAL*
	The values of those options. Without a folder, nothing is written.

*DMPROF_THREAD_NAMES*, *DMPROF_LEAKS*, *DMPROF_PAUSED*, *DMPROF_NO_CHILDREN*, *DMPROF_NO_THREAD*, *DMPROF_NO_SCRIPT_FRAMES*
	1 for those options.

*DMPROF_V8_FLAGS*
	Flags for V8, which *--jit* sets.

*DMPROF_SEED*
	A number that makes sampling repeatable.

*HEAPPROFILE*, *HEAP_PROFILE_TIME_INTERVAL*
	Chromium's names for _DIR/NAME_ and for the interval.

*DMPROF_CHECK_STACKS*
	1 to compare every stack with libgcc's; see *dmprof-dump*(5).

*DMPROF_NO_PAGEMAP_SCAN*
	1 to read the page map as on kernels before 6.7.

# EXIT STATUS

*record* ends as its command did. Its own failures are 125, 126 and 127, as for *env*(1).

# SEE ALSO

*dmprof*(1), *dmprof-attach*(1), *dmprof-leaks*(1), *dmprof.h*(3), *dmprof-dump*(5),
*dmprof-ledger*(7)
