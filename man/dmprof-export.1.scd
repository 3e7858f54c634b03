dmprof-export(1)

# NAME

dmprof-export - write a run for a flame graph, pprof, DHAT or Perfetto

# SYNOPSIS

*dmprof export* *folded*|*svg*|*pprof*|*dhat*|*perfetto* [_OPTION_...] _RUN_

# DESCRIPTION

Writes the ledger for another viewer. Memory with no stack stands under its kind, so
totals are those of *summary*. With *--process all*, the process is the outermost frame in
*folded* and *svg*, and a label in *pprof*.

# FORMATS

*folded*
	Lines of _outermost;...;innermost VALUE_, for flamegraph.pl and the like.

*svg*
	A flame graph for any browser. A click zooms, as do the arrow keys and Enter, and Esc zooms
	out. */* searches functions, files and modules, including the frames that are too narrow to draw; Enter goes
	to the widest match. *--min* makes the file smaller, and what it folds is not searched.

*pprof*
	profile.proto with lines and inlined frames. It has every memory value as a sample
	type, and the labels kind, component, thread, context, pool, holder, type and path. A file is gzipped;
	stdout has a form that *go tool pprof* can read from a pipe.

*dhat*
	Heap blocks for Valgrind's _dh_view.html_: ever allocated, at the peak and at the
	end. Lifetimes and each stack's maximum are estimated from the blocks that are live
	in the dumps, so blocks that came and went between two dumps add nothing to them.

*perfetto*
	A trace with every dump as a heap profile, components and RSS as counters, spans as
	slices and checkpoints as instants.

# OPTIONS

*-o*, *--output* _FILE_
	Write here, and not to stdout. The file is readable by its owner only, and it replaces a
	link of that name rather than following it.

*-c*, *--component* _COMPONENT_
	Export only this component, as *-p* names it.

*--value* _VALUE_
	A value of *dmprof-ledger*(7); or the nanoseconds of one process's spans and tasks, under
	their parents: *time*, *running* or *waiting*. These three add up
	over the run, so for them *--at* is by default *last*. *perfetto* takes the values
	from *resident* to *virtual*, and *dhat* only *allocated*.

*--from* _FUNCTION_
	In *folded* and *svg*, leave out the callers of the function with this name, such as a framework's.

*--paths*
	In *folded* and *svg*, put the blocks of a heap graph under their holders, fields and types, even if they have
	stacks; see *dmprof-types*(7).

*--min* _N_
	Fold stacks with less than _N_, such as 64K or 5ms, into their parent.

*dmprof*(1) has *-p*, and the options that choose a dump and its rows.
*perfetto*, which has every dump, refuses *--at*.

# SEE ALSO

*dmprof*(1), *dmprof-ledger*(7)
