dmprof-record(1)

# NAME

dmprof-record - run a program, and write dumps of its memory

# SYNOPSIS

*dmprof record* [_OPTION_...] *--* _COMMAND_...

# DESCRIPTION

Runs _COMMAND_ with libdmprof.so preloaded, and writes dumps of it and its children. The program
keeps its own allocator, input, output, signals and exit status. When it ends, dmprof prints a
summary to stderr and saves the stacks' names and lines, so that the program can be rebuilt.

On trouble, such as a failed write, recording stops or degrades with one message, and later reports
repeat that message. The program runs on, and earlier dumps stay readable. If stderr is a file or a
socket, the message waits for the program's next *free*().

# OPTIONS

*-o*, *--output* _DIR_
	The folder, by default *dmprof-*_COMMAND.PID_. Earlier runs in it are kept. Only their owner
	can read the files, which hold addresses and command lines. A process that becomes a user
	who cannot write there goes on in the subfolder *uid-*_N_.

*--interval* _SECONDS_
	Take timed dumps at this fixed step, or none for 0.

*--sample* _BYTES_
	Record one block for about every _BYTES_ allocated, so that a larger block is likelier to be
	recorded; 512K suits a server. Mappings are always recorded. 0 and 1 mean every block, and 1
	also lifts the bound on dmprof's own memory.

*--signal* _NAME_
	Also dump on this signal, such as *USR2* or *RTMIN+1*.

*--thread-names*
	Record the thread's name, as the outermost frame and the *thread* dimension.

*--leaks*
	Scan for lost blocks at the end. It does not go with *--sample* or *--paused*; see
	*dmprof-leaks*(1).

*--paused*
	Record no blocks and take no timed dumps until *ctl* or the program says start.

*--no-children*
	Record only the command's own process.

*--no-thread*
	Add no thread, for a program that insists on having only its own. Dumps then come only at
	the peak, as allocations grow, at the end, and when the program asks. *--interval*,
	*--signal* and *ctl* do not work, and recording stops at a chroot, or at a change to a user
	who cannot reach the folder.

*--max-disk* _BYTES_
	Keep the folder's recordings within this size, by thinning old dumps and removing ended
	processes; other files are neither counted nor removed. A separate process checks twice a
	second. It never removes the first process, the one with the highest peak, or the last one
	killed. Each remaining process keeps its stacks and its first, peak and last dumps; dmprof
	warns if those exceed the size. Removed files take space until current readers end.

*--jit*
	Have node and Java name their functions, and move _/tmp/perf-PID.map_ into the run; see
	*dmprof-runtimes*(7).

*--no-script-frames*
	Record Python and Ruby as native code, without their lines or Python's objects.

*-q*, *--quiet*
	Print no summary and save no names, so that reading the run needs the binaries.

# SIGNALS AND THE PID

The command normally runs as dmprof's child, but it takes over dmprof's pid if *-q* is given without
*--jit*, or if LISTEN_PID, WATCHDOG_PID, SYSTEMD_EXEC_PID or NOTIFY_SOCKET shows a service manager.
Any summary then comes from a separate process.

As pid 1 or a subreaper, dmprof stays the parent whenever it has work left, such as a summary or
*--max-disk*, and sets those pid variables to the command's pid. As the parent, it passes signals on
within 250 ms, except those sent to the whole process group or cgroup, which a child named
*signal-witness* detects. So signal either dmprof or the command by pid, not both, and never select
processes by dmprof's executable.

# WHEN DUMPS ARE TAKEN

A dump is taken:

- when memory is about to fall from a new high, so that the peak dump has at least 90% of the true
  peak (but see LIMITS);
- when RSS has grown by 16 MiB or a sixteenth, and more often near a cgroup's limit, so that little
  is lost to SIGKILL;
- at exit, after every destructor, and at exec. At *\_exit*(2), and at Go's and Ruby's exit, the
  other threads are stopped first;
- before a signal's default action ends the process. The status stays the same, but a core dump
  shows dmprof's handler on the other threads' stacks;
- as time passes. The interval starts at 0.1 s and lengthens, so that these dumps take about a
  twentieth of a core, or a hundredth when sampling, and write about 512 KiB a second. Two seconds
  give at least five dumps, and a week some 280. A service's processes dump together.

A forked child that has allocated under 1 MiB may take no dump at exec or exit, since that would
repeat its parent's. Dumps are skipped rather than fill the last tenth of a disk, or its last 256
MiB if that is less.

# DMPROF'S OWN MEMORY

In each process, dmprof uses under 16 MiB plus a quarter of the program's highest RSS, though
thousands of busy threads can exceed that. Near this bound it gives up detail in the following
order, and reports say from what time:

. New stacks keep only their innermost frames, and the innermost one of your own code. *[cut]* marks
  the gap. New stacks are whole again once the program has grown enough.
