dmprof(1)

# NAME

dmprof - say where every byte of a process's memory is

# SYNOPSIS

*dmprof why* _PID_++
*dmprof record* [*-o* _DIR_] [_OPTION_...] *--* _COMMAND_...++
*dmprof summary* [_OPTION_...] _RUN_++
*dmprof* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

*why* leads from a PID, a command or a run to the cause in one step. The other commands go further.

*record*, *attach* and *snapshot* write numbered _dumps_ of a process's memory into a folder. The other
commands read that _run_, even while the program goes on, and divide its resident memory by kind, function,
line or another dimension. *dmprof-ledger*(7) defines the terms, and says how exact the numbers are.

Results go to stdout; notes, warnings and, on a terminal, a progress bar go to stderr. Every
command takes *--help*, and *dmprof --version* prints the version.

# COMMANDS

These are described below:

[[ *snapshot*
:[ Read a process from outside, or a core file.
|  *ctl*
:  Steer a process that is being recorded.
|  *summary*
:  Show who holds the memory in one dump.
|  *diff*
:  Compare two runs, or two dumps.
|  *phases*
:  Show the spans and checkpoints that the program marked.
|  *report*
:  Write one HTML page.
|  *policy*
:  Suggest, lint or explain the rules that name components.

These have pages of their own:

[[ *dmprof-why*(1)
:[ Say what holds the memory, and what to do.
|  *dmprof-record*(1)
:  Run a program and record it.
|  *dmprof-attach*(1)
:  Record a process that is already running.
|  *dmprof-growth*(1)
:  Tell a leak from a cache.
|  *dmprof-leaks*(1)
:  Tell lost blocks from held ones.
|  *dmprof-churn*(1)
:  Show the calls that allocate most often.
|  *dmprof-export*(1)
:  Write for another viewer.
|  *dmprof-check*(1)
:  Hold a run to a budget.
|  *dmprof-top*(1)
:  Watch a run live in the terminal.
|  *dmprof-serve*(1)
:  Offer a run to Prometheus and to profile stores.
|  *dmprof-classic*(1)
:  Chromium's *csv*, *json*, *list*, *expand*, *pprof* and *stacktrace*.

# ARGUMENTS

_RUN_, _DUMP_, _FIRST-DUMP_
	A folder that dmprof wrote, or one *.heap* file with the rest of its run beside it. The heap
	profiles of gperftools, jemalloc, Go, V8 and pprof serve too, but hold no residency;
	see *dmprof-dump*(5). Any of these files may be gzipped. They must be regular
	files: only a policy or a budget may be a pipe. Even root reads another user's run, and the
	files that it names, with that user's rights; see _docs/symbols.md_.

_BYTES_
	A number, with or without a unit. *K*, *Ki* and *KiB* are 1024 bytes and *KB* is
	1000, and likewise for *M*, *G* and *T*.

_POLICY_
	A label from *policies.json*, or the path of a policy file. *l0*, *l1*, *l2* and
	*chromium* are installed; see *dmprof-policy*(5).

Every command that reads a run takes these options. *--process* and *--at* apply to a
folder, and are ignored for a file.

*--process* _PID_|_NAME_|_NAME.PID_|*all*
	The process to read, by default the one with the highest peak. Those in _uid-N_
	subfolders count too, and one with no dump is only listed. *all* reads every process as
	one, with each shared page counted once; a command such as *phases* refuses it.

*--at* *peak*|*first*|*last*|*scan*|_NUMBER_
	The dump to read: by default *peak*, and *first* for _FIRST-DUMP_. *scan* is the last
	scanned dump, which is the default wherever holders are asked for. See THE PEAK in *dmprof-ledger*(7).

*--sysroot* _DIR_
	Look for the run's binaries under _DIR_.

*--debug-dir* _DIR_
	Look for debug files, and for copies of missing binaries, in _DIR_ too. A file
	with the recorded build id is found under any name, at any depth. May be repeated.

*--own* _REGEX_
	Take as your own code the frames whose source path or module contains a match,
	in place of the built-in lists. A script frame is matched by its path alone, and a
	Java method by its name, as in *--own '^com\\.shop\\.'*.

*--keep*
	Save what symbolizing needs under _PREFIX_*.pre/*, so that the run can move to
	a machine without the binaries. In a folder, this is for every process that
	*--process* allows.

# CHOOSING ROWS

*summary*, *diff*, *growth*, *churn*, *leaks*, *export* and *top* take these options. A _REGEX_ is
searched for in each frame's function, source path and module. Memory with no stack has the frames
that the exports give it: its kind in brackets, and its module, thread or path.

*--focus* _REGEX_
	Count only the stacks that have a frame that matches.

*--ignore* _REGEX_
	Count only the stacks that have no such frame. Both options give the totals that they give
	in pprof.

*--hide* _REGEX_
	Take the frames that match as allocation wrappers, so that their callers own the memory.
	Exports leave these frames out.

*--where* _DIM_=_NAME_
	Count only the row that *--by* _DIM_ calls _NAME_. If it is repeated, memory must have one
	of the names that are given for each dimension.

*--by stack*
	Show a tree from the owner frame out through its callers, to at most 64 levels. It must be
	the last dimension. A table does not open rows under 1% of the total. In *top*, each whole
	stack is a row.

Rows, their totals, and the findings on what is largest or grows count only what is selected. A
report's headline and its other findings are about the whole process. In JSON, *total* is the
selected amount, and *selection* has the options that left memory out.

# SNAPSHOT

*dmprof snapshot* [*-o* _DIR_] [*--tree*|*--cgroup*] [*--interval* _SECONDS_] [*--for* _SECONDS_] _PID_

Writes one dump of a process that runs without dmprof's library, from _/proc_ alone, and prints its
path. It has kinds, modules and mappings, but no stacks. The heap of an allocator other than glibc's and
Python's has the kind *unknown*. It needs the permission to trace
the process. *-o* (*--output*) is by default *dmprof-snapshot.*_PID_. Snapshots of one process
into one folder form a series, which *diff --at* and *growth* read.

*--tree*
	Take _PID_'s descendants too. One that cannot be read gets a warning, and is listed as
	*stopped*.

*--cgroup*
	Take every process of _PID_'s memory cgroup and of those below it, and the cgroup's
	account. It reads v2 or v1, under _/sys/fs/cgroup_.

*--interval* _SECONDS_, *--for* _SECONDS_
	Repeat at this step, by default 1, and for this long, by default until Ctrl-C or until
	no process is left.

*--heap* [*--max-pause* _SECONDS_], *--core* _FILE_ [*--sysroot* _DIR_], *--contents*
	Also list the blocks, with their types and what holds them, in _PID_ or in a core file; see
	*dmprof-heap*(7).

# CTL

*dmprof ctl* _PID_ *start*|*stop*|*dump*|*purge*|*scan*|*detach*

Steers a process that *record* or *attach* is recording, even an idle one. _PID_ may also be that of the
*dmprof record* that started it.
Only the process's owner and root may steer it. A process in another network namespace can be
reached only by root on the host, or by the user who made that namespace.
*ctl* refuses a stopped process, and gives up if no answer comes in 10 seconds, plus 10 for each
GiB of the process's RSS.

*start*
	Record blocks. Those from before are *heap-other*.

*stop*
	Record no more blocks. Those that were recorded stay in the dumps until they are freed.

*dump*
	Write a dump, and print its path. For a dump inside a container, that leads through
	_/proc/PID/root_.

*purge*
	Ask glibc, jemalloc, tcmalloc or mimalloc, shared or built in, to give free pages back. The RSS before and after goes to stderr.

*scan*
	Write a dump that says what holds each block, and print its path; see *dmprof-leaks*(1).

*detach*
	End the run with a last dump; see *dmprof-attach*(1).

# SUMMARY

*dmprof summary* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*|*--brief*] [*--markdown*] _RUN_

With no options, shows the lines of your own code that hold the most in one dump, its
kinds, components and functions, the cgroup's account, and the findings.

For several processes, it first shows their proportional total and their tree. The tree keeps the *--top*
largest and their ancestors; those that were killed or stopped count as the largest.

*--by* _DIM_[,_DIM_]
	Show one table instead, nested by these dimensions, with virtual bytes and
	live blocks. Shares are of the total.

*--value* _VALUE_
	Add up and sort by this value. In JSON, *value* names it, each row has a key
	of that name, and *total* is its sum.

*-p*, *--policy* _POLICY_
	The policy that names components. The default is *l1*.

*--top* _N_
	Show _N_ rows at each level, then *[others]*; 0 shows all. The default is 20
	with *--by*, all with *--json*, and otherwise 8.

*--brief*
	Show only the total, the tree of processes, the largest kinds and components, and the
	findings.

*--markdown*
	Print Markdown, for a ticket or a pull request. Names that could be taken for markup or a
	mention are in code spans. *why*, *diff*, *growth* and *check* take it too.

*--json*
	Print bytes, nested once for each dimension (by default *kind*), largest
	first. More keys may be added.

```
{"dump": "run/app.7.0003.heap", "pid": 7, "seconds": 0.5, "reason": "peak",
 "total": 0, "kernel": {"rss": 0, "swap": 0},
 "rows": [{"name": "heap", "resident": 0, "virtual": 0, "blocks": 0, "rows": []}]}
```

It also has *process*, *command*, *allocator* and *coverage*, and where they apply *sample*, *scale*,
*trouble*, a row's *error*, and these:

[[ *processes*
:[ For each, its *ending*, *highest_rss*, *peak* (null with no dump), *parent* (a pid or null) and *title* (its command line as last set).
|  *kernel*
:  Also *pss* and the sizes that *dmprof-ledger*(7) lists, if the dump knows which pages are shared.
|  *cgroup*
:  *current*, *limit* (or null), *working_set*, and *rows* of *name* and *bytes*.
|  *unrecognized_heap*
:  The bytes of an estimate that were taken from *unknown*.
|  *unseen*
:  Memory that may hold blocks which were not recorded, if it is large. *coverage* is then *partial*, not *exact*.

Every headline gives dmprof's own memory beside the program's, and tables and timelines leave it out. JSON and the
exports keep it as the *profiler* row, and in their totals unless the command says otherwise.

# FINDINGS

Findings are dmprof's conclusions, the most important first. The page, *top* and *summary* have them all,
though *summary* leaves what grows to *growth* if the dumps are too large to read quickly. *growth* and
*leaks* have those on their subjects.

[[ *This*
:[ *Is a finding*
|  A size
:  from 2 MiB and 10% of the program's memory; MADV_FREE pages count for no function
|  A steady leak
:  from a fifth of that; after *attach*, from 256 KiB if it would reach that size in an hour
|  A heap graph's holder or saving
:  from 4 MiB and 5% of the program's memory; a holder also if it gained, unless a series of dumps shows no growth
|  A type that is spread over smaller holders
:  from 24 MiB
|  Lost blocks, endings and gaps in a recording
:  always

Where a function allocates for several callers, a finding names those that have a tenth of its memory or more.

The JSON of *summary*, *growth* and *leaks* has them as *findings*, each with these keys:

[[ *topic*
:[ *ended*, *limit*, *lost*, *grows*, *held*, *largest*, *fragmented*, *free*, *copied*, *hidden* (what RSS hides or overstates), *waste* or *unseen* (what dmprof could not look into). More may be added.
|  *text*
:  What was found.
|  *bytes*
:  The size that it is about, or 0 if that is not known.
|  *covered*
:  For a scan, the bytes of the blocks that it searched.
|  *process*, *function*, *source*
:  Where they apply; the last two are in your own code.
|  *holder*, *type*, *path*
:  From a heap graph: what holds the memory, the objects that it is best known by, and the way to those.
|  *next*
:  A list of things to do: a change to make, or a command that starts with *dmprof* and works as it is typed.

# DIFF

*dmprof diff* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*|*--markdown*] _OLD-RUN NEW-RUN_

Shows the new dump less the old, largest change first. Rows are matched by name, so a change of addresses or a rebuild makes no difference. A line of
source that only moved goes by its new number, and a rebuilt module's unnamed functions are one
row. *--by* (by default *kind,caller*, and *kind,function* in JSON), *--value*, *-p*, *--top* and *--json* are those of
*summary*; the JSON also has *old* and *new*. *--at* and *--process* take one value for both
sides, or _OLD_,_NEW_.

A row's *MAIN CALLER* is the function of your own that accounts for the most of its
change. It is blank if it is the row itself, or if more of the change has no caller in
your code. In JSON it is the row's *caller*. *growth*, *churn*, *top* and *check* show it too.

# PHASES

*dmprof phases* [*--json*|*--jsonl*] _RUN_

Shows what a program marked with *dmprof.h*(3), up to its last dump. For each span and
task, slowest first: its count and times, the heap that it retained, the most heap that any one
of them held above its start, and the highest RSS seen while it was open, which is read at most once a millisecond and before large frees.
It then shows what tasks waited for, and the checkpoints in order, each with its change.

*--json*
	Print *rows*, *checkpoints* and *dropped*, in bytes and seconds. *peak_heap* and *peak_rss* are null
	with no reading. An *extra* past 63 bits is rounded; *--jsonl* has it exactly.

*--jsonl*
	Print a line for each checkpoint. *call* goes up at each label *start*.

```
{"ev":"phase","call":1,"label":"start","heap":0,"rss":1904640,"extra":0}
```

# REPORT

*dmprof report* [*-p* _POLICY_] *-o* _FILE.html RUN_

Writes one HTML page that works offline. It opens with findings, each a link to its evidence: what
grows and at which line, what is lost, fragmented or copied, and whether the process died. Below are
the peak, a timeline that splits by any dimension, and for any dump a table and a flame graph.
Choosing two dumps shows what changed. The page's address keeps every choice, and Back undoes it. The foot of the page
has the calls that allocate most often, the keyboard shortcuts and a glossary.

A folder of several processes opens as the whole service, with the findings of *why* and its process tree; the
largest processes can be opened alone. The page has the installed policies beside the
one of *-p*. To stay under 5 MB, the smallest stacks are folded into *[others]*; the sums
of kinds and components stay exact.

*--no-source*
	Leave out the few lines of source that are shown around the largest owners, as before
	you send the page to someone who may not read your code.

*-o*, *--output* _FILE_
	The page, or *-* for stdout. Like a run, it is readable by its owner only, and it
	replaces a link of that name rather than following it.

# POLICY

*dmprof policy* *suggest* _RUN_ | *lint* _POLICY_ [_RUN_] | *explain* _POLICY RUN FUNCTION_

See *dmprof-policy*(5) for the rules.

*suggest* _RUN_
	Print a policy of at most 25 components for the recorded program, by library,
	a script's package, namespace, source folder or prefix of names.

*lint* _POLICY_ [_RUN_]
	Find bad patterns, an ungrouped _a|b_, and rules that are hidden by an earlier equal pattern or
	catch-all. With a run, also note the rules that never match and the largest stacks that are left over.

*explain* _POLICY RUN FUNCTION_
	Show which rules took the stacks that the function is on, and what they matched.

# HOW A PROCESS ENDED

Each process of a run has one of these endings:

[[ *running*, *exit*, *exec*
:[ It still runs, it exited, or it ran another program.
|  *signal*
:  It died of a signal other than SIGKILL.
|  *killed*
:  It died of SIGKILL, as from the OOM killer; or it left no last dump, and its status is not known.
|  *unknown*
:  It is a Go program that is gone, and its status is not known.
|  *stopped*
:  Recording ended while the program ran on, as on a full disk or at a detach.

A process takes no last dump after SIGKILL, after a crash that no handler can catch, or if it
ends by a system call of its own, as Go programs can. Its status is then known if its parent
was *record* without *-q*, or a recorded process that called *wait*(2) or a relative of it.
A parent keeps the statuses of its last 32 children that exited, and of the last 32 that died
of a signal. *system*(3) and *pclose*(3) do not count.

Every command names the signal, or an exit status other than 0 that *record* saw. It warns when:

- a program was run and not recorded, or a _uid-N_ subfolder cannot be read;
- a process took no last dump, or its recording stopped other than by a detach;
- the peak dump holds under 90% of the highest RSS that was seen;
- the folder holds a newer recording than the one that was read.

Tables, the page and JSON include these warnings. Other outputs leave them to stderr.

JSON has *ending*, with *signal*, *cause* or, from a parent, *exit_status* where they are known; *highest_rss*, which leaves
out the profiler; and *warnings*, a list of sentences. For a run with no *.status* file,
*highest_rss* is null, and so is *ending* unless the last dump's reason tells it.

# BAD INPUT

A byte order mark, CRLF, blank lines, tabs, trailing spaces, upper-case hexadecimal
and a missing last line break change nothing. Damage is an error that gives the
file, line and cause, with nothing on stdout. An empty dump, a last dump that is
cut, and gaps in the numbers are warnings, and the rest is read. Control codes in
names are printed as *\\x*_HH_.

A run is refused if it exceeds one of these limits:

[[ A line
:[ 1 MiB
|  A stack
:  8192 frames
|  Nested contexts
:  1024
|  A dump's sizes and counts, added up
:  1 EiB

Bucket ids may be any 64-bit number. Dumps are read one at a time, so a long run
takes little more memory than a short one.

# ENVIRONMENT

*DMPROF_POLICY_DIR*
	The folder of *policies.json*, in place of the installed one. If it has no *l1*,
	commands need *-p*.

*DEBUGINFOD_URLS*
	Servers to ask for debug files. Without it, the network is never used.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Bars are drawn with blocks in a UTF-8 locale, and otherwise with #. Nothing
	else follows the locale.

*dmprof-record*(1) has the library's variables.

# EXIT STATUS

[[ 0
:[ Success.
|  1
:  Bad input, or failed I/O.
|  2
:  A bad command line.
|  3
:  *check* or *policy lint* found something.

*record* ends as its command did.

# EXAMPLES

```
dmprof summary --by component,function --at last run
dmprof diff --at first,last run run
```

# SEE ALSO

*dmprof-ledger*(7), *dmprof-allocators*(7), *dmprof-heap*(7), *dmprof-python*(7),
*dmprof-runtimes*(7), *dmprof-policy*(5), *dmprof-dump*(5), *dmprof.h*(3), and the pages under
COMMANDS
