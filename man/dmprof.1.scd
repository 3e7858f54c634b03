dmprof(1)

# NAME

dmprof - say where every byte of a process's memory is

# SYNOPSIS

*dmprof record* [*-o* _DIR_] [_OPTION_...] *--* _COMMAND_...++
*dmprof attach* [*-o* _DIR_] [_OPTION_...] _PID_++
*dmprof snapshot* [*-o* _DIR_] _PID_++
*dmprof ctl* _PID_ *start*|*stop*|*dump*|*purge*|*scan*|*detach*

*dmprof summary* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*|*--brief*] _RUN_++
*dmprof report* [*-p* _POLICY_] *-o* _FILE.html RUN_++
*dmprof export* *folded*|*svg*|*pprof*|*dhat*|*perfetto* [_OPTION_...] _RUN_++
*dmprof diff* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*] _OLD-RUN NEW-RUN_++
*dmprof growth* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] [*--top* _N_] [*--json*] _RUN_++
*dmprof leaks* [*--by* _DIM_[,_DIM_]] [*--top* _N_] [*--json*] _RUN_++
*dmprof churn* [*--by* _DIM_[,_DIM_]] [*-p* _POLICY_] [*--top* _N_] [*--json*] _RUN_++
*dmprof top* [*--by* _DIM_[,_DIM_]] [*--value* _VALUE_] [*-p* _POLICY_] _RUN_|_PID_++
*dmprof serve* [*--listen* _ADDRESS_:_PORT_] [*-p* _POLICY_] _RUN_++
*dmprof check* [*-p* _POLICY_] [*--base* _RUN_] [*--allow-incomplete*] [*--json*] _BUDGET.json RUN_++
*dmprof phases* [*--json*|*--jsonl*] _RUN_++
*dmprof policy* *suggest* _RUN_ | *lint* _POLICY_ [_RUN_] | *explain* _POLICY RUN FUNCTION_

*dmprof csv*|*json*|*list* [*-p* _POLICY_[,_POLICY_]] _FIRST-DUMP_++
*dmprof expand* _DUMP POLICY COMPONENT DEPTH_++
*dmprof pprof* [*-c* _COMPONENT_] [*--pipe*] _DUMP POLICY_++
*dmprof stacktrace* _DUMP_

# DESCRIPTION

*record* runs a program and writes numbered dumps of its memory into a folder. The
other commands read them, at any time, even while the program runs. Results go to
stdout; notes, warnings and, on a terminal, a progress bar go to stderr. Every
command takes *--help*, and *dmprof --version* prints the version.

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
	The allocator's resident pages that hold no live block. Where not every block was
	recorded, it is known only for glibc; see *Free pages* below.

*heap-other*
	The allocator's memory that cannot be split so: in snapshots and sampled runs, after a late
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

## Values

*summary*, *diff*, *growth* and *export* add up and sort by the one that *--value* names.

*resident*
	Bytes in RAM or in swap. The default for one process.

*private*
	Resident bytes that no other process maps. They rise when a forked worker
	writes to inherited blocks, while its RSS does not.

*proportional*
	The kernel's Pss + SwapPss: private bytes, and a share of the shared ones.
	The default for *--process all*.

*virtual*, *blocks*
	Address space, and the number of live blocks or mappings.

*allocated*, *allocations*, *temporary*
	The bytes and the number of all blocks so far, live or not; and how many of them their
	thread freed before its next allocation. These add up over the run, so for them *--at* is
	by default *last*.

Asking a dump for a value that it lacks is an error. Those of dmprof 1.0 and of other
profilers have no *private* or *proportional* bytes, and no *temporary* allocations.

## Free pages

In a snapshot, in a sampled run and after a late start, dmprof follows glibc's own lists of
free chunks in every arena, and counts as *heap-free* the whole pages that they cover. That
tells memory which the program holds from memory which the allocator keeps. A snapshot also
adds up the free space between live blocks, and *summary* says if that is much.

The figure errs low. The process runs on, so a chunk counts only if it was free when it was read
and agrees with its neighbours. The pages of the chunks in a thread's own cache, at most about
2 MiB for each thread, stay *heap-other*. So does what lies beyond a page in swap or a damaged chunk.

The search reads up to 8 million pages in a snapshot, a million for *ctl dump* and for the first and last of *attach*, and 32768 for
other dumps, or 2048 while a thread waits for one that it did not ask for. A large free chunk
takes two reads, and small ones from one for each page to one each. *summary* says when the search was cut short.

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
	module is that binary. A script's function is a frame like any other, and its
	module is the interpreter. The function of a garbage-collected heap is
	*[V8 heap]*, *[Java heap]* or *[Go heap]*.

