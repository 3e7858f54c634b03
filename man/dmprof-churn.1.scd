dmprof-churn(1)

# NAME

dmprof-churn - show the calls that allocate most often

# SYNOPSIS

*dmprof churn* [_OPTION_...] _RUN_

# DESCRIPTION

Adds up every allocation of a recording, live or not, by default up to its last dump. *dmprof*(1)
has the options.

*ALLOCATIONS*, *PER SECOND*
	Calls of malloc and its relatives, *operator new*, Python's allocator or
	*dmprof_pool_alloc*() that returned a block, and their rate while recording was on. A
	*realloc* always counts, and a mapping never does.

*ALLOCATED*, *MEAN SIZE*
	Their bytes as requested.

*TEMPORARY*
	The share of blocks that the allocating thread freed or resized before its next allocation.
	A reused buffer can often replace such blocks. A high share under *realloc* is a buffer that
	grows in small steps.

JSON has the keys of *summary* that describe the dump; *allocations*, *allocated* and *temporary*;
*recorded_seconds*; and *rows* of *name*, those three numbers, and any *caller* and nested *rows*.

# LIMITS

In a sampled run the numbers are unbiased estimates, marked *~*. A row is within about 10% once it
has allocated 100 times the *--sample* size.

A forked child's counts begin with its parent's, so it has no rate, and *recorded_seconds* is null.
*--process all* leaves out what children inherited.

*temporary* is null for runs of dmprof's first release and of other profilers, and *churn* refuses a
snapshot of an unrecorded process.

A block is known by its address and stack. So it wrongly counts as temporary if another thread frees
it, gets the same address from the same stack, and hands that back to be freed.

heaptrack finds fewer temporary blocks with busy threads, since any thread's call in between rules
one out. *heaptrack_print* can find far more, since it tells blocks apart only by stack and size.

# EXAMPLES

```
dmprof churn --by caller-source run
dmprof diff --value allocations old new
```
