dmprof-growth(1)

# NAME

dmprof-growth - tell a leak from a cache

# SYNOPSIS

*dmprof growth* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*|*--markdown*] _RUN_

# DESCRIPTION

Shows each row's course over the dumps from *--at* (by default *first*) on, with the
bytes that it gained and the kind that it mostly is. Rows are ranked by their gain, and
one that is still rising comes first unless another gained 50 times more. It leaves out
the profiler, the dump at exit and the dumps of a shutdown that frees the heap. It needs
five dumps that are apart in time, and of more than 500 it reads from 250 to 500, spread evenly
over the time. *--by* (by default *caller*, and *function* in JSON),
*--value*, *-p*, *--top* and the other options are those of *summary* in *dmprof*(1).

For a row that is still rising, *MAIN CALLER* is about the last third of the run.

Pages that were given back with MADV_FREE are left out. The kernel's count of them is
rough, so a row must change by a twentieth of its own such pages to get a verdict other
than *flat*. Under the total come the rows that
lie outside it, if they change: *[page tables]*, and *[open* _NAME_*]* for memfd and tmpfs
files, with a star for each number in the name. JSON has them in *outside*. With
*--process all*, moments whose total is in doubt are left out, if ten others remain.

# VERDICTS

[[ *growing*
:[ Rises steadily for as long as the process works: a leak.
|  *unsettled*
:  May be rising still, but the run is too short to tell: record for longer.
|  *levels-off*
:  Rose, and then stopped or nearly so: a cache.
|  *sawtooth*
:  Rises and falls again and again.
|  *spike*
:  Rose and fell once, or is high only briefly.
|  *shrinking*, *flat*
:  Falls, or does not move.

A verdict covers one process, or with *--process all* the recorded ones, for the time of the run. A
change of under 64 KiB, or one that sampling cannot show, is *flat*. Another process of the run
whose total rises gets a finding; a process that was not recorded is not covered.

A row that rose in steps is *unsettled* until it has paused for longer than it did between them.

Idle time does not hide a leak. A row that stopped rising only when the program's work did is judged without the idle
time, and its rate is per second of work. A cache that was still filling then looks the same. Work is allocating,
touching memory or using the CPU, so a program on a full pool, or one that polls busily, is not idle. In snapshots, all time counts.

Work that lasted under 0.7 s is taken to be start-up. Binaries, and what imports and *dlopen*(3) allocate,
are *growing* only in a run of a minute or more, idle time included. If the rest of a row outgrows them late in the run,
the rest is judged alone.

After *dmprof attach*, a row whose gain is explained by what the older blocks lost is a full cache
that replaces its entries. It *levels-off*, and its gain is net of that loss. Where the loss could
belong to several rows, they are *unsettled*.

# ACCURACY

_tests/unit/verdict_rates.c_ judges made-up series of 28 known causes: leaks that are steady, in
bursts, late, under a sawtooth or a collector, or followed by idling; caches, pools, warm-up,
sawteeth, spikes and noise; some of them sampled. They are timed as recordings of 3 seconds to a day,
as recordings of 10 seconds, and as 10 to 40 snapshots. A miss is a leak that is neither *growing*
nor *unsettled*, and a false alarm is anything else that is *growing*. On five seeds that were not
used in tuning, with 21,000 series of each sort:

- Of the leaks, 1.2% were missed, and 8.9% were *unsettled*.
- Of the others, 0.3% were false alarms, and 2.4% were *unsettled*.

Most misses and undecided leaks lie under teeth that are nearly as tall as the leak's gain, where
up to 9% are missed and 40% are *unsettled*. Record those for longer, or with a shorter *--interval*.
Real programs may have other shapes.

# JSON

With *--json*, each of *rows* has *name*, *verdict*, *bytes_per_second*, *kind*,
*resident*, *gained*, *idle_seconds* (the time that was left out in judging it), and
*series*, its bytes at each of *times*. *total* is the last of their sum, and *resolution* the
least change that counts. For *findings*, see
*dmprof*(1).

# SEE ALSO

*dmprof*(1), *dmprof-leaks*(1), *dmprof-top*(1), *dmprof-ledger*(7)
