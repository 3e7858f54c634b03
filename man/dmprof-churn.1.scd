dmprof-churn(1)

# NAME

dmprof-churn - show the calls that allocate most often

# SYNOPSIS

*dmprof churn* [*--by* _DIM_[,_DIM_]] [*-p* _POLICY_] [*--top* _N_] [*--json*] _RUN_

# DESCRIPTION

Adds up every allocation of a run, whether or not its block is still live, and lists the rows
that made the most. Use it when a program spends its time in *malloc* and *free*. Any recording
will do, with no option. For a folder, it reads up to the last dump unless *--at* names another.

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

*MAIN CALLER*
	The function of your own code that made most of the row's calls, if that is not the row itself.

The same numbers are the values *allocations*, *allocated* and *temporary* of *summary*, *diff*,
*growth* and *export*.

# OPTIONS

*--by* _DIM_[,_DIM_]
	Group by these dimensions, and not by *caller*, or *function* in JSON. *caller-source* gives the line of your own
	code, in Python too.

*--top* _N_
	Show _N_ rows at each level, or all for 0. The default is 20, and all in JSON.

*--json*
	Print the keys of *summary --json* that describe the dump; the totals *allocations*,
	*allocated* and *temporary*; *recorded_seconds*; and *rows*. A row has *name*, those three
	numbers, *caller* if it has a main one, and *rows* if it is nested.

*--focus*, *--ignore*, *--hide*, *--where*,
*-p*, *--process*, *--at*, *--own*, *--keep*, *--sysroot* and *--debug-dir* are as in *dmprof*(1).

# LIMITS

In a sampled run every number is an unbiased estimate, and the count has a *~*. Samples go by bytes:
a row rests on about one for each sampling distance that it allocated, and is within about 10% with
100 of them. Record with a smaller *--sample* to see small blocks well.

A forked child's counts begin with its parent's, so it has no rate and its *recorded_seconds* is null.
*--process all* leaves out what each child inherited.

A run of dmprof's first release, or of another profiler, does not say what was temporary. *churn* then
leaves the column out, the JSON has null, and *--value temporary* is an error. A snapshot has no
allocations at all.

heaptrack calls a block temporary only if no other block, of any thread, is allocated or freed in
between. So it finds fewer in a program with several busy threads. *heaptrack_print* also takes any
block of the same stack and size for the newest one, and so can find far more than *heaptrack*
itself reports at the end of the same run.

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
