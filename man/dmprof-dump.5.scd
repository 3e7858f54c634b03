dmprof-dump(5)

# NAME

dmprof-dump - the files of a dmprof run

# DESCRIPTION

A run is the set of text files that one process image wrote. They share a prefix
_P_, which is _DIR/NAME.PID_. _NAME_ may hold dots; it gets *-2*, *-3* and so on
where the prefix is taken. Dumps are numbered from 0001, with more digits after
9999.

[[ _P.NNNN_*.heap*
:[ one dump: memory at one moment
|  _P.NNNN_*.buckets*
:  the stacks that are in STACKTRACES for the first time in that dump
|  _P.NNNN_*.names*
:  the modules, script frames, labels, contexts and stacks of small rows that are new in that dump
|  _P.NNNN_*.stacks*
:  what every stack, live or not, has ever allocated
|  _P_*.maps*
:  the process's mappings, as in _/proc/PID/maps_
|  _P_*.status*
:  whether the process still runs, and if not how it ended
|  _P_*.oom*
:  one line, *oom_kill* _N_: the cgroup's count when *record* found the process killed
|  _P_*.wait*
:  one line, *wait_status* _N_: what *wait*(2) told *record* of a command that took no last dump, or exited with a status other than 0
|  _P_*.events*
:  checkpoints and single spans, if the program made any
|  _P_*.symbols*
:  the analyzer's cache of function names
|  _P_*.symbols.id*
:  the run that the cache is of, and its checksum
|  _P_*.pre/*
:  the symbol tables and DWARF that *--keep* saved
|  _P_*.thinned*
:  empty; it says that *--max-disk* has removed dumps
|  _DIR_*/dmprof.lock*
:  empty; it says that *--max-disk* may thin the folder, and is locked while that happens
|  _DIR_*/dmprof.full*
:  empty; a process began while the disk was nearly full, and later ones may have left no file
|  _DIR_*/dmprof.lines*
:  the names and lines that *record* saved, for all processes of the folder

A file appears under its name only when it is whole, and a *.heap* file appears
after the files of its number. Only *.events* grows in place, and only *.status* is
rewritten in place. The files of a process that became another user may all be in
_DIR_*/uid-*_N_.

When a dump is thinned out, its other three files are put at the front of the next dump's. In
*.names* and *.stacks*, each then follows a line *# part* _NUMBER_, and a reader passes over the
parts that it has read from an earlier file.

A forked child's run may build on its parent's *.names* and *.stacks* files; see *Inherits* below. So
copy a folder whole. Without the parent's files, the child's small rows from before the fork count
as *no-bucket*, with a warning.

Any file outside _P_*.pre/* may be gzipped, with *.gz* added to its name. Where both
forms exist, the plain one is read.

The *.heap*, *.buckets*, *.maps* and *.symbols* files are those of Chromium's
Deep Memory Profiler, whose analyzer reads them. The rest, and the parts marked
"format 1", are dmprof's own. Readers skip sections, keys, rows and lines whose
first word they do not know, and columns after the last that they know.

Sizes are decimal bytes and addresses are hexadecimal. "Resident" (the files say
"committed") means in RAM or in swap. Lines that start with *#* are comments. A
_TEXT_ field is the rest of its line and may be empty; in it, *\\x*_HH_ stands for
a backslash, a control character, or a space at either end.

# PACKED LINES

The most numerous records are _PACKED_: numbers in Base64 VLQ, with nothing between them. A digit is
one of *A*-*Z*, *a*-*z*, *0*-*9*, *+* and */*, worth 0 to 63. It holds five bits of the number, the
lowest first, plus 32 if another digit follows. A _difference_ of 0, -1, 1, -2 and so on is written
as 0, 1, 2, 3 and so on. A _step_ is a bucket's id less that of the last such line, or less 0.

A packed _stack_ takes the rest of its line. Its first number says how many inner frames to drop from
the file's last stack, and the frames to add follow, outermost first. A frame is *=* and its
difference from the last frame that was written, or else a _slot_. That stands for the last frame
written with *=* whose address modulo 1021 is that number. Steps, stacks and slots start afresh after
each *end* line.

# DUMPS

```
heap profile: DUMP_DEEP_5
META:
Key: value
MMAP_LIST:
GLOBAL_STATS:
                          virtual    committed
NAME VIRTUAL RESIDENT
STACKTRACES:
   virtual  committed
VIRTUAL RESIDENT ALLOCATIONS FREES @ BUCKET
REGIONS:
SMALL_ROWS:
POOLS:
RISES:
HOLDERS:
HEAP_GRAPH:
OPEN_FILES:
SPANS:
WAITS:
END:
```

DUMP_DEEP_5 and DUMP_DEEP_6 are read; 1 to 4 are obsolete and refused. Only
GLOBAL_STATS and STACKTRACES are required. MMAP_LIST is Chromium's, and the
sections from REGIONS on are format 1. A format 1 dump without *END:* is cut.

## META

Chromium wrote Time, Reason, CommandLine, RunID and PageSize. A dump with a
Format key has these:

*Format*
	The version of dmprof's additions: 1.

*Time*, *Seconds*
	Unix time, which is also the file's mtime, and the time since this
	process image began. Chromium also wrote Time as local _Y/m/d H:M:S_.

*Reason* _TEXT_
	*time*, *growth*, *peak*, *signal* (the user's), *fatal*, *exec*, *exit*, *ctl*, *snapshot*, *sandbox*, *limit*,
	*scan*, *attach*, *detach*,
	*checkpoint* for a first dump that was taken so that events have a run, or what
	the program passed to *dmprof_dump*(), which is *request* if it passed none.

*Requested*
	1, after *Reason*, if the program asked for the dump. *Reason* is then only its label, whatever
	its text.

*Signal*
	With the reason *fatal*, the number of the signal that ends the process.

*CommandLine* _TEXT_, *Pid*, *ParentPid*, *PageSize*

*RunID*
	The same in all dumps of a run, and different in any other.

*Inherits* _RUN-ID NUMBER TEXT_
	The run builds on that of a parent, whose _NAME.PID_ is _TEXT_. Before its own files, read the
	*k* lines and script frames of the parent's *.names* files, and its *.stacks* files, up to
	the dump with that _NUMBER_. The parent may inherit in turn, up to 16 runs in all.

*Total*, *Profiler*, *Heap*
	Resident bytes of the whole ledger, of its *profiler* kind, and of live
	blocks, so that a dump can be chosen without reading it all.

*Rss*, *Swap*
	The kernel's own sums, from _/proc/PID/smaps_. *Total* is read just after.

*Private*, *Proportional*, *ProfilerPrivate*, *ProfilerProportional*
	The ledger's totals of those values, and its *profiler* kind's. A dump without these keys,
	and so without the others down to *Round*, does not say which pages are shared.

*Pss*, *Huge*, *LazyFree*, *Locked*, *PageTables*
	The kernel's sums. *Pss* includes SwapPss, and *Huge* is transparent huge pages of any kind.

*FreeSearch*
	Present, with the keys below, if glibc's lists of free chunks were followed, which they are not
	where the coverage is exact. It is *all* if every list was followed to its end, *pages* if
	those were that can make up a free page, and otherwise *part*.

*Free*, *FreeVirtual*, *FreePrivate*, *FreeProportional*, *FreeHoles*
	The resident, virtual, private and proportional bytes of the allocator's pages that those
	chunks cover wholly; and the chunks' bytes on other pages.

*MappedAgain*
	Resident bytes that *Total* counts a second or later time, because the process maps the
	same pages more than once.

*UnmappedShared*
	The sum of OPEN\_FILES.

*Title* _TEXT_
	The command line, as the process last set it.

*Clock*, *Round*
	Seconds on the machine's monotonic clock. Dumps that were taken together have the same
	*Round*: timed dumps, and one round of *snapshot*. Other dumps have none.

*HighestRss*
	In a snapshot, the highest RSS that the process has had, which the kernel calls VmHWM.

*ReadClock*
	*Clock* is when the dump began, and this is when it had read which pages are shared. A process
	that exited in between may have left its share to this one. Snapshots do not have it.

*CgroupCurrent*, *CgroupLimit*, *CgroupHigh*, *CgroupWorkingSet*
	Present with a cgroup's account: what it is charged, its limit and its *memory.high* if it has
	them, and the charge less the inactive page cache.

*CgroupAnonymous*, *CgroupPageCache*, *CgroupShared*, *CgroupKernel*, *CgroupZswap*, *CgroupReclaimableSlab*
	Parts of that charge, which add up to no more than it. *CgroupShared* is shared memory and
	tmpfs, which *CgroupPageCache* leaves out. *CgroupKernel* leaves out the last two and socket
	buffers; in a dump without the last two keys, it includes all three.

*Allocator*
	*glibc*, *jemalloc*, *tcmalloc*, *mimalloc* or *other*.

*Unhooked* _TEXT_
	For each built-in allocator that was refused or withdrawn, _NAME_ *in* _MODULE_*:* _CAUSE_, with
	semicolons between them. Absent if there is none.

*Coverage*
	*exact* if every block was recorded, *sampled* if any was an estimate,
	*partial* if recording was off for a time, and *none* if it never was on.

*Attached*
	1 if *dmprof attach* began the run, so that earlier blocks are unknown. *Seconds* then
	counts from that moment.

*SampleBytes*
	The mean distance between samples when last sampling, or 0.

*ShortStacksSince*, *SampledSince*
	The *Seconds* from which dmprof shortened new stacks, and from which it sampled, to bound its own
	memory. Each is absent if it did not.

*NearLimit*
	1 if it did either because a cgroup was near its limit.

*NoThread*
	1 if the run was recorded with *--no-thread*.

*SocketBuffers*
	What the kernel has queued for the process's TCP, UDP and Unix sockets.

*FreeThreadTops*
	Resident bytes in the top chunks of glibc's arenas for threads, if there are any. It is
	written whatever the coverage.

*FreePools*
	Resident bytes in the empty pools and pages of Python's own allocator. They are part of *Free*,
	as the free blocks of its other pools are of *FreeHoles*.

*CpuSeconds*
	The CPU time that the process has used, less that of the thread that took the dump.

*DumpSeconds*, *TimedDumpSeconds*
	The time that the earlier dumps took: all, and those with reason *time*.

*UnrecordedSeconds*
	The part of *Seconds* for which recording was off.

*CheckedStacks*, *DifferingStacks*
	With *DMPROF_CHECK_STACKS=1*, the stacks that libgcc also unwound, and those that differed.

*DroppedSlices*, *DroppedCheckpoints*
	Events left out of *.events* so far. Absent if 0.

*Lost*, *ScanSeconds*, *PauseSeconds*
	Present in a scanned dump: the lost bytes as requested, how long the scan took, and for
	how long the threads were stopped.

*HeapGraph*
	Present with HEAP\_GRAPH. It is *paused* or *core* if the memory is of one moment. It is
	*running* if the process was not paused, and *partial* if a core lacks some of the memory.
	With those two, no block is called lost and *Lost* is absent.

*PythonCollector* off
	Python's collector of cycles was disabled, or its threshold was 0.

*PythonClosedInterpreters* _N_
	How many subinterpreters a free-threaded Python had closed. Absent if 0.

*Core* _TEXT_
	The core file that the dump was made from. Its resident sizes are of what that file holds.

*GoProfile* _WORD_, *GoVersion* _TEXT_, *GoSampleBytes* _N_
	In a Go program, whether its heap profile was *read*; read *early*, before a collection had
	published it; *unlinked* by the linker; turned *off*; of an *unknown* layout; or *unreadable*.

*ScanRefused* _TEXT_
	Why a scan that was asked for was not made.

*CountedBy* pagemap
	The pages were counted without smaps, so as not to hold up a thread. The share of shared pages is
	that of an earlier dump.

*Trouble* _TEXT_
	What degraded the recording. Absent if nothing did.

## GLOBAL_STATS

The rows are total, absent, file-exec, file-nonexec, anonymous, stack, other,
nonprofiled-total, a nonprofiled- row for each of those six, profiled-mmap and
profiled-malloc; dmprof writes no absent row. A mapping is file-exec or
file-nonexec if its path starts with a slash, anonymous if it has none, stack for
*[stack]*, and otherwise other. A nonprofiled- row is the part that no mmap bucket
covers. Malloc blocks lie inside mmap buckets, the allocator's, so the two are
never added.

## STACKTRACES

A row for each bucket with live memory: its live bytes as requested, how many of
those are resident, and its allocations and frees so far. In format 1, bucket 1
is all of the allocator's memory and bucket 2 is dmprof's own, and a row goes on
with up to eight columns that are 0 where absent:

```
... @ BUCKET SLACK ERROR POOLED-VIRTUAL POOLED-RESIDENT
    SHARED SHARED-PSS SLACK-SHARED SLACK-SHARED-PSS
```

_SLACK_ is the bucket's share of the rest of the pages that its blocks sit on, in
exact runs. In sampled runs the row holds unbiased estimates and _ERROR_ is the
standard deviation of _VIRTUAL_. The _POOLED_ bytes are the part of the row that
the program's pools handed out again. _SHARED_ is the resident bytes that are mapped
more than once, and _SHARED-PSS_ the process's share of those: *private* is resident less
_SHARED_, and *proportional* is that plus _SHARED-PSS_. The last two say the same of _SLACK_.

## REGIONS

Each mapping, then the pieces that tile it:

```
mapping START END PERMISSIONS TEXT
pages HUGE LAZY-FREE LOCKED
KIND VIRTUAL RESIDENT POOLED-VIRTUAL POOLED-RESIDENT BUCKET TEXT
shared SHARED SHARED-PSS
unreserved
```

A mapping's _TEXT_ is its path. _KIND_ is *allocator*, *mmap*, *file*, *binary*,
*stack*, *profiler* or *unknown*. _BUCKET_ is the mmap bucket that covers the
piece, or 0 for none. A piece's _TEXT_ is the module's path for *binary* and the
thread's name for *stack*. For *allocator* it is *pymalloc* or *Python's mimalloc* where that allocator's arenas were
recognized by their headers, and _NAME_ *in* _MODULE_ for a built-in allocator's. Otherwise it is any name that the program gave with *PR_SET_VMA*,
or that of a runtime's area.
The pieces add up to the total, and those of a bucket
to its row in STACKTRACES. A *pages* line is about the whole mapping, and a *shared* line
about the piece before it; either is left out if it would be all zeros. *unreserved* says that
the piece before it was mapped with *MAP_NORESERVE*.

A _TEXT_ that is one backslash repeats the section's last _TEXT_ that was not empty.

## SMALL_ROWS

```
SHARE
PACKED
```

In a dump with over 512 rows, a malloc row is here instead of in STACKTRACES if it is under 1 KiB or
under a 16,384th of the heap (a 256th in a run with *Inherits*), and its bucket is in no *.buckets*
file. Its stack is in a *.names* file. STACKTRACES then has the sum of these rows, as bucket 16777216 with the one frame *[small]*.
Chromium's analyzer sees only that sum, and dmprof reads each row in its place.

_SHARE_ is 0 if the usual row is private. Otherwise the usual row is all shared, and the process has
_SHARE_ 65,536ths of it. Each further line has these numbers, which are 0 where absent:

- the step, _VIRTUAL_, _SLACK_, the live blocks less 1, _FREES_, and _VIRTUAL_ less _RESIDENT_;
- the resident bytes that are private if the usual row is shared, and otherwise those that are shared;
- the difference of _SHARED-PSS_ from the usual share of _SHARED_, rounded to the nearest;
- the last two again, for the slack; and _ERROR_.

## POOLS

```
KIND VIRTUAL RESIDENT BLOCKS BUCKET
```

Live blocks of the program's own allocators. _KIND_ is that of the memory they
were carved from: *heap*, or the kind of a piece other than *allocator*.

## RISES

```
BYTES BUCKET WAITING-BUCKET
```

The resident bytes that a bucket's mappings gained while one Python stack was waiting, and have
not lost since. _WAITING-BUCKET_ is that stack, with *[waiting]* as its innermost frame. Readers
use a row only if the mappings are a closed heap; see *dmprof-ledger*(7).

## GO_HEAP

```
objects|stacks VIRTUAL RESIDENT
mapping START
sample BUCKET SIZE SHARE PUBLISHED SWEPT SURVIVED UNSWEPT
```

What the mappings of Go's heap hold. A sample line counts one stack's sampled objects of one _SIZE_:
those live in Go's own profile, all that a collection has judged, those that it left, and later ones.
_SHARE_ is the resident part of such objects, out of 10000. The stack's frames are script frames.

## HOLDERS

```
BYTES BLOCKS BUCKET variable|mapping|lost OTHER-BUCKET
BYTES BLOCKS BUCKET stack TEXT
BYTES BLOCKS BUCKET WORD
```

In a scanned dump, the part of a bucket's live blocks that one holder keeps reachable, at the
instant of the scan. That is a little later than the rest of the dump. _OTHER-BUCKET_ is:

[[ *variable*
:[ a bucket whose one frame is the variable's address plus 1
|  *mapping*
:  the bucket of the call that mapped it
|  *lost*
:  the leading block's bucket; or 0 for a pool's block, whose host counts instead

_TEXT_ is the thread's name. Any other _WORD_, such as *thread-local*, stands for the
holder *[*_WORD_*]*.

## HEAP_GRAPH

```
type ID python|c|c++|rust|unknown object|string|array|table|nodes TEXT
holder ID variable|function|other|unreachable|lost TEXT
step ID PARENT TEXT
also PATH HOLDER
blocks BYTES RESIDENT BLOCKS DUPLICATE UNUSED BUCKET TYPE PATH [LEADING-BUCKET]
remark slots|cycle|sample BYTES COUNT TYPE PATH TEXT
```

A dump of *dmprof-heap*(7) has this in place of HOLDERS. Types are numbered from 1 in order, and 0 is
*[untyped]*. Holders and steps are numbered together in the same way, and each is a path: a holder's
_TEXT_ is its whole name, and a step's is added to that of the earlier path _PARENT_. An *also*
row names a second holder that keeps the blocks of _PATH_.

A *blocks* row is the part of a bucket's live blocks that has one type and one path. An object's
buffers add to its _BYTES_ and _RESIDENT_, but not to _BLOCKS_. Blocks that were not recorded are
in bucket 0, which has no stack. A lost row of a recording ends with its leading block's bucket.

A type has a language, and a sort that says what its blocks are: objects, or a container's text, elements, hash
table or nodes. A *remark* is about a type, and about a path unless that is 0. *slots* has what *\_\_slots\_\_* would save on
_COUNT_ instances. *cycle* has a cycle of lost objects, and the lost bytes of the types on it. *sample* has the beginning of a
string with _COUNT_ copies.

## OPEN_FILES

```
BYTES COUNT TEXT
```

The memfd and tmpfs files that the process holds open, less the parts that it maps, by name.
Past 32 names, the rest are *[others]*.

## SPANS and WAITS

```
CONTEXT COUNT TOTAL RUNNING WAITING P99 LONGEST RETAINED PEAK-RSS [PEAK-HEAP]
CONTEXT COUNT WAITING TEXT
```

Statistics of the spans and tasks that have ended so far, in nanoseconds. Times
include those of nested spans. _WAITING_ is the time that the task was not entered,
and _RUNNING_ the rest. _RETAINED_ is bytes allocated less bytes freed, and may be
negative. _PEAK-HEAP_ is the highest that this count was in any one span. _PEAK-RSS_ is 0 with no reading. A WAITS row gives a task's waiting time
for one cause.

## MMAP_LIST

A line as in _/proc/PID/maps_ for each mapping, then the pieces that tile it:

```
  START - END  hooked RESIDENT / RESERVED @ BUCKET
  START - END  unhooked RESIDENT / RESERVED
```

An address in parentheses lies outside the mapping and is clipped to it. The early
forms *hooked* _KIND_ *@* _BUCKET_ and *unhooked* _KIND RESIDENT_ are read too, and
*PF:* lines are skipped.

# THE LEDGER

A format 1 dump loads into entries that add up to its total:

- each malloc row, less its pooled bytes, is *heap*, and its slack *heap-slack*;
- each piece that is not the allocator's, less its pooled bytes, has its kind;
- each POOLS row has its kind;
- in a scanned dump, each *heap* and *heap-slack* entry is divided among its bucket's HOLDERS rows;
- what is left of bucket 1 after *heap* and *heap-slack* is *heap-free* if the
  coverage is exact. Otherwise up to META's *Free* of it is *heap-free*, and the rest
  *heap-other*. For estimates that exceed bucket 1, see *dmprof-ledger*(7).

# BUCKETS

```
ID malloc|mmap [t0xADDRESS nMANGLED-TYPE] 0xFRAME...
```

Frames are return addresses, innermost first. dmprof writes no types. Chromium
left out buckets of 64 bytes or less; rows without a bucket count as *no-bucket*.

# NAMES

```
dmprof names 2
module START END BIAS BUILD-ID TEXT
frame ADDRESS TEXT
interpreter ADDRESS
source SLOT TEXT
line STEP SLOT LINE TEXT
k PACKED
label ID TEXT
context ID PARENT span|task LABEL
bucket ID THREAD-LABEL CONTEXT POOL-LABEL
end
```

*module*
	Frames from _START_ to _END_ are in the ELF file at the path _TEXT_, at the
	frame's address less _BIAS_. _BUILD-ID_ is hexadecimal, or *-*. A library
	that was loaded where another had been gets a range from 4000000000000000
	up, which no mapping can have, so modules never overlap.

*frame*
	The name of a made-up frame: *[allocator]*, *[profiler]*, *[small]*, *[waiting]* between a native
	thread's frames and those of the Python thread that waited for it, *[cut]* in
	place of frames that were left out, or a thread's name.

*line*
	A made-up frame for a line of a script, in the function _TEXT_; _LINE_ is 0 if it is not known.
	Its address is the last one's, or 0, plus the hexadecimal _STEP_. Its file is that of the last
	*source* line with this _SLOT_, which is under 1000. The last *interpreter* line has an address
	in the module that runs the script.

*script* _ADDRESS LINE INTERPRETER FUNCTION TEXT_
	The same in version 1. _FUNCTION_ is escaped as _TEXT_ is, and so is each of its spaces. The
	last field is the file.

*k*
	A malloc bucket of SMALL\_ROWS: its step and its stack.

*label*, *context*
	Numbered from 1 in order; 0 means none. A context's name is the labels from
	the outermost parent on, joined by slashes.

*bucket*
	Given for a bucket that has any of the three. Buckets with one stack may
	differ in these, or in the sampling rate that was in force.

# STACKS

```
dmprof stacks 2
t PACKED
a BUCKET BLOCKS BYTES TEMPORARY
end
```

What each bucket has allocated so far. Each file holds only what changed since the last. A bucket's
first line is *t*: its step; 0, 1 or 2 for malloc, mmap or pool; _BLOCKS_, _BYTES_ and _TEMPORARY_;
and its stack, unless a *k* line has that. An *a* line replaces the counts. _TEMPORARY_ is the
blocks that their thread freed before its next allocation; the first release did not write it.

Version 1 has no *t* lines, but a tree:

```
n ID PARENT ADDRESS
s BUCKET NODE malloc|mmap|pool
```

*n* is a frame that was called by node _PARENT_, or by nothing for 0; a parent's id is lower than its
child's. *s* gives a bucket's innermost node.

# STATUS

```
dmprof status 1
Key: value
end
```

It is written when the process begins, before any dump, and is padded with blank lines. A file
that is empty or has no *end* is of a recording that stopped at once.

*Ending*
	*running*, *exit*, *exec*, *signal* or *stopped*. A live process holds a *flock*(2) on
	the file. *running* means that the process is gone if nobody does, and no process
	matches *BootID*, *Pid* and *StartTicks*; or if the one that matches has SIGKILL pending.

*Signal*, *Cause* _TEXT_
	With *signal*, its number; with *stopped*, why. A cause that begins with *not recorded:* is
	of a program that ran without the library.

*HighestRss*
	The highest RSS that was seen, less dmprof's own. Absent if none was.

*Started*, *Seconds*
	The Unix time at which the image began, and its age when the file was last written,
	which is about every second.

*Pid*, *ParentPid*, *RunID*, *CommandLine* _TEXT_
	As in a dump. The command line may be cut.

*StartClock*, *Forked*
	When the image began, as a dump's *Clock*; and 1 if it began by fork.

*CgroupCurrent*, *CgroupLimit*, *OomEvents* _TEXT_, *OomKills*
	Present if the cgroup has a memory limit: its charge and limit, the file that counts its
	OOM kills, and that count when the process began.

*ExitsUnseen*
	1 for a Go program, which can end by system calls of its own without writing its ending.

*Reaped* _PID STATUS SECONDS_
	A child that the process has waited for, its status as *wait*(2) gives it, and the process's age
	then, rounded up. There is a line for each of the last 32 that exited and the last 32 that died
	of a signal. Readers take from it the ending of a child that is gone and says *running*.

*BootID*, *StartTicks*
	The machine's boot id, and the start time in _/proc/PID/stat_.

# EVENTS

```
dmprof events 1
checkpoint TIME HEAP RSS EXTRA TEXT
slice TID BEGIN END CONTEXT
```

Times are nanoseconds on the clock of META's Seconds. A slice is a span, or one
stretch of a task's running, on one thread; its context is in a *.names* file that
is already whole. Until the dump at exit or exec, a last line with no line break is
still being written.

# SYMBOLS

```
ADDRESS NAME
```

One name for each address of a live stack: the containing function, without
parameters, template arguments or return type. A bare address means *??*, and the
last duplicate wins.

_P_*.symbols.id* has the lines *run* _ID_ and *sum* _CHECKSUM_. A cache that
disagrees with either is rebuilt.

_DIR_*/dmprof.lines* lists return addresses by module:

```
dmprof lines 1
text TEXT
module ID
call OFFSET FUNCTION SOURCE LINE [FUNCTION SOURCE LINE]...
whole OFFSET FUNCTION SOURCE LINE [FUNCTION SOURCE LINE]...
name OFFSET FUNCTION 0 0
end
```

Texts are numbered from 1, and _FUNCTION_ and _SOURCE_ are such numbers, or 0 if
unknown. _ID_ is a hash of the module's build id, or else of the run's id and the
module's address and path. _OFFSET_ is the address less the module's bias. Frames
come innermost first. *name* marks an address whose debug information was not read,
and *whole* one of which it says no more, so that readers need not open it.

# OTHER PROFILERS

The heap profiles of gperftools, jemalloc, Go, V8 and pprof are read wherever a dump is,
and are known by their contents. Those of massif, heaptrack, DHAT and others are
refused by name. A file of any name is one dump; these names make a series:

[[ gperftools
:[ _PREFIX.NNNN_*.heap*
|  jemalloc
:  _PREFIX.PID.N.CAUSE_*.heap*, numbered from 0; the cause is *f*, *i*_N_, *m*_N_ or *u*_N_

```
heap profile: BLOCKS: BYTES [BLOCKS: BYTES] @ TYPE
BLOCKS: BYTES [BLOCKS: BYTES] @ 0xFRAME...
MAPPED_LIBRARIES:

heap_v2/RATE
@ 0xFRAME...
  t*: BLOCKS: BYTES [BLOCKS: BYTES]
MAPPED_LIBRARIES:
```

The first pair is live, and the second is all that was ever allocated; jemalloc
counts that only with *prof_accum:true*. In a sampled profile, each pair is divided by
1 - exp(-_BYTES_ / _BLOCKS_ / _RATE_). Except for Go's, a file without
*MAPPED_LIBRARIES:*, or pprof's *--- Memory map: ---*, is cut. The mappings may have pprof's short
form, _START_*-*_END_*:* _PATH_ *(@*_OFFSET_*)*. _TYPE_ is one of:

[[ *heapprofile*
:[ every block
|  *heap_v2/*_RATE_, *heapz_v2/*_RATE_
:  sampled
|  *heap/*_N_
:  Go's, sampled at a _RATE_ of half _N_; the comments name its frames
|  *growth*, *growthz*
:  the stacks that made the heap grow, live or not

Leading *%warn* lines are reported as trouble. jemalloc's *f:* and *frag_util:* lines
are skipped. The *--- symbol* section of *jeprof --raw* gives names. *check* refuses
a growth profile, a cut one of Go, and one that has a warning and no rows, unless it is
given *--allow-incomplete*.

These files hold no residency. Where a report says resident, it has live bytes as
allocated, and its total and the peak are of those alone. They have no time but
their mtime, so copy them with *cp -p*. They have no build ids, so a binary must be
older than the profile.

Leading frames in libtcmalloc or libjemalloc are dropped. With
*HEAP_PROFILE_MMAP*, the program's mappings are *mmap*, and those of libtcmalloc,
less the live blocks, are *heap-other*. If tcmalloc is linked in, such a profile
counts the live blocks a second time, as *unknown*.

## .heapprofile

V8's profiles have no counts of objects. A built-in function's bytes go to its caller, and
the sampling interval is taken to be the smallest sample.

## profile.proto

Live bytes are the sample type *inuse_space* or *space*, whatever the file's default,
and *alloc_space* is all that was ever allocated. A profile with no live bytes, or with
negative ones, is refused, and so is Go's of a change over some seconds. The file's own time, functions and lines are used. An address
that it does not name is looked up in the binary of its mapping, by build id if it has
one. To make a series, name the files _PREFIX.NNNN_*.heap*.

The output of *dmprof export pprof* reads back with its residency, kinds, threads,
contexts and pools. The mappings of memory that has a stack, all permissions and the
kernel's own totals are not in it.

# SEE ALSO

*dmprof*(1), *dmprof-policy*(5), *dmprof-ledger*(7)