. Blocks, including earlier ones, are sampled as with *--sample 512K*, unless you gave *--leaks*.
. New stacks become *[cut]* alone.

It also takes the first two steps, even with *--leaks*, when its memory brings a cgroup near its
limit.

# UNDER A RESOURCE LIMIT

A dump neither swaps pages in nor unshares them. Where dmprof and the program compete, dmprof gives
way:

*ulimit -v*, *ulimit -d*
	If malloc, mmap or *pthread_create*() fails for want of the memory that dmprof holds, dmprof
	takes a last dump if it can, stops recording, releases all but about 2 MiB, and retries the
	call. Stack growth and *dlopen*() get no such help.

*mlockall*(2)
	dmprof's memory is neither locked nor counted, except for libgcc_s (about 130 KiB).

*ulimit -u*, *pids.max*
	A process runs as with *--no-thread* once a tenth of the limit is used, or half of a limit
	of 1024 or more.

# LIMITS

## Programs

*record* refuses, with status 126, a program that is static, setuid, or built for musl, another
architecture, ASan or TSan; use *dmprof snapshot*. A child of such a kind runs unrecorded, and so do
its own children; only a static program's children are recorded.

A child is followed only if it keeps LD_PRELOAD and the variables under ENVIRONMENT. One that cannot
reach the library or the folder, as after a chroot, or is limited to under 8 MiB of address space or
4 MiB of data, runs unrecorded and is listed as *stopped*.

## Stacks

The following memory counts in the total, but has no stacks:

- a built-in allocator's heap, if it cannot be hooked; see *dmprof-allocators*(7);
- blocks of *\_\_libc\_malloc*(), which count as free memory, and under another allocator those of a
  library opened with RTLD_DEEPBIND;
- mappings made by raw system calls, which are *unknown*.

A stack is cut at 512 frames and marked *[cut]*, or at fewer if the program keeps making new ones
that deep. Code with no unwind data, in its file or from *\_\_register\_frame*(), is followed by its
frame pointer, or ends the stack.

## Dumps

The peak is watched at *free*, *munmap*, *madvise* and the like, so it can miss a file that is
truncated, or the moment when *realloc* holds two copies. With *--sample 512K*, a peak of under 50
MiB that is not the first may be caught with less than 90% of its heap.

A thread that is about to free memory waits for the peak dump, for at most 170 ms plus 1 ms for each
thread, or 6 ms when sampling. If the thread then frees much memory that the dump has not yet read,
the dump says that blocks are missing, or is dropped for a better one. With *--no-thread*, the
thread takes the whole dump itself.

A fatal signal leaves no dump if a thread other than the main one overflows its stack, a handler
returns to *abort*(3), or a raw system call set the action. For the last dump, a signal stops the other
threads, so one whose stack has no room for any signal turns the end into SIGSEGV.

## What the program can notice

- dmprof's thread takes none of the program's signals. It uses up an id, keeps the folder's file
  system busy, and shows in _/proc_, though not in a listing of _/proc/self/task_.
- The thread restarts around calls such as *unshare*(2), *chroot*(2) and *setuid*(2), and when
  Python 3.12 or later forks. Except after *attach*, the thread keeps root's access to files while
  the process can become root again.
- The program's table of file descriptors has one of dmprof's only during such calls; during a dump
  in a process without dmprof's thread, when another thread's *dup2*(2) waits; and during a fork or
  exec if no path leads to the folder. Under a seccomp filter before Linux 5.9, the table always has
  four, with high numbers.
- A *fork*() in a signal handler that interrupted malloc or *fork*() runs no *pthread_atfork*(3)
  handlers.

# SYSTEM CALLS

The library makes these calls, some through glibc. systemd's *SystemCallFilter=@system-service* and
Docker's default profile allow them, or refuse them in a way that glibc expects.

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

If the program installs a seccomp filter that forbids one, recording ends with a dump, and its later
children run unrecorded. dmprof does not see a filter that is inherited, or installed without glibc
as in Go, so such a filter must allow them all.

A scan also calls *ptrace*, *getsockopt*, *pidfd_getfd*, *pidfd_open*, *pwrite64*,
*sched_getaffinity*, *sched_setaffinity* and *waitid*, in a separate process, which is all that a
filter can then kill. *mincore* and *open_tree* are called only where there is no filter.

# ENVIRONMENT

Except in a setuid program, the library also works without *record*, and takes its options from
these variables:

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
	Chromium's names for _DIR/NAME_ and the interval.

*DMPROF_CHECK_STACKS*
	1 to compare every stack with libgcc's.

*DMPROF_NO_PAGEMAP_SCAN*
	1 to read the page map as before Linux 6.7.

# EXIT STATUS

*record* ends as its command did. Its own failures are 125, 126 and 127, as for *env*(1), and 2 for
a bad command line.

# SEE ALSO

*dmprof*(1), *dmprof-python*(7)