*caller*, *caller-source*
	The name and _PATH:LINE_ of the innermost frame in your own code, or of the owner
	frame if there is none. A thread's stack has the caller that created the thread.
	Your code is what lies outside the system's libraries, the interpreters, and the
	folders of toolchains and package managers; see *--own* and *dmprof-policy*(5).

*holder*
	In a scanned dump, what keeps a block reachable: a variable, a thread's stack, the owner
	of a mapping, or *[lost]*; see *dmprof-leaks*(1).

*thread*
	The name of the allocating thread, if names were recorded, or of the thread
	whose stack it is.

*context*, *pool*
	The span or task that allocated it, and the program's own pool that it
	belongs to.

*mapping*
	The mapping's path. One without a path is *[bss of* _MODULE_*]* or
	*[anonymous* _PERMISSIONS_*]*, with its address if its kind is *unknown*.

*process*
	The _NAME.PID_ of the process.

## All processes as one

With *--process all*, *summary*, *diff*, *growth*, *check* and *export* read every
process of a folder as one ledger. Its dumps are _moments_, numbered from 1, each with
the processes that were alive then. Every round of timed dumps or of a snapshot is a
moment. So is the highest time between two rounds, if it is 2% higher than both. *last*
is therefore the last round or a higher time after it, and not the last process's exit.

A process with no dump at a moment counts with the smaller of its dumps before and after.
If one dump is from before another process began, or from after it ended, the pages that
they share still count once. So a total between rounds may be too low, and a warning
says so if that could be by more than 10%.

Whatever the value, the peak is the moment with the most live heap among those within 2%
of the highest proportional total less *profiler*.
*allocated*, *allocations* and *temporary* include processes that have ended, and leave out what a child inherited,
as far as the first dumps after the fork show it.

## What RSS hides or overstates

*summary* explains each of these from 2 MiB and 15% of the program's memory on, and has
it in its JSON's *kernel*.

