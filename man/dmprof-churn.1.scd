dmprof-churn(1)

# NAME

dmprof-churn - show the calls that allocate most often

# SYNOPSIS

*dmprof churn* [*--by* _DIM_[,_DIM_]] [*-p* _POLICY_] [*--top* _N_] [*--json*] _RUN_

# DESCRIPTION

Adds up every allocation of a run, whether or not its block is still live, and lists the rows
that made the most. Any recording will do. *--at* is by default *last*.

*ALLOCATIONS*
	Calls that returned a block: of *malloc* and its relatives, of *operator new*, of Python's
	allocator, and of *dmprof_pool_alloc*(). A *realloc* frees the old block and allocates a new
	one, even if the block stays where it is. Mappings do not count.

*PER SECOND*
	Those calls, over the time for which recording was on.

*ALLOCATED*, *MEAN SIZE*
	Their bytes as requested, in all and for each.

*TEMPORARY*
	The share of them that their own thread freed, or resized, before its next allocation. Such
	a block can often be a buffer on the stack or one that is kept and reused. A high share under
	*realloc* is a buffer that grows in small steps.

The same numbers are the values *allocations*, *allocated* and *temporary* of *summary*, *diff*,
*growth* and *export*.

# OPTIONS

*--by* _DIM_[,_DIM_]
	Group by these dimensions, and not by *caller*, or *function* in JSON.

*--top* _N_
	Show _N_ rows at each level, or all for 0. The default is 20, and all in JSON.

*--json*
	Print the keys of *summary --json* that describe the dump; the totals *allocations*,
	*allocated* and *temporary*; *recorded_seconds*; and *rows*. A row has *name*, those three
	numbers, *caller* if it has a main one, and *rows* if it is nested.

*dmprof*(1) has *-p*, and the options that choose a dump and its rows.

# LIMITS

In a sampled run every number is an unbiased estimate, and the count has a *~*. Samples go by bytes:
a row rests on about one for each sampling distance that it allocated, and is within about 10% with
100 of them. Record with a smaller *--sample* to see small blocks well.

A forked child's counts begin with its parent's, so it has no rate and its *recorded_seconds* is null.
*--process all* leaves out what each child inherited.

A run of dmprof's first release, or of another profiler, does not say what was temporary. *churn* then
leaves the column out, the JSON has null, and *--value temporary* is an error. A snapshot has no
allocations at all.

heaptrack finds fewer temporary blocks in a program with busy threads, since any thread's call in between rules one out.
*heaptrack_print* can find far more, since it tells blocks apart only by stack and size.

A block is known by its address and stack. If another thread frees it, gets the same address from
the same stack, and hands that back to be freed, it counts as temporary.

# EXAMPLES

```
dmprof churn --by caller-source run
dmprof export svg --value temporary -o temporary.svg run
dmprof diff --value allocations --by function old new
```

# SEE ALSO

*dmprof*(1), *dmprof-dump*(5)
