dmprof-top(1)

# NAME

dmprof-top - watch a process's memory live, in the terminal

# SYNOPSIS

*dmprof top* [_OPTION_...] _RUN_|_PID_

# DESCRIPTION

Shows the newest dump of a folder, which may still be empty. A number is a _PID_ unless a file has
that name. If that process is being recorded, *top* follows its recording. Otherwise *top* attaches
to it, with any *--sample* _BYTES_, and on quitting detaches and deletes the run that it made.

Sizes are those of *summary*, with *~* for an estimate, but anonymous mappings of unknown owner are
one row. Verdicts, rates and the chart are those of *growth*, for the whole run. A short terminal,
or one under 116 columns, shows less. Dumps come less often as a process ages, so press *n* or
record with *--interval*.

*dmprof*(1) has the options. *--by* gives the first dimension and those that its rows open into,
with each whole *stack* as one row, and *--at* holds the view at one dump. Until you choose a
process, open a row or hold a dump, the view follows an exec, a restart, or a process with a much
higher peak.

A dump that is still being copied is left out until it is whole. Old dumps may be deleted meanwhile,
but later ones need their *.buckets*, *.names* and *.stacks* files. A build without ncurses lacks
this command.

# KEYS

*Up*, *Down*, *j*, *k*, *PgUp*, *PgDn*, *Home*, *End*
	Move.

*Enter*, *Right*, *l*
	Open the row into functions, stacks or frames.

*Esc*, *Left*, *h*
	Go back.

*s*, *r*
	Sort by size, rate or name; reverse.

*d*, *v*, *p*
	Choose the dimension, value or process.

*a*
	Show all processes as one.

*Space*
	Hold this dump, or return to the newest.

*<*, *>*, *m*
	Hold the previous, next or peak dump.

*n*
	Take a dump now.

*w*
	Show all warnings and findings.

*?*, *q*
	List the keys; quit.

# ENVIRONMENT

*TERM* must name a terminal that can move its cursor, or the status is 1. A non-empty *NO_COLOR*
turns colours off. Outside a UTF-8 locale, non-ASCII characters are shown as *\\xHH*.
