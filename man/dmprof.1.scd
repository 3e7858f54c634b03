dmprof(1)

# NAME

dmprof - say where every byte of a process's memory is

# SYNOPSIS

*dmprof* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

# DESCRIPTION

Start with *dmprof why* _PID_, which leads to the cause in one step.

*record*, *attach* and *snapshot* write numbered _dumps_ of a process's memory into a folder. Other
commands read that _run_, even while the program goes on. *dmprof-ledger*(7) defines the terms in
their output, and *dmprof-runtimes*(7) says what they show of each language.

Results go to stdout, and notes and warnings to stderr. Every command takes *--help*, and
*dmprof --version* prints the version.

# COMMANDS

*snapshot*, *ctl*, *summary*, *diff*, *phases* and *report* are described below. The rest have their
own pages:

- *dmprof-why*(1) says what holds the memory, and what to do.
- *dmprof-record*(1) runs and records a program.
- *dmprof-attach*(1) records a running process.
- *dmprof-growth*(1) tells a leak from a cache.
- *dmprof-leaks*(1) tells lost blocks from held ones.
- *dmprof-churn*(1) shows what allocates most often.
- *dmprof-export*(1) writes for other viewers.
- *dmprof-check*(1) enforces a budget.
- *dmprof-top*(1) watches a run live.
- *dmprof-serve*(1) feeds Prometheus and profile stores.
- *dmprof-policy*(5) covers *policy*, and the rules that name components.
- *dmprof-classic*(1) covers Chromium's *csv*, *json*, *list*, *expand*, *pprof* and *stacktrace*.

# ARGUMENTS

_RUN_, _DUMP_, _FIRST-DUMP_
	A folder that dmprof wrote, one *.heap* file with its run beside it, or another profiler's
	file; see *dmprof-dump*(5). Each file may be gzipped, but must be a regular file; only a
	policy or a budget may be a pipe. Even root reads another user's run, and the files that it
	names, with that user's rights.

_BYTES_
	A number with an optional unit. *K*, *Ki* and *KiB* are 1024 bytes and *KB* is 1000, and
	likewise for *M*, *G* and *T*.

_POLICY_
	A label such as *l0*, *l1*, *l2* or *chromium*, or a file; see *dmprof-policy*(5).

# SHARED OPTIONS

Every command that reads a run takes the options of the first group below. *--process* and *--at*
are ignored for a file. A command's *--help* says which of the other options it takes.

## Choosing a dump and its symbols

*--process* _PID_|_NAME_|_NAME.PID_|*all*
	The process to read in a folder, including its _uid-N_ subfolders; by default the one with
	the highest peak. *all* reads every process as one, counting each shared page once; some
	commands, such as *phases* and *csv*, refuse it.

*--at* *peak*|*first*|*last*|*scan*|_NUMBER_
	The dump to read in a folder: by default *peak*, and *first* for _FIRST-DUMP_. *scan*, the
	last scanned dump, is the default wherever holders are needed. See THE PEAK in
	*dmprof-ledger*(7).

*--sysroot* _DIR_
	Look for the run's binaries under _DIR_.

*--debug-dir* _DIR_
	Also search _DIR_ for debug files and missing binaries; see _docs/symbols.md_. May be
	repeated.

*--own* _REGEX_
	Take the frames whose source path or module contains a match as your own code, in place of
	the built-in list of libraries. Script frames match by path alone, and Java methods by name,
	as in *--own '^com\\.shop\\.'*.

