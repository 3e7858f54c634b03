dmprof-leaks(1)

# NAME

dmprof-leaks - tell lost blocks from held ones, and name what holds them

# SYNOPSIS

*dmprof record --leaks* [_OPTION_...] *--* _COMMAND_...++
*dmprof ctl* _PID_ *scan*++
*dmprof leaks* [_OPTION_...] _RUN_

# DESCRIPTION

A scan follows every possible pointer from the _roots_: registers, stacks, and all other memory that
is neither the allocator's nor dmprof's. A block that it does not reach is *lost*. Any other has a
*holder*, the root with the shortest path to it.

*record --leaks* scans each process when it exits, calls *exec* or dies of a signal. At an exit,
that is after its destructors. To see what a container holds, use *ctl scan* while the program runs.
Pass *--leaks* even then: it clears stale pointers from the first 64 KiB of each new block, which
could otherwise hide lost blocks. A program that reads uninitialized memory may then see other
values.

*leaks* prints what the last scan found lost and held, in bytes as requested. It takes the holders
from an earlier scan if the exit freed most of the memory, or if that scan names Python's variables.
A lost list, tree or cycle counts whole under the stack of its _leading block_, to which no other
lost block refers (in a cycle, the lowest address). The status is 0 even if blocks are lost;
*dmprof-check*(1) can fail on that.

# OPTIONS

*--by* _DIM_[,_DIM_]
	Group the lost structures by these dimensions of their leading blocks.

*--process all*
	Add up each process's last scan. Blocks from before a fork count again in each child.

*--json*
	Print *lost* and *blocks*; *rows* of *name*, *lost*, *blocks* and any *caller*; *held*;
	*holders* of *name*, *held* and *blocks*; *unseen*, the resident bytes not judged; *dumps*;
	*warnings*; and *findings*.

*dmprof*(1) has the shared options.

# HOLDERS

Other commands take *--by holder*, and then read only scanned dumps, so *growth* needs several
scans. In their output each lost block has its own stack, and not its leading block's.

[[ _NAME_
:[ a global or static variable
|  *[data of* _MODULE_*]*
:  a variable with no symbol
|  *[stack of* _THREAD_*]*
:  a thread's frames or registers
|  *[thread-local]*
:  a thread's variables, keys, argument or result
|  _FUNCTION_
:  a mapping that this function made
|  *[anonymous]*
:  a mapping of unknown origin
|  *[epoll]*
:  data given to *epoll_ctl*(2)
|  *[unrecorded]*
:  a block that dmprof could not record
|  *[allocator]*
:  the allocator itself
|  *[before-fork]*
:  nothing in this child, but another of the parent's threads may have held it
|  *[interpreter]*
:  Ruby, which does not free its blocks at exit
|  *[lost]*
:  nothing

Of equally short paths, a variable's is taken first, but a thread that is working on a data
structure can appear as the holder of some of its blocks. Blocks freed between the dump and its scan
have no holder. A pool's block has the holder of the block that it was carved from.

# WHAT A SCAN CANNOT JUDGE

A scan judges only recorded blocks. *leaks* says "nothing is lost" only if none of these is there:

- A language runtime's heap, or that of an allocator that was not hooked, even if the program has
  unmapped it by then.
- 2 MiB or more of Python's objects. Only a heap graph judges those that the collector tracks; see
  *dmprof-python*(7).
- 2 MiB or more of *unknown*, or of one function's anonymous mappings. For a *lost* budget, *check*
  ignores up to three mappings that were filled at once, as buffers are.

A pointer may point inside a block, or have a tag in its top 16 bits. A stale pointer, or a number
that looks like one, hides a lost block. A block is wrongly called lost if its only pointer is
encoded, unaligned, held by the kernel or another process, or in a stack frame that lies below a
local array which serves as a coroutine's stack. Shared mappings past 64 MiB are read while the
program runs.

# WHAT THE PROGRAM SEES

The threads are stopped with *ptrace*(2) for as long as a fork takes, within the limits in
*dmprof-attach*(1), and the search runs in the copy. The program sees no signal, fork handler or
child, except by *wait* with *\_\_WALL*. Under Yama, a tracer that it named with *PR_SET_PTRACER* is
forgotten.

Dumps, *exit*, *exec* and changes of user wait for the search. The search needs about 24 bytes a
block, plus each page that the program writes meanwhile. It gives up before a cgroup's limit, and is
the OOM killer's first choice.

# REFUSALS

A scan is refused with its reason, and recording goes on, if:

- the recording is sampled, was ever paused, or began by *attach*;
- there is no room for its memory or for two more processes;
- the process is traced, or is not dumpable after a change of user, or a seccomp filter such as
  systemd's *@system-service* forbids *ptrace*. A process that ends with one thread needs no
  *ptrace*;
- for two seconds, a thread does not stop, stays inside *realloc*, or stays in a call that a pause
  would disturb, such as a blocked *write*(2);
- in five tries, each with its own pause, a paused thread holds a lock of the allocator;
- too many blocks were allocated in signal handlers that interrupted dmprof;
- a built-in allocator that may be inlined has never been seen to free;
- over 64 MiB is *MADV_DONTFORK* or *MADV_WIPEONFORK*.
