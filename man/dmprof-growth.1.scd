dmprof-growth(1)

# NAME

dmprof-growth - tell a leak from a cache

# SYNOPSIS

*dmprof growth* [_OPTION_...] _RUN_

# DESCRIPTION

Shows each row's course from *--at* (by default *first*) on, with its gain and a verdict, rising
rows first. It needs five dumps, and reads at most 500, spread over the run. *dmprof*(1) has the
options.

It leaves out the profiler, the dumps of the program's shutdown and exit, and pages given back with
MADV_FREE. Below the total come any changing rows outside RSS: *[page tables]*, and *[open*
_NAME_*]* for memfd and tmpfs files. A rising row's *MAIN CALLER* is that of the last third of the
run. With *--process all*, times at which the total is in doubt (see ALL PROCESSES AS ONE in
*dmprof-ledger*(7)) are left out if enough remain.

# VERDICTS

*growing*
	Rises steadily while the process works: a leak, or a cache that is still filling.

*unsettled*
	May still be rising; record for longer.

*levels-off*
	Rose and then stopped, or nearly: a cache.

*sawtooth*
	Rises and falls repeatedly.

*spike*
	Rose and fell once, or is high only briefly.

*shrinking*, *flat*
	Falls, or changes by less than 64 KiB or than sampling can show.

A verdict covers only the chosen process, but another recorded process whose total rises gets a
finding. A row that rose in steps is *unsettled* until it pauses for longer than it did between
steps. Binaries, imports and *dlopen*(3) are *growing* only in a run of a minute or more.

Idle time does not hide a leak: a row that stopped rising when the work did is judged without that
time, and its rate is per second of work. Work is allocating, touching memory or using the CPU. A
program that polls busily is therefore not idle, and in snapshots all time counts. Work that lasted
under 0.7 s is taken to be start-up.

After *attach*, a row that gains what the older blocks lose is a full cache that replaces its
entries. It *levels-off*, with its net gain, or is *unsettled* if other rows could explain the loss.

# ACCURACY

_tests/unit/verdict_rates.c_ judges made-up series of 28 known causes, such as leaks, caches, pools
and noise, timed as recordings of 3 seconds to a day or as 10 to 40 snapshots. On five seeds not
used in tuning, with 21,000 series of each sort:

- Of the leaks, 8.9% were *unsettled*, and 1.2% were missed (neither *unsettled* nor *growing*).
- Of the others, 2.4% were *unsettled*, and 0.3% were wrongly *growing*.

Where memory swings by nearly as much as the leak gains, up to 9% are missed and 40% *unsettled*;
record for longer, or with a shorter *--interval*. Real programs may have other shapes.

# JSON

Each of *rows* has *name*, *verdict*, *bytes_per_second*, *kind*, *resident*, *gained*,
*idle_seconds* (the time left out in judging it), and *series*, its bytes at each of *times*.
At the top level, *total* is the rows' sum at the last time, with a *verdict* and *series* of its
own; *resolution* is the least change that counts, and *outside* has the rows outside RSS.
