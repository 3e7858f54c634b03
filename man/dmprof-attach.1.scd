dmprof-attach(1)

# NAME

dmprof-attach - record a process that is already running

# SYNOPSIS

*dmprof attach* [_OPTION_...] _PID_

# DESCRIPTION

Loads the library into a running process, and records it as *dmprof-record*(1) does until Ctrl-C,
*--for*, *dmprof ctl* _PID_ *detach* or the process's end. It then saves the stacks' names, and
prints a summary to stderr. Children that the process forks later are recorded too, but not programs
that it starts by exec.

Earlier blocks have no stacks: they are *heap-other* under glibc's malloc, and may be *unknown*
under another. So read the run with *growth* or *diff*.

Detaching takes a last dump, restores the program's calls and signal actions, and ends dmprof's
thread. The run's ending is *stopped*. The library stays loaded, in under 2 MiB of address space,
and attaching again starts a new run. If *attach* is killed, the process and its children detach by
themselves in about a second, and no thread stays stopped.

A process that is already being recorded is only sent requests, as by *ctl*, and is not traced. It
keeps its interval and folder; with *-o*, its run is copied there at the end. If its recording is
paused, *attach* starts it, with any *--sample*, and pauses it again at the end.

For a container, run as the host's root and give the host's pid. The container needs only _/proc_,
and gets no path to the host's other files. The run's files have the pid that the process has
inside. Names are saved when *attach* ends; to read the run earlier, use *--sysroot
/proc/*_PID_*/root*.

# OPTIONS

*-o*, *--output* _DIR_
	The folder, by default *dmprof-*_NAME.PID_. Another user's process writes to its subfolder
	*uid-*_N_.

*--tree*
	Attach to existing descendants too, such as a service's workers. One that refuses, or is
	started later by exec, gets a snapshot each second.

*--sample* _BYTES_, *--interval* _SECONDS_
	As for *record*.

*--for* _SECONDS_
	Detach after this long.

*--force*
	Attach even if a seccomp filter may kill the process, or if after 4 seconds it is still in a
	call that a stop would disturb.

*-q*, *--quiet*
	Print no summary, and save names only for a process in a container.

# WHAT THE PROCESS GOES THROUGH

One thread is stopped with *ptrace*(2) at a _safe point_, outside the allocator, the loader and
signal handlers. It starts a second thread, which loads the library. A process's only thread waits
up to 8 ms for that. The allocator's functions are then patched while the threads run, so calls
through any pointer are seen.

A system call that the thread was waiting in resumes with the rest of its timeout. *attach* waits
for the end of calls that a stop would prolong or cut short:

- those with a socket's or terminal's timeout, or one that bypasses libc;
- those that may be partly done: a blocked *write* or *send*, *MSG_WAITALL*, *recvmmsg* without
  *MSG_WAITFORONE*, and an *io_uring_enter* that both submits and waits.

In rare cases the stop does show, as under any debugger:

- If the stopped thread gets a signal that the process ignores, such as SIGCHLD, another thread's
  *epoll_wait*(2) or the like fails with EINTR.
- If *attach* is killed just as it stops a thread, that thread's call may fail with EINTR, or a
  write or receive may count only its last part.
- On aarch64, a call that began just before the stop may fail with EINTR, and a write may return
  early.

A resumed timeout ends late, by as much time as interrupts and a hypervisor took from the thread's
CPU during the wait. The timeout starts again if there is no _/proc/PID/sched_, if a cpuset keeps
*attach* off that CPU, or for a socket before Linux 5.6. Restartable sequences are recognized from
Linux 5.13 on.

Besides the system calls in *dmprof-record*(1), attaching makes *connect*, *ppoll*,
*restart_syscall*, *sched_getaffinity* and *set_tid_address*. The Python package adds *socketpair*
and *shutdown*.

# REFUSALS

*attach* leaves the process as it was, and exits with status 1 and a message that says what to do,
if:

- it may not trace the process. Another user's process, or Yama's *ptrace_scope* 1 or 2, needs root
  or CAP_SYS_PTRACE; scope 3 forbids it;
- the process is stopped or traced, or has a shadow stack;
- the process is static, or has musl, a sanitizer, another architecture or no _/proc_;
- its glibc is before 2.28, or before 2.34 without libpthread and libdl loaded;
- for 4 seconds, no thread is at a safe point and outside the calls above; try again while it has
  work to do. On aarch64, a thread does not qualify while it uses a coroutine's stack, SME, a
  guarded control stack, or SVE vectors over 512 bits;
- a seccomp filter forbids dmprof's calls, or cannot be read without CAP_SYS_ADMIN. systemd's
  *@system-service* allows them.

A process that cannot write to the folder or start a thread is refused only after loading the
library.

# LIMITS

The allocator cannot be patched under *MemoryDenyWriteExecute*, or if it has a breakpoint or
unfamiliar code. Then only PLT calls from files already loaded are seen, and the run says so. Leave
any uprobe on the allocator until the detach, since removing it may overwrite the patch.

Other hooked functions, such as *mmap*(2), have another address while dmprof is attached, so calls
through pointers taken earlier are missed.

With jemalloc's *background_thread*, as in Redis, attaching may add two of its threads for good.

A child that another thread forks during the millisecond in which the library is first loaded may be
unable to load libraries.

# EXAMPLES

```
dmprof attach -o run --for 60 "$(pidof redis-server)"
sudo dmprof attach --sample 512K "$(docker inspect -f '{{.State.Pid}}' web)"
```