[[ *huge*
:[ In transparent huge pages, used or not.
|  *mapped_again*
:  Counted again, because the process maps it more than once.
|  *lazy_free*
:  Given back with MADV_FREE, and not yet taken by the kernel.
|  *locked*
:  Locked in RAM.
|  *page_tables*
:  The kernel's page tables. Outside RSS and the total.
|  *unmapped_shared*
:  Open memfd and tmpfs files, less what is mapped. Outside too.

For all processes these are sums, except that *unmapped_shared* is the most that one
holds, since children inherit open files.

## The cgroup's account

If a dump has its cgroup's account, *summary* shows what is charged, the limit, the
working set, and five rows that add up to the charge: *anonymous*, *page-cache*, *shared*
(shared memory and tmpfs), *kernel* and *other*. From 80% of the limit on, it explains the
largest.

A process was killed by the OOM killer if it is *killed*, its cgroup was last seen at 75%
of its limit or more, and the cgroup's count of OOM kills has risen since it began. If the
count cannot be read, or has risen by less than the number of such processes, the reports
say "probably". *record* without *-q* saves the count as _PREFIX_*.oom*, so that it
outlives the cgroup. JSON has *oom* beside *ending*, as *certain* or *probable*.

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
	A *.heap* file with the rest of its run beside it, or a folder of runs. The heap
	profiles of gperftools, jemalloc, Go and pprof serve too, but hold no residency;
	see *dmprof-dump*(5). Any of these files may be gzipped. They must be regular
	files: only a policy or a budget may be a pipe.

_BYTES_
	A number, with or without a unit. *K*, *Ki* and *KiB* are 1024 bytes and *KB* is
	1000, and likewise for *M*, *G* and *T*.

_POLICY_
	A label from *policies.json*, or the path of a policy file. *l0*, *l1* and *l2*
	are installed; see *dmprof-policy*(5).

Every command that reads a run takes these options. The first two apply to a
folder, and are ignored for a file. *export perfetto*, which has every dump, refuses
*--at*.

*--process* _PID_|_NAME_|_NAME.PID_|*all*
	The process to read. Among several, it is the one with the highest peak,
	which is named on stderr. The processes in a folder's _uid-N_ subfolders count
	as its own. One that has no dump is listed by *summary*, but cannot be read.
	*all* is described under THE LEDGER.

*--at* *peak*|*first*|*last*|*scan*|_NUMBER_
	The dump to read: by default *peak*, and *first* for _FIRST-DUMP_. *scan* is the last
	scanned dump, which is the default wherever holders are asked for. The peak
	is the dump with the most memory in use, among those whose total less *profiler*
	is within 5% of the highest. Memory in use leaves out *profiler*, *heap-slack*,
	*heap-free* and *heap-other*. A sampled run can miss the moment of its peak, so there a
	dump within a third is chosen if it has twice as much in use. Where no blocks were recorded, and for other
	profilers' dumps, it is the dump with the highest total less *profiler*. With
	*--value private* or *proportional*, one process's peak has the most of that value.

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

# RECORDING

## record

Runs _COMMAND_ with libdmprof.so preloaded, and writes dumps of it and of its
children. The program needs no rebuild, and keeps its own allocator, input, output,
signals and exit status. When it ends, a short summary goes to stderr, and the names
and lines of its stacks are saved in the folder, so that the program can be rebuilt or
deleted.

A dump is taken:

- when memory is about to fall from a new high, so that the peak dump has at least 90% of
  the true peak (but see LIMITS);
- when RSS has grown by 16 MiB or a sixteenth, so that little is lost to SIGKILL; and near a
  cgroup's memory limit, when it has grown by a quarter of the room that is left;
- at exit, after every destructor, and at exec. A forked child that has no dump yet, and has
  allocated under 1 MiB, takes none at exec; nor at exit, if it inherited over 500 stacks
  and has used less CPU time than 5 ms and a microsecond for each;
- before a signal's default action ends the process. The status, the core dump and what
  *sigaction*(2) reports stay as they would be;
- as time passes. The steps start at 0.1 s, and stretch with the program's age and with
  the cost of a dump: two seconds give at least five, and a week some 280. They fall on
  multiples of the step on the machine's clock, so a service's processes dump together.

Where the process's cgroup has a memory limit, each dump has that group's account.

A process that gives up root for a user who cannot write to the folder goes on in the
subfolder *uid-*_N_, which only that user can write to. It keeps a descriptor of that open
across exec, for the programs that it runs.

*-o*, *--output* _DIR_
	The folder; by default *dmprof-*_COMMAND.PID_. Earlier runs in it are kept. Only
	their owner can read the files, which hold addresses and command lines.

*--interval* _SECONDS_
	Take timed dumps at this fixed step, the first after at least half of one; 0 for none.

*--sample* _BYTES_
	Record one block in about this many bytes, so that a larger block is likelier;
	512K suits a server. 0 and 1 mean every block. Mappings are always recorded.

*--signal* _NAME_
	Also dump on this signal, such as *USR2* or *RTMIN+1*.

*--thread-names*
	Make the thread's name the outermost frame, and the *thread* dimension.

*--leaks*
	Scan for lost blocks with the last dump; see *dmprof-leaks*(1).

*--paused*
	Record no blocks and take no timed dumps until *ctl* or the program says start.

*--no-children*
	Record only the command's own process.

*--no-thread*
	Add no thread, for a program that insists on having only its own, such as
	Chromium's zygote. Dumps then come at the peak, as allocations grow, at the end, and
	when the program asks. *--interval*, *--signal* and *ctl* need the thread.

*--max-disk* _BYTES_
	Keep the folder within this size, for a recording that is left on. Twice a second, if
	it is nearly full, old dumps are thinned so that they lie further apart the older they
	are, and processes that have ended are removed. Each remaining process keeps its first,
	peak and last dumps, and all its stacks. The first process stays, as do the one with the
	highest peak and the last that was killed. If that is too much, dmprof warns. Nothing is
	removed while a command other than *top* or *serve* reads the folder; at the end, such a
	command gets five seconds to finish. dmprof waits for the
	command even with *-q*, and leaves a process behind for as long as a daemon is recorded.

*--jit*
	Give *node* or *java*, which must be the command, the flags that name its functions,
	and move the names from _/tmp/perf-PID.map_ into the run. dmprof then waits for the
	command even with *-q*. Java names only compiled methods, and only if it exits
	normally. If a launcher starts the runtime, pass the flags yourself. For node:
	*--perf-basic-prof --interpreted-frames-native-stack --no-short-builtin-calls*
	*--logfile=+ --no-logfile-per-isolate*. For Java 17 and later:
	*-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit*.

*--no-script-frames*
	Record Python as native code, without its functions, lines and objects.

*-q*, *--quiet*
	Print no summary and save no names. The command then takes dmprof's place, and
	its pid.

On trouble, such as a full disk, recording stops or degrades with one message, and
later dumps are marked. The program runs on, and earlier dumps stay readable. If stderr is
a file or a socket, the message waits for the program's next *free*().

## Python

In CPython 3.9 to 3.14, whether it is the program or is embedded in one, stacks have Python's
functions and lines among the native frames. Its objects are *heap* blocks, and the arenas that
they lie in are the allocator's. The program keeps its own allocator, and imports nothing. Another
version, or a free-threaded build, gets native frames and a warning.

Python keeps some dead objects on free lists, and uses them again without allocating. Such an object
would stay charged to the line that first allocated it, so dmprof has dead dicts, lists and tuples
freed instead. Floats are still reused, as are small ints in 3.14, and the keys that a small dict
gives up when it grows or is cleared. A leak of those may be charged to the line that first had them.

A comprehension is part of the function that it is in, in every version.

Below the outermost Python frame, the interpreter's own native frames are left out, except the
innermost. So are those of a program that links the interpreter statically. Even so Python has many
different stacks, above all in imports, and *--sample* keeps down their cost in memory and on disk.

A Python stack is cut at 512 frames. None is read once the interpreter has begun to shut down. An
interpreter that is loaded by *dlopen*(3) has its objects of up to 16 bytes counted as slack.
Python sees a custom allocator, so *sys.\_debugmallocstats*() leaves out its table of arenas.

## Under a limit

A dump reads no page that is not in RAM, and leaves shared pages shared. Where dmprof and the
program compete, dmprof gives way:

*Address space and data* (*ulimit -v*, *ulimit -d*)
	If malloc, mmap or *pthread_create*() fails for want of what dmprof holds, it takes a
	last dump if it can, stops recording with a message, and unmaps its tables. The call is
	then tried again. About 2 MiB stays mapped, and 70 KiB for each thread. A stack that
	cannot grow, or a *dlopen*() that fails, is not noticed.

*Locked memory* (*mlockall*(2))
	dmprof's memory is neither locked nor counted against the limit. The libgcc_s that it
	loads, about 130 KiB, is both.

*Processes* (*ulimit -u*, and a cgroup's *pids.max*)
	A process does without dmprof's thread, as with *--no-thread*, once a tenth of the limit
	is used; or half, for a limit of 1024 or more. Its dumps then say so.

## attach

Records a process that is already running, until Ctrl-C or for *--for* _SECONDS_, and then
leaves it as it was. It takes *-o*, *--sample*, *--interval*, *-q* and *--force*.
*dmprof-attach*(1) has the details.

## snapshot

Writes one dump of a process that runs without the library, from _/proc_ alone, and
prints its path. It has kinds, modules and mappings, and under glibc *heap-free*, but no stacks. It takes the
permission to trace the process. *-o* (*--output*) is by default
*dmprof-snapshot.*_PID_. Snapshots of one process into one folder form a series, which
*diff --at* and *growth* read.

*--tree*
	Take _PID_'s descendants too. One that cannot be read gets a warning, and is listed as
	*stopped*.

*--cgroup*
	Take every process of _PID_'s memory cgroup and of those below it, and the cgroup's
	account. It reads v2 or v1, under _/sys/fs/cgroup_.

*--interval* _SECONDS_, *--for* _SECONDS_
	Repeat at this step, by default 1, and for this long, by default until Ctrl-C or until
	no process is left.

## ctl

Steers a process that runs under the library, idle or not, and waits for its answer.
_PID_ may be that of its *dmprof record*. Only the process's owner and root may do so.
Another network namespace takes root on the host, or the user who made it. It refuses a
stopped process, and gives up if no answer comes in 10 seconds, plus 10 for each GiB of the
process's RSS.

*start*
	Record blocks. Those from before are *heap-other*.

*stop*
	Record no more blocks. Those that are known still go when they are freed.

*dump*
	Write a dump, and print its path. For a dump inside a container, that leads through
	_/proc/PID/root_.

*purge*
	Ask glibc, jemalloc, tcmalloc or mimalloc to give free pages back.

*scan*
	Write a dump that says what holds each block, and print its path; see *dmprof-leaks*(1).

*detach*
	Take a last dump, end the run and the library's thread, and take out what *attach*
	put in. A later *attach* begins a new run.

# REPORTS

Headlines give the program's memory, and dmprof's own beside it. In tables and JSON, a
total includes the *profiler* row unless the command says otherwise.

## How a process ended

[[ *running*, *exit*, *exec*
:[ As named.
|  *signal*
:  It died of a signal, and a last dump was taken first.
|  *killed*
:  It is gone and left no last dump, as after SIGKILL, the OOM killer, or an exit by a raw system call, which is how Go programs end.
|  *stopped*
:  Recording ended while the program ran on, as on a full disk.

Every command names the signal, and warns of a process that was killed or whose recording
stopped. It also says when the peak dump holds less than 90% of the highest RSS that was
seen, when a _uid-N_ subfolder cannot be read, and when the folder holds a newer recording
than the one that it read. These warnings are part of a table, of the page and of JSON;
exports, *policy*, *phases --jsonl* and the classic commands print them on stderr.

JSON has *ending*, with *signal* or *cause* where they apply; *highest_rss*, which leaves
out the profiler; and *warnings*, a list of sentences. For a run with no *.status* file,
*highest_rss* is null, and so is *ending* unless the last dump's reason tells it.

## Allocators of the program's own

A mapping is charged to the stack that made it. If it is a partly used reservation of
32 MiB or more, or if it filled long after it was made, that stack probably only set up an
allocator, and the reports and exports say that its owner only mapped it. Mark such an
allocator's blocks with *dmprof.h*(3) to see who uses them.

## summary

With no options, shows the lines of your own code that hold the most in one dump, its
kinds, its largest components and functions, the cgroup's account, and what to try where
slack, free pages or what RSS hides are large.

For a folder of several processes, it first shows their proportional total and a tree of
them. Each has its proportional and private bytes at that moment, or *-* if it had none,
its highest private bytes, its ending and its title. The tree keeps the *--top* largest
and their ancestors; those that were killed or stopped count as the largest.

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
	Show only the total, the tree of processes, and the largest kinds and components.

*--json*
	Print bytes, nested once for each dimension (by default *kind*), largest
	first. More keys may be added.

```
{"dump": "run/app.7.0003.heap", "pid": 7, "seconds": 0.5, "reason": "peak",
 "total": 0, "kernel": {"rss": 0, "swap": 0},
 "rows": [{"name": "heap", "resident": 0, "virtual": 0, "blocks": 0, "rows": []}]}
```

It also has *process*, *command*, *allocator*, *coverage* and *processes*, and where
they apply *sample*, *scale*, *trouble* and a row's *error*. Each of *processes* has
its own *ending* and *highest_rss*; its *peak* is null if it has no dump. It also has
*parent*, a pid or null, and *title*, its command line as last set. If the dump knows which
pages are shared, *kernel* also has *pss* and the keys under THE LEDGER. With an account,
there is *cgroup*: *current*, *limit* (or null), *working_set*, and *rows* of *name* and
*bytes*.

## report

Writes one HTML page that works offline. It opens with findings, each a link to its
evidence: what grows and at which line, what is lost, fragmented or un-shared, and how the
run ended. Below are the peak, a timeline that splits by any dimension, and for any dump a
table and a flame graph. Choosing two dumps shows what changed. The page's address keeps
every choice. Its foot has the calls that allocate most often, the keys and the terms.

A folder of several processes opens as the whole service, with its process tree; the
largest processes can be opened alone. The page has the installed policies beside the
one of *-p*. To stay under 5 MB, the smallest stacks are folded into *[others]*; the sums
of kinds and components stay exact.

*--no-source*
	Leave out the few lines of source that are shown around the largest owners, as before
	you send the page to someone who may not read your code.

*-o*, *--output* _FILE_
	The page, or *-* for stdout. Like a run, it is readable by its owner only, and it
	replaces a link of that name rather than following it.

## export

Writes the ledger for another viewer. Memory with no stack stands under its kind, so
totals are those of *summary*. With *--process all*, the process is the outermost frame in
*folded* and *svg*, and a label in *pprof*.

*folded*
	Lines of _outermost;...;innermost VALUE_, for flamegraph.pl and the like.

*svg*
	A flame graph for any browser. A click zooms, as do the arrow keys and Enter, and Esc zooms
	out. */* searches all stacks, including the frames that are too narrow to draw; Enter goes
	to the widest match. *--min* makes the file smaller, and what it folds is not searched.

*pprof*
	profile.proto with lines and inlined frames. It has every memory value as a sample
	type, and the labels kind, component, thread, context, pool and holder. A file is gzipped;
	stdout has a form that *go tool pprof* can read from a pipe.

*dhat*
	Heap blocks for Valgrind's _dh_view.html_: ever allocated, at the peak and at the
	end. Lifetimes and each stack's maximum are estimated from the blocks that are live
	in the dumps, so blocks that came and went between two dumps add nothing to them.

*perfetto*
	A trace with every dump as a heap profile, components and RSS as counters, spans as
	slices and checkpoints as instants.

*-o*, *--output* _FILE_
	Write here, not to stdout, as for *report*.

*-c*, *--component* _COMPONENT_
	Export only this component, as *-p* names it.

*--value* _VALUE_
	A value of the ledger; or the nanoseconds of one process's spans and tasks, under
	their parents: *time*, *running* or *waiting*. These three add up
	over the run, so for them too *--at* is by default *last*. *perfetto* takes the values
	from *resident* to *virtual*, and *dhat* only *allocated*.

*--min* _N_
	Fold stacks with less than _N_, such as 64K or 5ms, into their parent.

## diff

Shows the new dump less the old, largest change first. The rows add up to the change
in the total. They are matched by name, so addresses and rebuilds change nothing: lines
that only moved go by their new numbers, and a rebuilt module's unnamed functions are
one row. *--by* (by default *kind,function*), *--value*, *-p*, *--top* and *--json* are those of
*summary*; the JSON also has *old* and *new*. *--at* and *--process* take one value for
both sides, or _OLD_,_NEW_.

A row's *MAIN CALLER* is the function of your own that accounts for the most of its
change. It is blank if it is the row itself, or if more of the change has no caller in
your code. In JSON it is the row's *caller*. *growth* and *check* show it too; for a row
that is still rising, *growth* goes by the change over the last third of the run.

## growth

Shows each row's course over the dumps from *--at* (by default *first*) on, with the
bytes that it gained and the kind that it mostly is. Rows are ranked by their gain, and
one that is still rising comes first unless another gained 50 times more. It leaves out
the profiler, the dump at exit and the dumps of a shutdown that frees the heap. It needs
five dumps that are apart in time, and reads at most 500. *--by* (by default *function*),
*--value*, *-p* and *--top* are those of *summary*.

Pages that were given back with MADV_FREE are left out. The kernel's count of them is
rough, so a row must change by a twentieth of its own such pages to get a verdict other
than *flat*. Under the total come the rows that
lie outside it, if they change: *[page tables]*, and *[open* _NAME_*]* for memfd and tmpfs
files, with a star for each number in the name. JSON has them in *outside*. With
*--process all*, moments whose total is in doubt are left out, if ten others remain.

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

Work is measured in bytes allocated or touched. A row that stopped rising only when the work
did is judged without the idle time, and its rate is per second of work. A cache that was
still filling at that point looks the same, as does a table that a program builds and then
uses without allocating. Work that lasted under 0.7 s is taken to be start-up.

If memory also swings widely between dumps, a slow leak may be reported as *sawtooth* or
*unsettled*, and its rate is rougher. Record with a shorter *--interval*.

With *--json*, each of *rows* has *name*, *verdict*, *bytes_per_second*, *kind*,
*resident*, *gained*, *idle_seconds* (the time that was left out in judging it), and
*series*, its bytes at each of *times*. *total* is the last of their sum.

## leaks

Shows which blocks a scan found lost, and what holds the rest; see *dmprof-leaks*(1).

## churn

Shows the calls that allocate most often, and how many of their blocks are temporary. See
*dmprof-churn*(1).

## top

Shows a folder or a process live in the terminal: the total over time, and each row's size,
rate and verdict. See *dmprof-top*(1).

## serve

Offers a recording over HTTP, as Prometheus metrics, a pprof profile and the report. It has
no login. See *dmprof-serve*(1).

## check

Prints each budget with its use, and for a broken one the functions that hold or gained
the most. A broken budget gives status 3.

```
{"at": "peak",
 "limits": {"total": "200M", "sqlite": "64M"},
 "increase": {"total": "5%", "sqlite": "1M"}}
```

A name is a component of *-p*, or *total*, which leaves out the profiler. One that the
policy cannot give is an error, never a pass. Where a rule makes names from groups, as
l1's last does, the name must occur in one of the runs. *at* is as *--at*, which
overrides it. *process* is likewise as *--process*; with *all*, the budget is of
proportional bytes. Otherwise *check* says when it judged one process of several, and JSON
counts the rest in *unchecked_processes*. *lost*, beside *limits*, is a limit on lost bytes; see
*dmprof-leaks*(1).

If the process was killed, a limit on *total* is also held against its highest RSS; in JSON,
the row then has *highest_rss* if that was the larger. An incomplete run or base is refused
with status 1: the process's recording stopped, another process of the folder stopped
before any dump, or a _uid-N_ subfolder or a *.status* file cannot be read.

*--allow-incomplete*
	Check an incomplete run all the same, with a warning.

*--base* _RUN_
	The run that *increase* is measured against.

*--json*
	Print *passed*, and *rows* with *name*, *budget*, *passed*, *used*, *allowed* and
	*functions*. As in a budget, *total* leaves out the profiler.

## phases

Shows what a program marked with *dmprof.h*(3), up to its last dump. For each span and
task, slowest first: its count and times, the heap that it retained, and the highest RSS
seen while it was open, which is read at most once a millisecond and before large frees.
Then what tasks waited for, and the checkpoints in order, each with its change.

*--json*
	Print *rows*, *checkpoints* and *dropped*, in bytes and seconds. *peak_rss* is null
	with no reading. An *extra* past 63 bits is rounded; *--jsonl* has it exactly.

*--jsonl*
	Print a line for each checkpoint. *call* goes up at each label *start*.

```
{"ev":"phase","call":1,"label":"start","heap":0,"rss":1904640,"extra":0}
```

## policy

*suggest* _RUN_
	Print a policy of at most 25 components for the recorded program, by library,
	a script's package, namespace, source folder or prefix of names.

*lint* _POLICY_ [_RUN_]
	Find bad patterns, rules that an earlier one hides and an ungrouped _a|b_, and exit
	with 3 if there are any. With a run, also note the rules that never match and the
	largest stacks that are left over.

*explain* _POLICY RUN FUNCTION_
	Show which rules took the stacks that the function is on, and what they matched.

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

## Recording

*record* refuses, with status 126, a program that is static, setuid, built for musl or
another architecture, or built with ASan or TSan. *snapshot* still works on those.

Some memory has no stacks, though the ledger still adds up from the mappings:

- the heap of a program that has a malloc of its own, and Go's, with a warning;
- blocks of a library that was opened with RTLD_DEEPBIND, and of glibc's own
  *\_\_libc\_malloc*(), which count as the allocator's free memory;
- mappings made by raw system calls, which are *unknown*.

The kernel gives a process's share of shared pages only for a whole mapping, so *proportional*
spreads it evenly over the mapping's shared pages. A page that one process maps twice is not
*private*. Before Linux 6.7, pages that a fork has shared look like pages that were only read; a
dump in which that matters says so.

Like Rss, the total leaves out hugetlbfs pages. *snapshot* knows only glibc's heap by
sight; another allocator's is *unknown*.

The peak is watched at *free*, *munmap*, *madvise* and the like. It can miss memory that
goes another way, such as a truncated file, and the moment at which *realloc* holds two
copies. A thread that is about to free memory waits for the peak dump, but for at most 170 ms of
dmprof's work and 1 ms for each thread, or 6 ms when sampling. If it then frees over 5% of RSS before the dump has read
it, the dump says that blocks are missing, or is dropped if an earlier one is better. With
*--no-thread*, it takes the whole dump itself.

A stack is cut at 512 frames, and marked *[cut]*. If a program keeps making new stacks that
deep, as a recursive parser does, they are cut shorter, down to 4 frames. Generated code is unwound by the data that it
gives libgcc's *\_\_register\_frame*(). Code with no unwind data is followed by its frame
pointer, or ends the stack. Off x86-64 every stack is unwound by libgcc,
which is slower; that is untested.

A process that dies of a signal has no last dump, and reads as *killed*, if a thread other than
the main one overflows its stack, if a handler returns to *abort*(3), or if the action was set
by a raw system call. Its other threads run on while the last dump is taken. The main thread
has a hidden signal stack of 256 KiB until it sets its own, and handlers with *SA\_ONSTACK* run there.

A child is followed only if it keeps LD_PRELOAD and the variables below. A program that changes
its user by a raw system call must still be able to write to the folder. A child that cannot is
listed as *stopped*, unless *posix_spawn*(3) made it.

The library adds one thread, which takes no signal of the program's, and four high
descriptors. The thread steps aside for *unshare*(2) and *setns*(2), but not when they
are made as raw system calls. It also steps aside while Python 3.12 or later counts its threads
after a fork. While a process that can become root again has another effective user, the
thread keeps root's access to files. In a C program, a C++ plugin's own *operator new* gives
way to the library's. A *fork*() in a signal handler that has interrupted malloc runs no
*pthread_atfork*(3) handlers. Without *-q*, a signal that another process sends to the whole
process group can reach the command twice.

A seccomp filter could kill the program for the library's system calls, so recording ends
with a dump when *prctl*(2) or libseccomp installs one. A filter that is inherited, or
installed by a raw system call, is not seen, and must allow the calls under SYSTEM CALLS.

## Reading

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

# SYSTEM CALLS

The library makes only these calls, some of them through glibc. systemd's
*SystemCallFilter=@system-service* and Docker's default profile allow them all, or refuse
them in a way that glibc expects.

```
brk capget clock_gettime clone clone3 close close_range exit exit_group
faccessat2 fchmod fchownat fcntl flock fstat ftruncate futex getcwd getdents64
geteuid getpid getppid getrandom getresuid gettid getuid ioctl kill linkat
madvise membarrier mkdirat mlock2 mlockall mmap mprotect mremap munlock
munlockall munmap nanosleep newfstatat openat pipe2 prctl pread64 prlimit64
process_vm_readv process_vm_writev read readlinkat recvfrom recvmsg renameat2
rseq rt_sigaction rt_sigpending rt_sigprocmask rt_sigreturn rt_sigtimedwait
rt_tgsigqueueinfo sched_yield sendto
set_robust_list setfsuid setgroups setregid setresgid setresuid setreuid shmctl
sigaltstack socket statx tgkill unlinkat utimensat wait4 write writev
```

There are two exceptions. A scan for lost blocks calls *ptrace*(2), in a process of its own, which
is all that a filter can then kill. A process that cannot open its own page map, and has no seccomp
filter at all, also calls *mincore*(2).

# ENVIRONMENT

*DMPROF_POLICY_DIR*
	The folder of *policies.json*, in place of the installed one. If it has no *l1*,
	commands need *-p*.

*DEBUGINFOD_URLS*
	Servers to ask for debug files. Without it, the network is never used.

*LC_ALL*, *LC_CTYPE*, *LANG*
	Bars are drawn with blocks in a UTF-8 locale, and otherwise with #. Nothing
	else follows the locale.

*TZ*
	The zone of *json*'s dump_time, and of the local times in Chromium's dumps.

## The library

It also works without *record*. A setuid program ignores these.

	LD_PRELOAD=libdmprof.so DMPROF_OUTPUT=run ./server

*DMPROF_OUTPUT*, *DMPROF_INTERVAL*, *DMPROF_SAMPLE*, *DMPROF_SIGNAL*
	The values of those options. Without a folder, nothing is written.

*DMPROF_THREAD_NAMES*, *DMPROF_LEAKS*, *DMPROF_PAUSED*, *DMPROF_NO_CHILDREN*, *DMPROF_NO_THREAD*, *DMPROF_NO_SCRIPT_FRAMES*
	1 for those options.

*DMPROF_SEED*
	A number that makes sampling repeatable.

*HEAPPROFILE*, *HEAP_PROFILE_TIME_INTERVAL*
	Chromium's names for _DIR/NAME_ and for the interval.

*DMPROF_CHECK_STACKS*
	1 to compare every stack with libgcc's; see *dmprof-dump*(5).

*DMPROF_NO_PAGEMAP_SCAN*
	1 to read the page map as on kernels before 6.7.

# EXIT STATUS

[[ 0
:[ Success.
|  1
:  Bad input, or failed I/O.
|  2
:  A bad command line.
|  3
:  *check* or *policy lint* found something.

*record* ends as its command did. Its own failures are 125, 126 and 127, as for
*env*(1).

# EXAMPLES

```
dmprof record -o run -- ./server
dmprof summary run
dmprof summary --by component,function --at last run
dmprof report -o report.html run
dmprof diff --at first,last run run
dmprof csv -p l1 run > memory.csv
dmprof pprof --pipe run l1 | go tool pprof -top /dev/stdin
```

# SEE ALSO

*dmprof-attach*(1), *dmprof-churn*(1), *dmprof-leaks*(1), *dmprof-serve*(1), *dmprof-top*(1),
*dmprof.h*(3), *dmprof-dump*(5), *dmprof-policy*(5)
