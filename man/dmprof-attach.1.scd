dmprof-attach(1)

# NAME

dmprof-attach - record a process that is already running

# SYNOPSIS

*dmprof attach* [*-o* _DIR_] [*--tree*] [*--sample* _BYTES_] [*--interval* _SECONDS_] [*--for* _SECONDS_] [*--force*] [*-q*] _PID_++
*dmprof ctl* _PID_ *detach*

# DESCRIPTION

Loads the library into a running process, and records it until Ctrl-C, *--for*,
*ctl detach* or the process's end. Then it detaches, saves the names of the run's
functions, and prints a short summary to stderr. It needs no debugger.

The run is like one of *dmprof record*, with the same allocators, and covers libraries that are loaded and
children that are forked later. *dmprof-runtimes*(7) says what it can tell of each language.

Blocks from before have no stacks. They are *heap-other* under glibc's malloc, and may be
*unknown* under another, whose earlier mappings cannot be told from the program's own. So read an attached run with *dmprof growth* or *dmprof diff*.

Detaching takes a last dump, puts the program's calls and signal actions back, ends
dmprof's thread and unmaps its tables. The run's ending is *stopped*. The library stays loaded, in
under 2 MiB of address space, and attaching again starts a new run.

# OPTIONS

*-o*, *--output* _DIR_
	Write the run here. The default is *dmprof-*_NAME_*.*_PID_.

*--tree*
	Attach to the process's descendants too, such as a service's workers. One that refuses, or that
	is started later by exec, gets a snapshot each second.

*--sample* _BYTES_, *--interval* _SECONDS_
	As in *dmprof-record*(1).

*--for* _SECONDS_
	Detach after this long.

*--force*
	Try a process whose seccomp filter is not known to allow dmprof's system calls. The
	filter may then kill it. If after 4 seconds the process is still in a call that a stop
	would cut short or prolong, stop it anyway.

*-q*, *--quiet*
	Print no summary. Names are then saved only for a process in a container.

# A PROCESS THAT HAS THE LIBRARY

A process that is being recorded already, by *record* or by another *attach*, is steered
and not traced. If it is paused, it is started, with any *--sample*, and is paused again
at the end. It keeps its own interval, and goes on writing to its own folder. With *-o*,
its run so far is copied there at the end.

# OTHER USERS AND CONTAINERS

As root on the host, give the id that the host knows the process by. The container needs only a _/proc_: the
library, libgcc_s and the folder are passed as descriptors, and no path leads from the folder to the host's other
files. The run's files are named with the id that the process has inside.

Another user's process writes to the subfolder *uid-*_N_, which readers include.

A container's names and lines are saved when *attach* ends. To read the run before then,
give the reader *--sysroot /proc/*_PID_*/root*.

# WHAT THE PROCESS GOES THROUGH

One thread is stopped with *ptrace*(2) at a _safe point_: outside the allocator, the loader and any signal handler, and
in libc only to wait. It starts a second thread, which loads the library and leaves no stack or arena behind. A
process's only thread waits up to 8 ms for that. The allocator's functions are then patched while the threads run
on, so they keep their addresses, and calls through any pointer are seen.

A system call that the thread was waiting in goes on with what is left of its timeout; to measure that, *attach* runs
on the thread's CPU for a moment. *attach* waits for the calls that a stop would prolong or cut short:

- those whose timeout cannot be shortened: a socket's, a terminal's, or one that does not pass through libc;
- those that may have done part of their work: a blocked *write*(2) or *send*(2), *MSG_WAITALL*, *recvmmsg*(2)
  without *MSG_WAITFORONE*, and an *io_uring_enter*(2) that both submits and waits.

If *attach* is killed, the process and its children detach by themselves in about a second, and no thread stays stopped.

In rare cases the stop does show, as under any debugger:

- If the stopped thread is sent a signal that the process ignores, such as SIGCHLD, another thread's
  *epoll_wait*(2) or the like fails with EINTR.
- If *attach* is killed just as it stops a thread, that thread's call may fail with EINTR, or a write or
  receive may return the count of only its last part.
- On aarch64, a call such as *sigtimedwait*(2) that begins just before the stop may fail with EINTR, and a
  write may return early.

Beside the calls that *dmprof-record*(1) lists, attaching makes these in the process:
*connect*, *ppoll*, *restart_syscall*, *sched_getaffinity*, *set_tid_address* and *unshare*. The Python
package's own attach also makes *socketpair* and *shutdown*.

# REFUSALS

The process is left as it was, and the status is 1.

[[ *Cause*
:[ *Remedy*
|  Another user's process, or Yama's *ptrace_scope* is 1 or 2
:  Run as root, or with CAP_SYS_PTRACE
|  *ptrace_scope* is 3
:  Restart it under *record*
|  It is stopped
:  *kill -CONT*
|  It is traced
:  Detach the debugger
|  It is static, or has musl, a glibc before 2.28, a sanitizer, another architecture or no _/proc_
:  *dmprof snapshot*
|  It has a glibc before 2.34, and has not loaded both libpthread and libdl
:  Restart it under *record*
|  It has a shadow stack
:  Restart it under *record*
|  No thread reaches a safe point in 4 seconds
:  Try again, or *dmprof snapshot*
|  Every thread stays for 4 seconds in a call that a stop would cut short or prolong
:  Try while it has work to do, or *--force*
|  A seccomp filter may kill it for one of dmprof's calls, or forbids one that is needed
:  *--force*, or *dmprof snapshot*
|  A seccomp filter cannot be read, because reading it needs CAP_SYS_ADMIN
:  Run as root on the host, or *--force*

systemd's *@system-service* allows every call. A process that cannot write to the folder
or start a thread is refused only once it has loaded the library.

# LIMITS

On aarch64, a thread is passed over while it runs on a coroutine's stack, or uses SME, a guarded
control stack, or SVE vectors of more than 512 bits.

A timeout ends late by the time that interrupts and a hypervisor took from the thread's CPU
while it waited. It begins again if the kernel has no _/proc/PID/sched_, if a cpuset keeps
*attach* off that CPU, or if it is a socket's and Linux is older than 5.6. A restartable
sequence is recognized from Linux 5.13 on.

The allocator cannot be patched if the process may not change its code, as under
*MemoryDenyWriteExecute*, or if one of its functions has a breakpoint or unfamiliar code. Then
only the calls through the PLT of files that are already loaded are seen, and the run says so.

The other functions that dmprof hooks, such as *mmap*(2) and *sigaction*(2), have another address
while it is attached, and calls through a pointer to one that was taken before are not seen.

Leave any uprobe on the allocator's functions until the detach, since removing it may overwrite the patch.

jemalloc gives dmprof's thread an arena. With *background_thread* on, as in Redis, the first *attach* may so add
two of jemalloc's threads for good.

A program that the process starts by exec is not recorded. Children that it forked before
need *--tree*; without it, *attach* warns if they hold more than their parent.

In a program with several threads, a child that is forked during the millisecond in which
the library is first loaded may be unable to load libraries itself.

# EXAMPLES

```
dmprof attach -o run --for 60 "$(pidof redis-server)"
dmprof growth run
```

A busy server in a container:

```
sudo dmprof attach -o run --sample 512K "$(docker inspect -f '{{.State.Pid}}' web)"
```

# SEE ALSO

*dmprof*(1), *dmprof-record*(1), *dmprof-growth*(1)
