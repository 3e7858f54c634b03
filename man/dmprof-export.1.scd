dmprof-export(1)

# NAME

dmprof-export - write a run for another viewer

# SYNOPSIS

*dmprof export* _FORMAT_ [_OPTION_...] _RUN_

# DESCRIPTION

Writes to stdout, or to the file of *-o*. Memory with no stack stands under its kind, so totals are
those of *summary*. With *--process all*, the process is the outermost frame, or a label in *pprof*.

# FORMATS

*folded*
	Lines of _outermost;...;innermost VALUE_, for flamegraph.pl.

*svg*
	A flame graph for a browser. A click or the arrow keys and Enter zoom, Esc zooms out, and
	*/* searches functions, files and modules, even in frames too narrow to draw.

*pprof*
	profile.proto, with every memory value as a sample type, and the labels kind, component,
	thread, context, pool, holder, type and path. A file is gzipped; stdout can be piped to *go
	tool pprof*.

*dhat*
	Heap blocks for Valgrind's _dh_view.html_. Lifetimes and each stack's maximum are estimated
	from the dumps, and miss blocks that lived between two.

*perfetto*
	A trace of every dump, with components and RSS as counters, and spans and checkpoints. It
	refuses *--at*.

# OPTIONS

*-c*, *--component* _COMPONENT_
	Export only this component.

*--value* _VALUE_
	A value of *dmprof-ledger*(7); or *time*, *running* or *waiting*: the nanoseconds of one
	process's spans and tasks, by default up to the last dump. *perfetto* takes only *resident*,
	*private*, *proportional* and *virtual*, and *dhat* only *allocated*.

*--from* _FUNCTION_
	In *folded* and *svg*, leave out this function's callers.

*--paths*
	In *folded* and *svg*, draw a heap graph's holders, fields and types even where blocks have
	stacks.

*--min* _N_
	Fold stacks under _N_, such as 64K or 5ms, into their parent. This makes an *svg* smaller,
	but what is folded cannot be searched.

*dmprof*(1) has the shared options.
