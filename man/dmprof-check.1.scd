dmprof-check(1)

# NAME

dmprof-check - hold a run's memory to a budget

# SYNOPSIS

*dmprof check* [_OPTION_...] _BUDGET.json RUN_

# DESCRIPTION

Prints each budget with its use, and the functions behind a broken one. The status is 3 if a budget
is broken, and 1 if the input is bad or incomplete, or if none is broken but one cannot be judged.

# THE BUDGET FILE

```
{"limits": {"total": "200M", "sqlite": "64M"}, "increase": {"total": "5%"},
 "spans": {"export": "10M"}, "lost": "64K"}
```

*limits*
	The most that each component, or the *total* without the profiler, may hold. A name that the
	policy cannot give is an error. A name that a rule makes from a pattern's groups, as *l1*
	does for modules, must occur in one of the runs.

*increase*
	The most that each component, or the *total*, may gain over *--base*, as a size or a
	percentage.

*spans*
	The most heap that any one span or task of *dmprof.h*(3) may hold above its start, counting
	what its own thread allocated less what it freed, with nested spans. A name matches at any
	depth, and may be a path such as _request/parse_. At least one such span must have ended.
	A span that is open as the process ends counts only on the thread that exits or crashes.

*lost*
	The most that may be lost in the last scan, which the run must have; see *dmprof-leaks*(1).

*at*, *process*
	Defaults for *--at* and *--process*. Unless a process is named, *spans* and *lost* must hold
	for every process, and the rest for the one with the highest peak. With *all*, *limits* and
	*increase* are of proportional bytes, and *lost* is the sum.

Another dump's total can be higher than the peak dump's; see THE PEAK in *dmprof-ledger*(7). If the
process took no last dump, a limit on *total* also applies to its highest RSS. No budget counts
memory outside RSS, such as page tables, socket buffers and unmapped tmpfs files, but *check* says
when there is much of it.

# INCOMPLETE RUNS

A run or base is refused if:

- the process's recording stopped other than by a detach, or another's stopped before any dump;
- a child was not recorded, as under *env -i*, except with *--no-children*. dmprof does not notice a
  child that is only setgid or has capabilities, nor a shell that *system*(3) or *popen*(3) starts
  without dmprof's variables;
- a _uid-N_ subfolder or a *.status* file is unreadable;
- it is another profiler's file that is cut, has a warning and no rows, or is tcmalloc's *growth*
  profile;
- for *lost*, the last scan was refused, or a process has no scan. A small process needs none if it
  took its last dump and was not chosen by name.

# BUDGETS THAT CANNOT BE JUDGED

A budget cannot be judged if memory that dmprof could not look into might break it. That memory is:

- for a component, the heap of a garbage collector or of an allocator that was not hooked, memory
  that was not recorded, as in a snapshot or before *attach*, and detail that the recording gave up
  to save memory; for an increase, what these gained;
- for *total* at the peak, the rest of the highest RSS, if the dump has under 90% of that;
- for a span, those heaps, what was allocated while recording was paused, and what followed a killed
  process's last dump;
- for *lost*, what *dmprof-leaks*(1) says a scan cannot judge.

# OPTIONS

*--allow-incomplete*
	Accept an incomplete run with a warning, and pass as *unsure* a budget that cannot be
	judged.

*--base* _RUN_
	The run that *increase* is measured against.

*--json*
	Print *passed*, *unchecked_processes*, and *rows* with *name*, *budget*, *passed*, *used*,
	*allowed*, *judged* and *functions*. *budget* is *limit*, *increase*, *span* or *lost*.
	Where they apply, a row has *unseen* bytes, an increase's *base* and *percent*,
	*highest_rss* if the limit was held against that, the *context* of the span that held the
	most, and the *process* that lost the most. *total* leaves out the profiler.

*dmprof*(1) has the shared options.
