dmprof(1)

# NAME

dmprof - say where every byte of a process's memory is

# SYNOPSIS

*dmprof record* [*-o* _DIR_] [_OPTION_...] *--* _COMMAND_...++
*dmprof snapshot* [*-o* _DIR_] _PID_++
*dmprof summary* [*--by* _DIM_[,_DIM_]] [*-p* _POLICY_] [*--top* _N_] [*--json*|*--brief*] _RUN_

*dmprof csv*|*json*|*list* [*-p* _POLICY_[,_POLICY_]] _FIRST-DUMP_++
*dmprof expand* _DUMP POLICY COMPONENT DEPTH_++
*dmprof pprof* [*-c* _COMPONENT_] [*--pipe*] _DUMP POLICY_++
*dmprof stacktrace* _DUMP_

# DESCRIPTION

*record* runs a program and writes numbered dumps of its memory into a folder. The
other commands read them, at any time, even while the program runs. Results go to
stdout; notes, warnings and, on a terminal, a progress bar go to stderr. Every
command takes *--help*.

# THE LEDGER

A dump loads into entries that never overlap and that add up to the process's
resident memory: the kernel's Rss + Swap. Every report is a grouping of them.

## Kinds

*heap*
	Resident bytes of live blocks, as requested. Charged to the allocating stack.

*heap-slack*
	The rest of the pages that live blocks sit on: headers, rounding and freed
	neighbours. Charged to those blocks' stacks, by their bytes on the page.

*heap-free*
	The allocator's resident pages that hold no live block.

*heap-other*
	The allocator's memory that cannot be split so: in sampled runs, after a late
	start, and in Chromium's dumps.

*mmap*
	Anonymous and shared memory that the program mapped. Charged to the stack
	that mapped it.

*file*
	Mapped files other than binaries.

*binary*
	Code, data and bss of the executable and its libraries.

*stack*
	Thread stacks.

*profiler*
	dmprof's own memory.

*unknown*
	Whatever is left, such as mappings made by raw system calls.

## Dimensions

An entry with no value in a dimension goes under its kind in brackets, as in
*[heap-free]*.

*kind*
	As above.

*component*
	The name that the policy gives. A row whose bucket is in no file is
	*no-bucket*.

*function*, *source*, *module*
	The name, _PATH:LINE_ and binary of the stack's owner frame: the innermost
	that is not an allocation wrapper; see *dmprof-policy*(5). A *binary* entry's
	module is that binary.

*thread*
	The name of the allocating thread, if names were recorded, or of the thread
	whose stack it is.

*context*, *pool*
	The span or task that allocated it, and the program's own pool that it
	belongs to.

*mapping*
	The mapping's path. One without a path is *[bss of* _MODULE_*]* or
	*[anonymous* _PERMISSIONS_*]*, with its address if its kind is *unknown*.

## Estimates

In a sampled run, the bytes and counts of *heap* are unbiased estimates, shown
with an error of one standard deviation. The total stays exact. Estimates that
exceed the allocator's resident bytes are scaled to fit, and the report says so.

## Chromium's dumps

These have no slack or free pages. The allocator's and the profiler's regions are
known by the functions that mapped them, so a run without symbols shows them as
*mmap*. Where rows add up to more than the total, they are scaled down.

# ARGUMENTS

_RUN_, _DUMP_, _FIRST-DUMP_
	A *.heap* file with the rest of its run beside it, or a folder of runs.

_POLICY_
	A label from *policies.json*, or the path of a policy file. *l0*, *l1* and *l2*
	are installed; see *dmprof-policy*(5).

Every command that reads a run takes these options. The first two apply to a
folder, and are ignored for a file.

*--process* _PID_|_NAME_|_NAME.PID_
	The process to read. Among several, it is the one with the highest peak,
	which is named on stderr.

*--at* *peak*|*first*|*last*|_NUMBER_
	The dump to read: by default *peak*, and *first* for _FIRST-DUMP_. The peak
	is the dump with the highest total less *profiler*.

*--sysroot* _DIR_
	Look for the run's binaries under _DIR_.

*--debug-dir* _DIR_
	Look for separate debug files in _DIR_ too. May be repeated.

