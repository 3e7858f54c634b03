dmprof-heap(7)

# NAME

dmprof-heap - what is in a heap and what holds it, from a live process or a core file

# SYNOPSIS

*dmprof snapshot --heap* [*--max-pause* _SECONDS_] [*--contents*] [*-o* _DIR_] [_OPTION_...] _PID_

*dmprof snapshot --core* _FILE_ [*--sysroot* _DIR_] [*--contents*] [*-o* _DIR_]

# DESCRIPTION

These commands list the live blocks of a process that was never recorded, follow the pointers between them, and
print the path of a dump with that _heap graph_. Every block has a *holder*, and where known a *type* and a *path*; see
*dmprof-ledger*(7). Every reader takes such a dump, except *churn* and *export dhat*:

```
dmprof snapshot --heap -o now 1234
dmprof summary --by holder,type now
dmprof leaks now
```

A later snapshot of the same process into the same folder is the run's next dump, so *diff --at* says
which type and which path gained. The other options of *snapshot* are in *dmprof*(1).

A run has the names of types, fields and variables, and without *--contents* none of the program's values. Like any run, it has the
command line and the names of threads and files. See *dmprof-python*(7) for names that a program makes from data.

# OPTIONS

*--heap*
	Read the heap of _PID_. It needs the permission to trace the process.

*--max-pause* _SECONDS_
	Pause the process for no longer than this; by default 0.5.

*--contents*
	Keep short samples of the strings that have many copies; see *dmprof-types*(7).

*--core* _FILE_
	Read a core file of the kernel's or of *gcore*'s. *-o* is by default *dmprof-snapshot.*_FILE_.

*--sysroot* _DIR_
	Look for the core's binaries under _DIR_ first, as for a core from a container or from
	another machine. A binary is used only if it is the build that the process had loaded.

# A LIVE PROCESS

The process is paused while its memory is copied, for some tenths of a second for each GiB. Its system calls
do not show the pause, its RSS does not rise, and pages stay shared or in swap.

The process is read without a pause if the copy would take longer than *--max-pause*, if a debugger
has it, if a pause would disturb one of its system calls, or if there is no room for the copy. The
command and the dump then say so. Counts and sizes stay close, but pointers move meanwhile, so a block
that is not reached has the holder *[undetermined]*, and none is called lost. The same goes for a heap
that is damaged or partly in swap.

dmprof takes at most half of the memory that is free on the machine and in its own cgroup. The rest goes in an unnamed
temporary file, in the first of *$TMPDIR*, _/var/tmp_, _/tmp_ and the run's folder that is on a disk with room. So the
program's data may reach the disk, as in swap. If the tables fit nowhere, the command fails. Debug information that does
not fit is left unread, with a note.

# A CORE FILE

A core gives the same rows as its process, with three differences. It does not say what was resident,
so its default value is *virtual*, the blocks' sizes. All its threads have the process's name. It lacks
the pointers that a program has given to *epoll*(7), so a block that only those held counts as lost.

[[ *The core*
:[ *Gives*
|  lacks its binaries
:  its blocks and lost bytes, but holders such as *[data of server]*, and no types
|  is the kernel's, and is cut short
:  the blocks that it has, with none called lost. Python's oldest objects go first, and with them the names of holders. If *libpython* is a shared library, the types go too.
|  is *gcore*'s, and is cut short
:  an error, since the list of threads and files is at its end
|  is compressed
:  an error that says how to unpack it
|  is of another processor or page size
:  an error; read it on such a machine

# NATIVE PROGRAMS

The blocks are the chunks of glibc's malloc that are in use, and have the sizes that
*malloc_usable_size*(3) gives. That is a few bytes more than the program asked for, and up to a page more
for a large block. The blocks of jemalloc and other allocators can be listed only in a recording.

Any word that points into a block holds it, so a stale pointer can make a lost block seem held. The holders are those of
*dmprof-leaks*(1), preferred in this order: variables with known types, the global variable with the shortest path,
*[thread-local]*, and then stacks, other memory and *[epoll]*.

# RECORDED PROCESSES

If the process is being recorded with every block, or into _DIR_, *snapshot --heap* has it take a dump, and copies that
to _DIR_ with the graph. The blocks then have their sizes as requested, and their stacks:

```
dmprof summary --by type,caller-source now
```

With *--tree* or *--cgroup*, each process is read as one that is not recorded.

In a Python process, *dmprof ctl* _PID_ *scan* also adds the graph to the dump that it takes.

# SEE ALSO

*dmprof*(1), *dmprof-why*(1), *dmprof-leaks*(1), *dmprof-types*(7), *dmprof-ledger*(7), *dmprof-dump*(5), *core*(5)
