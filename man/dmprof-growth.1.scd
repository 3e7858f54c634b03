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
over the time. *--by* (by default *function*),
*--value*, *-p*, *--top* and the other options are those of *summary* in *dmprof*(1).

A row's *MAIN CALLER* is the function of your own that accounts for the most of its change; for a
row that is still rising, of its change over the last third of the run.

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
:  Was rising at the end, too briefly or unevenly to tell.
|  *levels-off*
:  Rose, and then stopped or nearly so: a cache.
|  *sawtooth*
:  Rises and falls again and again.
|  *spike*
:  Rose and fell once, or is high only briefly.
|  *shrinking*, *flat*
:  Falls, or does not move.

The program's work is measured in bytes allocated or touched. A row that stopped rising only when
the work did is judged without the idle time, and its rate is per second of work. A cache that was
still filling at that point looks the same, as does a table that a program builds and then uses
without allocating. Work that lasted under 0.7 s is taken to be start-up.

If memory also swings widely between dumps, a slow leak may be reported as *sawtooth* or
*unsettled*, and its rate is rougher. Record with a shorter *--interval*.

# JSON

With *--json*, each of *rows* has *name*, *verdict*, *bytes_per_second*, *kind*,
*resident*, *gained*, *idle_seconds* (the time that was left out in judging it), and
*series*, its bytes at each of *times*. *total* is the last of their sum. For *findings*, see
*dmprof*(1).

# SEE ALSO

*dmprof*(1), *dmprof-leaks*(1), *dmprof-top*(1), *dmprof-ledger*(7)
