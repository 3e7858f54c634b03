dmprof-check(1)

# NAME

dmprof-check - hold a run's memory to a budget

# SYNOPSIS

*dmprof check* [*-p* _POLICY_] [*--base* _RUN_] [*--allow-incomplete*] [*--json*|*--markdown*] _BUDGET.json RUN_

# DESCRIPTION

Prints each budget with its use, and for a broken one the functions that hold or gained
the most. The status is 3 if a budget is broken, and 1 if the run or the budget file is unfit,
or if a budget cannot be judged.

# THE BUDGET FILE

```
{"at": "peak",
 "limits": {"total": "200M", "sqlite": "64M"},
 "increase": {"total": "5%", "sqlite": "1M"}}
```

*limits*
	The most that each name may hold.

*increase*
	The most that each name may gain over the run of *--base*, as a size or a percentage.

*spans*
	The most heap that any one span or task may hold above its start, as in *{"export": "10M"}*; see
	*dmprof.h*(3). That is what its own thread allocated less what it freed, with nested spans. A name
	counts at any depth, and may be a path such as _request/parse_. Every process is judged, unless
	one is named. A name of which no span has ended is an error.

*lost*
	The most bytes that may be lost; see *dmprof-leaks*(1).

*at*
	The dump to judge, as for *--at*, which overrides it. The default is the peak, and another
	dump's total can be higher than that; see THE PEAK in *dmprof-ledger*(7).

*process*
	The process to judge, as for *--process*, which overrides it. With *all*, the budget is of
	proportional bytes. Otherwise *check* says when it judged one process of several, and JSON
	counts the rest in *unchecked_processes*.

A name is a component of the policy of *-p*, or *total*, which leaves out the profiler. A name
that the policy cannot give is an error, never a pass. Where a rule makes names from a pattern's
groups, as the last rule of l1 does, the name must occur in one of the runs.

# INCOMPLETE RUNS

If the process took no last dump, as when it was killed, a limit on *total* is also held against its highest RSS; in JSON,
the row then has *highest_rss* if that was the larger. A run or base is refused, with status 1, if:

- the process's recording stopped other than by a detach, or another's stopped before any dump;
- a program was run and not recorded;
- a _uid-N_ subfolder or a *.status* file cannot be read.

A program is not recorded if it is static, setuid or built for musl, or if its environment lacks the
*LD_PRELOAD* or *DMPROF_OUTPUT* that *record* set, as under *env -i*. Children that *--no-children*
leaves alone do not count. dmprof does not notice a program that is only setgid or has capabilities, nor a shell
that *system*(3) or *popen*(3) starts without those variables.

No budget counts memory that is in no RSS: page tables, socket buffers, and memfd or tmpfs files that
are open but not mapped. *check* says when there is much of it.

# BUDGETS THAT CANNOT BE JUDGED

A budget passes only if it would still hold with all the memory that could be its own and that dmprof
could not look into. Otherwise the status is 1, unless another budget is broken. That memory is:

- for a component, the heap of a built-in allocator or of a garbage collector, and memory that
  was not recorded, as in a snapshot or before *attach*; for an increase, what these gained;
- for *total* at the peak, the rest of the highest RSS, if the peak dump has less than 90% of that;
- for a span, those heaps and what a pause missed, and whatever came after the last dump of a killed process;
- for *lost*, what *dmprof-leaks*(1) lists under WHAT A SCAN CANNOT JUDGE.

# OPTIONS

*--allow-incomplete*
	Check an incomplete run all the same, with a warning, and pass a budget that cannot be judged.
	Its result reads *unsure*.

*--base* _RUN_
	The run that *increase* is measured against.

*--json*
	Print *passed*, and *rows* with *name*, *budget*, *passed*, *used*, *allowed*, *judged*,
	*functions* and any *unseen* bytes. A span's *budget* is *span*, and its *context* is the path
	that held the most. As in a budget, *total* leaves out the profiler.

*dmprof*(1) has *-p*, and the options that choose a dump.

# SEE ALSO

*dmprof*(1), *dmprof-policy*(5), *dmprof-ledger*(7)
