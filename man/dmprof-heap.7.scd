dmprof-heap(7)

# NAME

dmprof-heap - what is in a heap and what holds it

# SYNOPSIS

*dmprof snapshot --heap* [_OPTION_...] _PID_++
*dmprof snapshot --core* _FILE_ [_OPTION_...]

# DESCRIPTION

These commands need no recording. They list the live blocks, follow the pointers between them, and
write a dump with that _heap graph_. Every block has a *holder*, and where known a *type* and a
*path*; see *dmprof-types*(7) and *dmprof-python*(7). Every command reads such a dump, though
*churn* and *export dhat* need a recording:

```
dmprof snapshot --heap -o run 1234
dmprof summary --by path,type run
```

After a second snapshot into that folder, *dmprof diff --by path --at first,last run run* shows what
gained.

Without a recording, the blocks are those of Python and of glibc's malloc, with the sizes of
*malloc_usable_size*(3), which are a little more than was asked for. If every block of the process
is being recorded, any allocator's blocks are listed, with their stacks and requested sizes. During
*attach*, the blocks made since have their stacks if *-o* names the recording's folder. There are no
stacks from a sampled recording, or with *--tree* or *--cgroup*.

Native holders are those of *dmprof-leaks*(1), preferred in this order: variables with known types,
the nearest global variable, *[thread-local]*, and the rest. A stale pointer can make a lost block
seem held.

# OPTIONS

*--heap*
	Read the heap of _PID_, which needs permission to trace it.

*--core* _FILE_
	Read a core file of the kernel's or *gcore*'s. *-o* is by default *dmprof-snapshot.*_FILE_.

*--max-pause* _SECONDS_
	Pause the process for no longer than this, by default 0.5.

*--contents*
	Keep the first 40 characters of the three most copied strings at each path. Without it, a
	run has names and command lines, but none of the program's values.

*--sysroot* _DIR_
	Look for a core's binaries under _DIR_ first. Only the build that was loaded is used.

*dmprof*(1) has the other options of *snapshot*.

# A LIVE PROCESS

The process is paused while its memory is copied, for some tenths of a second for each GiB. Its
system calls, RSS and shared or swapped pages are unaffected.

The process is read without a pause if the copy would take longer than *--max-pause* or has no room,
if a debugger has it, or if a pause would disturb a system call. The dump says so. Sizes stay close,
but pointers move meanwhile, so a block that is not reached has the holder *[undetermined]*, and
none is called lost. The same goes for a heap that is damaged or partly in swap.

dmprof takes at most half of the memory that is free on the machine and in its cgroup. The rest goes
into an unnamed file in *$TMPDIR*, _/var/tmp_, _/tmp_ or the run's folder, whichever is first on a
disk with room, so the program's data may reach the disk. With too little room, it skips debug
information or fails.

# A CORE FILE

A core gives the same rows as its process, but it does not say what was resident, so the default
value is *virtual*. All its threads have the process's name. A block that only *epoll*(7) held
counts as lost.

Without its binaries, a core gives no types or variable names. If a core that the kernel wrote is
cut short, nothing is called lost, and Python's holders and types may be missing. A cut core of
*gcore*'s, a compressed one, or one of another processor or page size is an error.