*--keep*
	Save what symbolizing needs under _PREFIX_*.pre/*, so that the run can move to
	a machine without the binaries.

# COMMANDS

## record

Runs _COMMAND_ with libdmprof.so preloaded, and writes dumps of it and of its
children into _DIR_: as time passes, at the peak and at exit. The program needs no
rebuild and keeps its own allocator.

## snapshot

Writes one dump of a process that runs without the library, from _/proc_ alone. It
has kinds, modules and mappings, but no stacks.

## summary

With no options, shows one dump's kinds, its largest components and functions, the
folder's processes if there are several, and what to try where slack or free pages
are large.

*--by* _DIM_[,_DIM_]
	Show one table instead, nested by these dimensions, with virtual bytes and
	live blocks. Shares are of the total.

*-p*, *--policy* _POLICY_
	The policy that names components. The default is *l1*.

*--top* _N_
	Show _N_ rows at each level, then *[others]*; 0 shows all. The default is 20
	with *--by*, all with *--json*, and otherwise 8.

*--brief*
	Show only the total and the largest kinds and components.

*--json*
	Print bytes, nested once for each dimension (by default *kind*), largest
	first. More keys may be added.

```
{"dump": "run/app.7.0003.heap", "pid": 7, "seconds": 0.5, "reason": "peak",
 "total": 0, "kernel": {"rss": 0, "swap": 0},
 "rows": [{"name": "heap", "resident": 0, "virtual": 0, "blocks": 0, "rows": []}]}
```

It also has *process*, *command*, *allocator*, *coverage* and *processes*, and where
they apply *sample*, *scale*, *trouble* and a row's *error*.

# CLASSIC COMMANDS

These keep the arguments and the output of the analyzer of Chromium's Deep Memory
Profiler. They feed a POLICY_DEEP policy the dump's rows, in which the allocator's
regions and the blocks inside them overlap, and compute its reserved components.
They feed a DMPROF_POLICY_1 policy the ledger.

## csv, json and list

*csv* prints each component's MiB in every dump from _FIRST-DUMP_ on, and *json*
its bytes. *list* prints MiB for that dump alone. Without *-p* (*--policy*), every
labelled policy applies. Policies are printed in the order of their labels.

A POLICY_DEEP policy's columns are those that it declares, then any other name that
got memory, then *unclassified* for what no rule matched. A DMPROF_POLICY_1 policy's
are *second*, its components, and *total*. In CSV, a name that a spreadsheet would
take for a formula starts with an apostrophe.

## expand

Prints one component's resident bytes by their innermost _DEPTH_ + 1 functions.
Memory with no stack is named by its module, thread, mapping or kind.

## pprof

Prints a text profile of resident bytes that *google-pprof* and *go tool pprof*
read. In the ledger, memory with no stack gets one frame for each kind:
0x7000000000000010 for the first kind above, 0x7000000000000020 for the second, and
so on. Stacks are cut at 3400 frames.

*-c*, *--component* _COMPONENT_
	Print only this component.

*--pipe*
	Print what *go tool pprof* can read from a pipe, and *google-pprof* cannot.

## stacktrace

Prints each row's virtual bytes, resident bytes, allocations and frees, then its
functions, innermost first.

# BAD INPUT

A byte order mark, CRLF, blank lines, tabs, trailing spaces, upper-case hexadecimal
and a missing last line break change nothing. Damage is an error that gives the
file, line and cause, with nothing on stdout. An empty dump, a last dump that is
cut, and gaps in the numbers are warnings, and the rest is read. Control codes in
names are printed as *\\x*_HH_.

# LIMITS

Past these, a run is refused:

[[ A line
:[ 1 MiB
|  A stack
:  8192 frames
|  Nested contexts
:  1024
|  A dump's sizes and counts, added up
:  1 EiB

Bucket ids may be any 64-bit number. Dumps are read one at a time, so a long run
takes little more memory than a short one. *dmprof-policy*(5) has the limits of
policies.

# ENVIRONMENT

*DMPROF_POLICY_DIR*
	The folder of *policies.json*, in place of the installed one.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Bars are drawn with blocks in a UTF-8 locale, and otherwise with #. Nothing
	else follows the locale.

*TZ*
	The zone of *json*'s dump_time, and of the local times in Chromium's dumps.

# EXIT STATUS

[[ 0
:[ Success.
|  1
:  Bad input, or failed I/O.
|  2
:  A bad command line.

*record* ends as its command did. Its own failures are 125, 126 and 127, as for
*env*(1).

# EXAMPLES

```
dmprof record -o run -- ./server
dmprof summary run
dmprof summary --by component,function --at last run
dmprof csv -p l1 run > memory.csv
dmprof pprof --pipe run l1 | go tool pprof -top /dev/stdin
```

# SEE ALSO

*dmprof-dump*(5), *dmprof-policy*(5)
