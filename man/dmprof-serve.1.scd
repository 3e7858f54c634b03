dmprof-serve(1)

# NAME

dmprof-serve - offer a recording to Prometheus, profile stores and browsers

# SYNOPSIS

*dmprof serve* [*--listen* _ADDRESS_:_PORT_] [_OPTION_...] _RUN_

# DESCRIPTION

Answers HTTP GET and HEAD requests about all processes of _RUN_, until a signal ends it. The folder
may still be empty, and after a restart into it the new recording is served. Sizes are those of the
newest dump, so record with *--interval*. With no readable dump, the status is 503 and the body has
the cause.

*/metrics*
	Prometheus's text format.

*/debug/pprof/heap*
	A pprof profile with Go's four sample types. *inuse_space* is resident memory, or for
	several processes proportional memory. Addresses are stable hashes of the frames.
	*?seconds=* and *?debug=* get status 400.

*/*
	The page of *dmprof report*, without source.

*--listen* is by default *127.0.0.1:7787*. Write IPv6 in brackets. Port 0 takes any free port; the
address is printed to stderr. *dmprof*(1) has the shared options. A build without libmicrohttpd
lacks this command.

# SECURITY

*There is no login and no encryption.* Whoever connects sees command lines, which may hold
passwords; the paths of programs and mapped files; the names of functions, threads, spans and
variables; addresses; and all sizes. *serve* only reads, and serves no file by name.

On loopback, every local user can connect, and a Host header other than *localhost* or a loopback
address is refused, to keep web pages out. On any other address, use a firewall or an authenticating
proxy.

# METRICS

All are gauges. The 100 largest processes and the 30 largest components and callers keep their
names, cut to 120 bytes; the rest share one label, so the sums stay whole.

*dmprof_resident_bytes*{*process*, *kind*, *component*}
	Resident memory, with dmprof's own as the kind *profiler*. A shared page counts in each
	process.

*dmprof_proportional_bytes*{*process*, *kind*, *component*}
	The same with shared pages divided, if the run knows them. Add up this one for a service.

*dmprof_caller_bytes*{*caller*}
	Resident memory, or for several processes proportional memory, by your own functions.

*dmprof_finding_bytes*{*topic*, *process*, *function*, *source*, *holder*}
	The sizes of the first 20 findings. In a long run, those of growth may take several scrapes
	to appear.

*dmprof_recorded_processes*
	How many processes are still being recorded. At 0, the sizes are final.

*dmprof_dump_timestamp_seconds*
	When the dump was taken.

*dmprof_estimated*
	1 if the heap was sampled.

*dmprof_troubled*
	1 if blocks may be missing after trouble.

# LIMITS

Answers come from child processes, which get 60 seconds and may keep the run in memory for an hour.
An answer is reused for half a second or more, so that each path takes at most a third of a
processor. A client has 5 seconds and 16 KiB for its request, and 30 seconds for the answer. There
are at most 500 connections.