*--keep*
	Save the symbols under _DIR/NAME.PID_*.pre/*, for every process that *--process* allows, so
	that the run can be read without its binaries.

## Output

*--by* _DIM_[,_DIM_]
	Group by these dimensions of *dmprof-ledger*(7), nested. Unless stated otherwise, the
	default is *caller*, and *function* in JSON. The last may be *stack*, a tree from the owner
	frame out through up to 64 callers; a table does not open its rows under 1% of the total.

*--value* _VALUE_
	Add up and sort by this value of *dmprof-ledger*(7). In JSON, *value* names it, each row has
	a key of that name, and *total* is its sum.

*-p*, *--policy* _POLICY_
	The policy that names components, by default *l1*.

*--top* _N_
	Show _N_ rows at each level, then *[others]*; 0 shows all. The default is 20, and all in
	JSON.

*--json*
	Print JSON, in bytes. More keys may be added.

*--markdown*
	Print Markdown, for a ticket or a pull request.

*-o*, *--output* _FILE_
	Where *report* and *export* write. Like a run, the file is readable by its owner only. A
	link of that name is replaced, not followed.

A row's *MAIN CALLER* (*caller* in JSON) is the function of your own that accounts for the most of
its size or change. The column is blank if that function is the row itself, or if a larger part has
no caller in your code.

Tables leave out dmprof's own memory; JSON and exports keep it as the row *profiler*, and in their
totals unless the command says otherwise.

## Choosing rows

*--focus* _REGEX_, *--ignore* _REGEX_
	As in pprof, count only the stacks that have, or that lack, a frame whose function, source
	path or module contains a match. Memory with no stack matches by its kind in brackets, and
	by its module, thread or path.

*--hide* _REGEX_
	Charge the memory of matching frames to their callers. Exports leave these frames out.

*--where* _DIM_=_NAME_
	Count only the row that *--by* _DIM_ calls _NAME_. If repeated, memory must have one of the
	given names in each dimension.

These options narrow the rows, their *total*, and the findings on what is largest or grows, but not
the headline or other findings. JSON has the options as one string, *selection*.

# SNAPSHOT

*dmprof snapshot* [_OPTION_...] _PID_

Writes a dump of a process from _/proc_ alone, and prints its path. It needs permission to trace the
process. The dump has no stacks, and the heap of an allocator other than glibc's or Python's is
*unknown*. Snapshots into one folder form a series for *diff* and *growth*.

*-o*, *--output* _DIR_
	The folder, by default *dmprof-snapshot.*_PID_.

*--tree*
	Take _PID_'s descendants too. An unreadable one is listed as *stopped*.

*--cgroup*
	Take every process in and below _PID_'s memory cgroup (v2 or v1), and the cgroup's account.

*--interval* _SECONDS_, *--for* _SECONDS_
	Repeat at this step, by default 1, and for this long, by default until Ctrl-C or until no
	process is left.

*--heap*, *--core*, *--max-pause*, *--contents*, *--sysroot*
	Also list the blocks, with their types and holders; see *dmprof-heap*(7).

# CTL

*dmprof ctl* _PID_ *start*|*stop*|*dump*|*purge*|*scan*|*detach*

Steers a process that is being recorded; _PID_ may also be its *dmprof record*. Only its owner and
root may do so, and across network namespaces only the host's root or the namespace's creator. *ctl*
refuses a stopped process, and waits 10 seconds for an answer, plus 10 for each GiB of RSS.

*start*, *stop*
	Begin or cease recording new blocks. Recorded blocks stay in the dumps until they are freed;
	the others are *heap-other*.

*dump*, *scan*
	Write a dump and print its path, which for a container leads through _/proc/PID/root_.
	*scan* adds what holds each block; see *dmprof-leaks*(1).

*purge*
	Ask glibc, jemalloc, tcmalloc or mimalloc, shared or built in, to give free pages back, and
	print the RSS before and after to stderr. Other threads' caches stay, and mimalloc gives
	back little.

*detach*
	End the run with a last dump; see *dmprof-attach*(1).

# SUMMARY

*dmprof summary* [_OPTION_...] _RUN_

Shows the lines of your own code that hold the most in one dump, and its kinds, components and
functions, 8 of each by default. The cgroup's account and the findings follow. For several
processes, it first shows their proportional total and a tree of the largest, and of any that were
killed or stopped.

*--brief* shows only the total, the tree, the largest kinds and components, and the findings. *--by*
shows one table instead, with virtual bytes and live blocks.

JSON is by *kind* unless you give *--by*:

```
{"dump": "run/app.7.0003.heap", "pid": 7, "seconds": 0.5, "reason": "peak",
 "total": 0, "kernel": {"rss": 0, "swap": 0},
 "rows": [{"name": "heap", "resident": 0, "virtual": 0, "blocks": 0, "rows": []}]}
```

It also has *process*, *command*, *allocator*, *coverage* and *residency* (false for another
profiler's file), and the keys under HOW A PROCESS ENDED. *coverage* is as in *dmprof-dump*(5), or
*unstated*. A sampled run adds *sample*, its rate in bytes; a row's *error*, one standard deviation;
and any *scale* by which the estimates were reduced to fit. A scanned dump adds its *lost* bytes,
and a degraded one its *trouble* message. Where they apply, there are also:

*processes*
	Each one's *ending*, *highest_rss*, *peak* (null with no dump), *parent* (a pid or null) and
	*title* (its latest command line).

*kernel*
	Also *pss* and the sizes in *dmprof-ledger*(7), if the dump knows which pages are shared.

*cgroup*
	*current*, *limit* (or null), any *high*, *working_set*, and *rows* of *name* and *bytes*.

*unrecognized_heap*
	The bytes of an estimate that were taken from *unknown*.

*unseen*
	Memory that may hold unrecorded blocks, if it is large. *coverage* is then *partial*, not
	*exact*.

# DIFF

*dmprof diff* [_OPTION_...] _OLD-RUN NEW-RUN_

Shows the new dump less the old, largest change first, by *kind,caller* (*kind,function* in JSON).
Rows are matched by name, so a rebuild makes no difference. A line that only moved goes by its new
number, and a rebuilt module's unnamed functions are one row. *--at* and *--process* take one value,
or _OLD_,_NEW_. The JSON adds *old* and *new* to that of *summary*.

# PHASES

*dmprof phases* [*--json*|*--jsonl*] _RUN_

Shows the spans, tasks, waits and checkpoints that one process marked with *dmprof.h*(3), up to its
last dump. A span has its count, times, retained heap, peak heap above its start, and the highest
RSS seen while it was open, which is read at most once a millisecond and before large frees.

*--json*
	Print *rows*, *checkpoints* and *dropped*, in bytes and seconds. *peak_heap* and *peak_rss*
	are null with no reading. An *extra* past 63 bits is rounded.

*--jsonl*
	Print a line for each checkpoint, with *extra* exact. *call* goes up at each label *start*.

```
{"ev":"phase","call":1,"label":"start","heap":0,"rss":1904640,"extra":0}
```

# REPORT

*dmprof report* [_OPTION_...] *-o* _FILE.html RUN_

Writes one HTML page that works offline. It has the findings, each linked to its evidence; a
timeline; and a table and flame graph for any dump, or for the change between two. Its address keeps
every choice. A folder of several processes opens as the whole service, and its largest processes
can be opened alone. The page offers the installed policies beside that of *-p*.

To stay under 5 MB, the page folds the smallest stacks into *[others]*; kinds and components stay
exact. *-o -* writes to stdout.

The page quotes a few lines of your source, unless you give *--no-source*.

# FINDINGS

Findings are dmprof's conclusions, the most important first. *report*, *top* and *summary* have them
all, though in a very large run *summary* leaves what grows to *growth*. These are reported:

- lost blocks, endings and gaps in a recording, always;
- a size from 2 MiB and 10% of the program's memory, and a steady leak from a fifth of that size, or
  after *attach* from 256 KiB if it would reach the full size in an hour;
- a heap graph's holder or saving from 4 MiB and 5%, a holder that gained, and a type that is spread
  over smaller holders from 24 MiB.

In the JSON of *why*, *summary*, *growth* and *leaks*, each of *findings* has:

*topic*
	*ended*, *limit*, *lost*, *grows*, *held*, *largest*, *fragmented*, *free*, *copied*,
	*hidden* (what RSS hides or overstates), *waste* or *unseen* (what dmprof could not look
	into). More may be added.

*text*, *bytes*
	What was found, and its size, or 0 if unknown.

*covered*
	The bytes that a scan searched.

*process*, *function*, *source*
	Present where they apply. The last two are in your own code.

*holder*, *type*, *path*
	From a heap graph: what holds the memory, its main objects, and the way to those.

*next*
	A list of changes to make, and of *dmprof* commands that work as typed.

# HOW A PROCESS ENDED

*running*, *exit*, *exec*
	The process still runs, has exited, or ran another program.

*signal*
	It died of a signal other than SIGKILL.

*killed*
	It died of SIGKILL, as from the OOM killer; or it left no last dump, and its status is
	unknown.

*unknown*
	It is a Go program that is gone, with no known status.

*stopped*
	Recording ended while the program ran on, as on a full disk or at a detach.

A process takes no last dump after SIGKILL, an uncatchable crash, or a raw exit system call. Its
status is then known only if its parent was *record* without *-q*, or a recorded process that called
*wait*(2) or the like; *system*(3) and *pclose*(3) do not count.

Every command warns if a process failed, went unrecorded, took no last dump, or stopped recording
other than by a detach; if the peak dump has under 90% of the highest RSS seen; or if the folder has
a newer recording or an unreadable subfolder.

JSON has *ending*; where known, *signal*, *cause* and *exit_status*; *highest_rss*, without the
profiler; and *warnings*, a list of sentences. With no *.status* file, *highest_rss* is null, and
*ending* may be too.

# BAD INPUT

In a run's files, a byte order mark, CRLF, extra white space and upper-case hexadecimal are
accepted. An empty dump, a cut last dump and gaps in the numbers are warnings. Other damage is an
error that gives the file and line, with nothing on stdout. So is a line over 1 MiB, a stack over
8192 frames, contexts nested over 1024 deep, or a dump whose numbers add up to 1 EiB. Control codes
in names are printed as *\\xHH*.

# ENVIRONMENT

*DMPROF_POLICY_DIR*
	The folder of *policies.json*, in place of the installed one. If it has no *l1*, commands
	need *-p*.

*DEBUGINFOD_URLS*
	Servers to ask for debug files. Without it, nothing is downloaded.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Outside a UTF-8 locale, bars are drawn in ASCII.

# EXIT STATUS

0 for success, 1 for bad input or failed I/O, 2 for a bad command line, and 3 if *check* or *policy
lint* found something. *record*, and *why* with a command, end as that command did; see
*dmprof-record*(1).

# EXAMPLES

```
dmprof record -o run -- ./server
dmprof summary --by component,function --at last run
dmprof diff --at first,last run run
```

# SEE ALSO

*dmprof-allocators*(7), *dmprof-python*(7), *dmprof-types*(7)
