dmprof-serve(1)

# NAME

dmprof-serve - offer a recording to Prometheus, to profile stores and to a browser

# SYNOPSIS

*dmprof serve* [*--listen* _ADDRESS_:_PORT_] [*-p* _POLICY_] [_OPTION_...] _RUN_

# DESCRIPTION

Answers HTTP requests about _RUN_ until it is ended by a signal. It follows a recording
as it grows, so the folder may still be empty. It only reads, and serves no file by name.
A folder with several processes is served as one service. After a restart into the same
folder, it serves the new recording from its first dump on.

*/metrics*
	The newest dump, in Prometheus's text format.

*/debug/pprof/heap*
	The newest dump as a pprof profile, with the four sample types of Go's heap profiles.
	*inuse_space* is all resident memory, or for a service proportional memory. Addresses
	are hashes of the frames, and so the same at each scrape. *?seconds=* and *?debug=* are
	refused with status 400.

*/*
	The page of *dmprof report*, without lines of source.

While there is no dump, or the run cannot be read, the status is 503 and the body has the
cause. The sizes are as old as the newest dump, so record with *--interval*.

# SECURITY

*There is no login and no encryption.* Whoever can connect sees the recorded command
lines and process titles, which may hold passwords; the paths of programs, libraries and
mapped files; the names of functions, threads, spans and global variables; addresses of
mappings; and all sizes. The contents of memory are never in a run.

On a loopback address, which is the default, every user of the machine can connect. A
request whose Host header is neither *localhost* nor a loopback address is refused there,
so that a web page cannot read the answers through a name of its own. On any other
address, put a firewall or an authenticating proxy in front.

# OPTIONS

*--listen* _ADDRESS_:_PORT_
	The default is *127.0.0.1:7787*. Write an IPv6 address in brackets. Port 0 takes any
	free port. The address in use is printed on standard error.

*-p*, *--policy* _POLICY_
	The policy that gives the label *component*.

*dmprof*(1) has the options that every reader of a run takes.

# METRICS

All are gauges.

*dmprof_resident_bytes*{*process*, *kind*, *component*}
	The sizes of *dmprof summary --at last*. A shared page counts in each process.

*dmprof_proportional_bytes*{*process*, *kind*, *component*}
	The same, with each shared page divided among its users. Add up this one for a service.
	It is absent for a run that does not say which pages are shared.

*dmprof_caller_bytes*{*caller*}
	The same by your own functions, as in *summary --by caller*: resident memory, or for a
	service proportional memory.

*dmprof_finding_bytes*{*topic*, *process*, *function*, *source*}
	The sizes of the first 20 findings; see *dmprof-why*(1). Those of growth come once the
	earlier dumps are read, for which each scrape spares 3 seconds.

*dmprof_recorded_processes*
	The processes that still run and are being recorded. Once it is 0, the sizes are those
	at the end.

*dmprof_dump_timestamp_seconds*
	When the dump was taken.

*dmprof_estimated*
	1 if the heap was sampled.

*dmprof_troubled*
	1 if the recording had trouble, so that blocks may be missing.

The 100 largest processes and the 30 largest components and callers keep their names, cut to 120
bytes. The rest share one label, so the sums stay whole.

# LIMITS

Each answer is made by a child process, which has 60 seconds. Those of the metrics and the
profile stay for up to an hour with the run in memory, and read only what is new. An answer is reused for at
least half a second, and long enough that each path takes at most a third of one processor.

A client has 5 seconds and 16 KiB for its request, and 30 seconds to take the answer.
There are at most 500 connections; from 400 on, those that are slowest to ask are closed.
Only GET and HEAD are allowed.

# EXIT STATUS

1 if it cannot start, and 2 for a bad command line.

# NOTES

A dmprof that was built without libmicrohttpd lacks this command.

# SEE ALSO

*dmprof*(1)
