dmprof-leaks(1)

# NAME

dmprof-leaks - tell lost blocks from held ones, and name what holds them

# SYNOPSIS

*dmprof record --leaks* [_OPTION_...] *--* _COMMAND_...++
*dmprof ctl* _PID_ *scan*++
*dmprof leaks* [*--by* _DIM_[,_DIM_]] [*-p* _POLICY_] [*--top* _N_] [*--json*] _RUN_

# DESCRIPTION

A scan follows every word that could be a pointer, from the program's roots through its heap
blocks. A block that it does not reach is *lost*. Any other has a *holder*: the root from which
the shortest path leads to it.

*record --leaks* scans each process with its last dump, when it exits, calls *exec* or dies of a signal. At an exit that
is after its destructors have run, so to see what a container holds, use *ctl* _PID_ *scan*
while it runs. That works in any recording of every block, and prints the dump's path.

*leaks* reads the last scanned dump by default. It prints what is lost, the three stacks that lost the most,
what holds the rest, other processes that lost blocks, and what it could not judge. The holders are those of an earlier
scan if the exit freed over half of that scan's memory, or if that scan has Python's holders for about as much. Sizes are bytes as requested. A lost
list, tree or cycle counts whole under the stack of its leading block, which is the one that no
other lost block refers to or, in a cycle, the one at the lowest address. The status is 0 even if
something is lost; to fail on that, see BUDGETS.

# OPTIONS

*--by* _DIM_[,_DIM_]
	Group the lost structures by these dimensions of their leading blocks. The default is
	*caller*, and *function* in JSON.

*--top* _N_
	Show _N_ rows of each table, or all for 0.

*--process all*
	Add up the last scan of each process. What a process held or lost before it forked counts
	again in each child.

*--json*
	Print *lost* and *blocks*; *rows*, with *name*, *lost*, *blocks* and any *caller*; *held*;
	*holders*, with *name*, *held* and *blocks*; *unseen*, the resident bytes that were not judged;
	*dumps*; *warnings*; and *findings*, as in *dmprof*(1).

The other options are those of *summary* in *dmprof*(1).

# HOLDERS

*holder* is a dimension of *summary*, *diff* and *growth*, a label in *export pprof*, and a key in
policies. With *--by holder*, only scanned dumps count: the default is the last, and *growth* needs
several scans. Under *[lost]*, each block has its own stack and not its leading block's.

[[ _NAME_
:[ a global or static variable, as in *cache*, *shop::sessions* or *lookup::table*
|  *[data of* _MODULE_*]*
:  a variable that has no symbol
|  *[stack of* _THREAD_*]*
:  a thread's frames or registers
|  *[thread-local]*
:  a thread's variables, keys, argument or result
|  _FUNCTION_
:  a mapping that this function made
|  *[anonymous]*
:  a mapping whose maker is not known
|  *[epoll]*
:  the data that the program gave to *epoll_ctl*(2)
|  *[unrecorded]*
:  a block that dmprof could not record
|  *[allocator]*
:  the allocator, which made the block for itself
|  *[before-fork]*
:  nothing in this child, but the block is from before the fork, and another of the parent's threads may have held it
|  *[interpreter]*
:  nothing at exit, but Ruby allocated the block, and unmaps its objects without freeing their blocks
|  *[lost]*
:  nothing

Of equally short paths, a variable's is taken first and a stack's last. A thread that is working in
a container is nearer to some of its blocks, and holds those for that moment. A stack's resident
bytes and slack are divided among its holders by their bytes as requested. In a program that is
running, a few blocks may be freed between the dump and its scan, and have no holder.

A block of a pool (see *dmprof.h*(3)) has the holder of the heap block that it was carved from,
and is lost only with it. The Python objects that the collector tracks are never lost in a scan, but a heap
graph judges them; see *dmprof-python*(7).

# BUDGETS

*check* holds a budget such as *{"lost": "64K"}* against the last scan, whichever dump the other limits are of. Unless a process
is named, it must hold for each process; with *"process": "all"*, for their sum. In JSON its row has
*"budget": "lost"*, and *process* if another one lost the most. A run with no scan is an error. Unless you
give *--allow-incomplete*, so is a last scan that was refused, a process that has none (other than a small
one that was not asked about and took its last dump), and more unjudged memory than the budget has room for. A policy
with a *holder* key needs a scanned dump too.

# WHAT A SCAN CANNOT JUDGE

A scan judges the blocks that were recorded. *leaks* says "nothing is lost" only if none of these is there:

- A language runtime's heap, or that of a built-in allocator that could not be hooked; see
  *dmprof-runtimes*(7) and *dmprof-allocators*(7). If the program unmapped it before the scan, its size at the
  peak counts.
- 2 MiB or more of Python's objects.
- 2 MiB or more of *unknown*, or of one function's anonymous mappings. A budget leaves out up to three
  mappings that were filled at once, since those look like buffers and not like an allocator's.

# WHAT A SCAN SEES

The roots are each thread's registers and its stack above the stack pointer, and all other memory
that is neither the allocator's nor dmprof's. Freed blocks are not read. A pointer may point into
the middle of a block, and may have a tag in its top 16 bits.

A number that looks like a pointer, or a pointer that the program no longer uses, keeps a lost
block reachable. So *--leaks* clears such words from the first 64 KiB of each new block from
*malloc* or *new*. Pass *--leaks* for this reason even if you only use *ctl scan*. A program that
reads memory that it never wrote may then read other values.

A block is wrongly reported lost if its only pointer is encoded or unaligned, is held by the kernel
or another process, or lies in a frame below a coroutine's stack that is itself a local array. A
shared mapping is read as it was at the pause up to 64 MiB, and otherwise while the program runs.

# WHAT THE PROGRAM SEES

The threads are stopped with *ptrace*(2) for as long as a fork takes, and the search runs in that copy.

The program gets no signal, no fork handler runs, and *wait*(2) shows neither process unless it is
given *\_\_WALL*. System calls do not show the pause, within the limits in *dmprof-attach*(1). Under Yama, a tracer that the program has named with *PR_SET_PTRACER*
is forgotten.

While the search runs, no other dump is taken, and *exit*, *exec* and a change of user wait for it.
It needs about 24 bytes for each block, and each page that the program writes meanwhile is copied.
It gives up before it would fill the cgroup's limit, and is the OOM killer's first choice.

# REFUSALS

A scan that could not be trusted, or not be made, is refused, and the program and its recording go
on. *ctl*, *summary* and *leaks* give the reason:

- The recording is sampled, or was ever paused.
- There is not enough memory, or no room for two more processes.
- The threads cannot be paused: a debugger traces them, the process has changed its user and is
  not dumpable, or a seccomp filter forbids *ptrace*, as systemd's *@system-service* does. A
  process that has one thread left when it ends needs no pause.
- For two seconds, a thread does not stop, stays inside *realloc*, or stays in a call that a pause
  would cut short or prolong, such as a blocked *write*(2).
- Five copies in a row wait for a lock of the allocator that a paused thread held. Each new copy
  costs another pause.
- More than 64 MiB is marked *MADV_DONTFORK* or *MADV_WIPEONFORK*.

# SEE ALSO

*dmprof*(1), *dmprof-check*(1), *dmprof-dump*(5), *dmprof-policy*(5)
