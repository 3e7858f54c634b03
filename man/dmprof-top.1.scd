dmprof-top(1)

# NAME

dmprof-top - watch a process's memory live, in the terminal

# SYNOPSIS

*dmprof top* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [_OPTION_...] _RUN_|_PID_

# DESCRIPTION

Shows the newest dump of a run, and takes in new dumps and new processes as they come.
_RUN_ is a folder, which may still be empty, or one dump. A number is a _PID_ unless a
file has that name. If that process is being recorded, its folder is followed. Otherwise
*top* attaches to it, as *dmprof-attach*(1) does and with any *--sample* _BYTES_. When *top*
ends, it detaches and deletes that run.

The screen has the process's state, its total with a verdict and a chart, the row that grows most, the warnings, the rows,
and a stack of the row under the cursor. A terminal under 116 columns, or a short one, leaves some of these out.

Sizes are those of *summary*, except that anonymous mappings of unknown owner are one row; an estimate has a *~*.
Verdicts, rates and the chart are those of *growth*, for the whole run, whichever dump is shown.

By default, a process dumps less often as it ages, and the first line then says how old
the dump is. Press *n* for a new one, or record with *--interval*.

# OPTIONS

*--by* _DIM_[,_DIM_]
	The first dimension, by default *caller*, and those that its rows open into.

*--value* _VALUE_
	What is added up. The default is *resident*, and *proportional* for all processes.

*--process* _PID_|_NAME_|_NAME.PID_|*all*
	Of the processes that fit, the one with the highest peak is shown. Until you choose a
	process, open a row or hold a dump, the view moves on to one whose peak is a quarter
	higher, to the next image after an exec, and to a newer recording that is running.

*--at* *peak*|*first*|*last*|_NUMBER_
	Start held at this dump.

*dmprof*(1) has *-p*, and the other options that choose rows and find symbols.

# KEYS

[[ *Up*, *Down*, *j*, *k*
:[ Move the cursor; also *PgUp*, *PgDn*, *Home* and *End*.
|  *Enter*, *Right*, *l*
:  Open the row: into functions, a place in the code into its stacks, a stack into its frames.
|  *Esc*, *Left*, *h*
:  Go back.
|  *s*, *r*
:  Sort by size, rate or name; reverse the order.
|  *d*, *v*, *p*
:  Choose the dimension, the value or the process from a list. A letter moves to the next item that starts with it.
|  *a*
:  Show all processes as one.
|  *Space*
:  Hold this dump, or go back to the newest.
|  *<*, *>*, *m*
:  Hold the dump before, the dump after, or the peak.
|  *n*
:  Have the process take a dump now, as *dmprof ctl* does.
|  *w*
:  Show all warnings, and the findings of *summary* and *growth*.
|  *?*, *q*
:  List the keys; quit.

# A CHANGING FOLDER

The folder is listed four times a second, or less often if that is slow. A dump that is
not whole, as in a folder that is being copied, is left out with a warning until it is.
Old dumps may be deleted; the chart and the verdicts then cover those that remain. Keep
their *.buckets*, *.names* and *.stacks* files, which later dumps need whenever the run is
opened again, as on a change of process.

# ENVIRONMENT

*NO_COLOR*
	If it is set and not empty, there are no colours.

*TERM*, *LC_ALL*, *LC_CTYPE*, *LANG*
	The terminal must be able to move its cursor. Outside a UTF-8 locale, bars are drawn in
	ASCII, and other characters are shown as *\\x*_HH_, as control characters always are.

# EXIT STATUS

0 after *q*, 1 if the run cannot be shown or there is no terminal, and 2 for a bad command
line. On a signal that ends it, *top* restores the terminal and then dies of that signal.

# NOTES

A dmprof that was built without ncurses lacks this command.

# SEE ALSO

*dmprof*(1)
