dmprof-dump(5)

# NAME

dmprof-dump - the files of a dmprof run

# DESCRIPTION

Each process image, from a fork or exec to the next exec or the exit, writes a _run_: text files
with the prefix _P_, which is _DIR/NAME.PID_. _NAME_ may hold dots, and gets *-2*, *-3* and so on if
the prefix is taken. Dumps are numbered from 0001, in four or more digits.
The other pages also call a whole folder a run.

_P.NNNN_*.heap*
	One dump.

_P.NNNN_*.buckets*, *.names*, *.stacks*
	The stacks, names and allocation counts that are new in that dump.

_P_*.maps*
	A copy of _/proc/PID/maps_.

_P_*.status*, *.events*
	How the process ended, and its checkpoints and single spans.

_P_*.oom*
	*oom_kill* _N_: the cgroup's count when *record* found the process killed.

_P_*.wait*
	*wait_status* _N_: what *wait*(2) told *record* of a command that failed or took no last
	dump.

_P_*.symbols*, *.symbols.id*, _DIR_*/dmprof.lines*
	Saved names; see SYMBOLS.

_P_*.pre/*
	The symbols and DWARF that *--keep* saved.

_P_*.thinned*, _DIR_*/dmprof.lock*
	Empty. The first says that *--max-disk* has removed dumps, and the second is locked while it
	removes them.

_DIR_*/dmprof.full*
	Empty. The disk was nearly full, so processes may have left no file.

A file appears only when whole, and a *.heap* after the others of its number. Only *.events* and
*.status* change in place. Any file outside *.pre/* may be gzipped as *.gz*; the plain form wins.
Copy a folder whole, since a forked child may need its parent's files; without them, its small rows
from before the fork count as *no-bucket*.

When *--max-disk* removes a dump, its other three files are prepended to the next dump's. In
*.names* and *.stacks*, each then follows a line *# part* _NUMBER_, and readers skip parts already
read.

*.heap*, *.buckets*, *.maps* and *.symbols* are the formats of Chromium's Deep Memory Profiler,
whose analyzer reads them. Readers skip unknown sections, keys, lines and trailing columns, and *#*
comments.

Sizes are decimal bytes, and addresses hexadecimal. Resident, or "committed", means in RAM or swap.
A _bucket_ is a call stack with a 64-bit id. _TEXT_ is the rest of a line, possibly empty, with
*\\xHH* for a backslash, a control character, or a space at either end.

# PACKED LINES

_PACKED_ is a row of Base64 VLQ numbers. A digit (*A*-*Z*, *a*-*z*, *0*-*9*, *+*, */*) holds five
bits, the lowest first, plus 32 if another follows. A _difference_ of 0, -1, 1, -2 is written as 0,
1, 2, 3. A _step_ is a bucket's id less the previous line's, or less 0.

A packed _stack_ ends its line. Its first number is how many inner frames to drop from the file's
last stack, and the frames to add follow, outermost first. A frame is *=* and its difference from
the last frame written; or a _slot_, which stands for the last *=* frame whose address modulo 1021
is that number. Steps, stacks and slots restart after each *end* line.

# DUMPS

```
heap profile: DUMP_DEEP_5
META:
Key: value
GLOBAL_STATS:
                          virtual    committed
NAME VIRTUAL RESIDENT
STACKTRACES:
   virtual  committed
VIRTUAL RESIDENT ALLOCATIONS FREES @ BUCKET
END:
```

Each section begins with its name and a colon. Only GLOBAL_STATS and STACKTRACES are required.
Chromium's MMAP_LIST precedes them, and the sections from REGIONS on, which are dmprof's _format 1_,
follow them. A format 1 dump without *END:* is cut. DUMP_DEEP_6 is read too; 1 to 4 are refused.

## META

Chromium wrote only Time, Reason, CommandLine, RunID and PageSize. Keys that do not apply are
absent.

*Format*
	The version of dmprof's additions: 1.

*Time*, *Seconds*
	Unix time, which is also the file's mtime, and the process image's age. Chromium also wrote
	Time as local _Y/m/d H:M:S_.

*Reason* _TEXT_
	*time*, *growth*, *peak*, *signal* (the user's), *fatal*, *exec*, *exit*, *ctl*, *snapshot*,
	*sandbox*, *limit*, *scan*, *attach*, *detach*, or *checkpoint* for a first dump that was
	taken so that *.events* can be read.

*Requested*
	1 if the program asked for the dump. *Reason* is then the _TEXT_ given to *dmprof_dump*(),
	by default *request*.

*Signal*
	The fatal signal's number.

*CommandLine* _TEXT_, *Title* _TEXT_, *Pid*, *ParentPid*, *PageSize*, *RunID*
	*Title* is the command line as last set. *RunID* is unique to the run.

*Inherits* _RUN-ID NUMBER TEXT_
	First read the *k* lines, script frames and *.stacks* files of the parent whose _NAME.PID_
	is _TEXT_, up to its dump _NUMBER_. The parent may inherit in turn, up to 16 runs in all.

*Total*, *Profiler*, *Heap*
	Resident bytes of the ledger, its *profiler* kind, and live blocks.

*Private*, *Proportional*, *ProfilerPrivate*, *ProfilerProportional*
	*Total* and *Profiler* in those values. A dump without these keys does not say which pages
	are shared.

*Rss*, *Swap*, *Pss*, *Huge*, *LazyFree*, *Locked*, *PageTables*, *MappedAgain*, *UnmappedShared*, *SocketBuffers*
	The kernel's sizes, as in *dmprof-ledger*(7). *Pss* includes SwapPss.

*HighestRss*
	A snapshot's VmHWM.

*CountedBy* pagemap
	smaps was not read, so as not to hold up a thread, and the share of shared pages is an
	earlier dump's.

*FreeSearch*
	Present if glibc's lists of free chunks were followed, which an exact recording does not
	need. It is *all* if every list was followed to its end, *pages* if all free pages were
	found but not all smaller holes, and otherwise *part*.

*Free*, *FreeVirtual*, *FreePrivate*, *FreeProportional*, *FreeHoles*
	The pages that free chunks cover wholly, in each value; and the chunks' bytes on other
	pages.

*FreePools*, *FreeThreadTops*
	Resident bytes in Python's empty pools (part of *Free*), and in the top chunks of glibc's
	thread arenas.

*Clock*, *ReadClock*, *Round*
	Monotonic seconds when the dump began, and when it had read the shared pages. Timed dumps or
	snapshots taken together have one *Round*.

*CgroupCurrent*, *CgroupLimit*, *CgroupHigh*, *CgroupWorkingSet*
	The cgroup's charge, limit, *memory.high*, and charge less inactive page cache.

*CgroupAnonymous*, *CgroupPageCache*, *CgroupShared*, *CgroupKernel*, *CgroupZswap*, *CgroupReclaimableSlab*
	Disjoint parts of the charge. Without the last two keys, *CgroupKernel* includes them and
	socket buffers.

*Allocator*
	*glibc*, *jemalloc*, *tcmalloc*, *mimalloc* or *other*.

*Unhooked* _TEXT_
	_NAME_ *in* _MODULE_*:* _CAUSE_ for each unhooked built-in allocator, joined by semicolons.

*Coverage*
	*exact* if every block was recorded, *sampled* if any was an estimate, *partial* if
	recording was off for a time, and *none* if it never was on.

*SampleBytes*
	The latest mean distance between samples, or 0.

*Attached*, *NoThread*
	1 after *attach*, from which *Seconds* then counts; and 1 with *--no-thread*.

*ShortStacksSince*, *SampledSince*, *NearLimit*
	The *Seconds* from which dmprof shortened stacks or sampled to bound its memory; and 1 if a
	cgroup's limit caused that.

*CpuSeconds*
	The process's CPU time, less the dumping thread's.

*DumpSeconds*, *TimedDumpSeconds*, *UnrecordedSeconds*
	The time spent in earlier dumps, in timed ones alone, and with recording off.

*CheckedStacks*, *DifferingStacks*
	With *DMPROF_CHECK_STACKS*, the stacks that libgcc also unwound, and those that differed.

*DroppedSlices*, *DroppedCheckpoints*
	Events left out of *.events*.

*Lost*, *ScanSeconds*, *PauseSeconds*
	A scan's lost bytes, duration and pause.

*ScanRefused* _TEXT_, *Trouble* _TEXT_
	Why a scan was refused, and what degraded the recording.

*HeapGraph*
	*paused* or *core* if the graph is of one moment, *running* if the process was not paused,
	and *partial* if a core lacks some memory. With the last two, *Lost* is absent.

*Core* _TEXT_
	The core file. Resident then means present in that file.

*PythonCollector* off, *PythonClosedInterpreters*
	The cycle collector was off; and how many subinterpreters a free-threaded Python had closed.

*GoProfile*, *GoVersion* _TEXT_, *GoSampleBytes*
	Go's heap profile was *read*, read *early* (before a collection), *unlinked* by the linker,
	turned *off*, of *unknown* layout, or *unreadable*.

## MMAP_LIST

Each line of _/proc/PID/maps_, then the pieces that tile it:

```
  START - END  hooked RESIDENT / RESERVED @ BUCKET
  START - END  unhooked RESIDENT / RESERVED
```

An address in parentheses is clipped to the mapping. The early forms *hooked* _KIND_ *@* _BUCKET_
and *unhooked* _KIND RESIDENT_ are read too, and *PF:* lines are skipped.

## GLOBAL_STATS

The rows are total, absent, file-exec, file-nonexec, anonymous, stack, other, nonprofiled-total, a
nonprofiled- row for each of those six, profiled-mmap and profiled-malloc; dmprof writes no absent
row. A mapping is file-exec or file-nonexec if its path starts with a slash, anonymous if it has
none, stack for *[stack]*, and otherwise other. A nonprofiled- row is the part that no mmap bucket
covers. Malloc blocks lie inside mmap buckets, the allocator's, so the two are never added.

## STACKTRACES

Each bucket's live bytes as requested, their resident part, and its allocations and frees so far. In
format 1, bucket 1 is the allocator's memory and bucket 2 dmprof's, and more columns follow
_BUCKET_, 0 if absent:

```
SLACK ERROR POOLED-VIRTUAL POOLED-RESIDENT SHARED SHARED-PSS SLACK-SHARED SLACK-SHARED-PSS
```

_SLACK_ is the bucket's *heap-slack*. In a sampled run the row holds estimates, and _ERROR_ is the
standard deviation of _VIRTUAL_. _POOLED_ bytes were handed out again by pools. _SHARED_ is the
resident bytes mapped more than once, and _SHARED-PSS_ the process's share of those; the last two
columns say the same of _SLACK_. So *private* is _RESIDENT_ less _SHARED_, and *proportional* is
that plus _SHARED-PSS_.

## REGIONS

Each mapping with its path, then the pieces that tile it:

```
mapping START END PERMISSIONS TEXT
pages HUGE LAZY-FREE LOCKED
KIND VIRTUAL RESIDENT POOLED-VIRTUAL POOLED-RESIDENT BUCKET TEXT
shared SHARED SHARED-PSS
unreserved
```

_KIND_ is *allocator*, *mmap*, *file*, *binary*, *stack*, *profiler* or *unknown*, and _BUCKET_ an
mmap bucket or 0. A piece's _TEXT_ is a binary's path; a stack's thread; *pymalloc*, *Python's
mimalloc* or _NAME_ *in* _MODULE_ for an allocator; or a *PR_SET_VMA* or area name. One backslash
repeats the last non-empty _TEXT_. The optional *pages* describes the mapping, and *shared* and
*unreserved* (*MAP_NORESERVE*) the piece before them. The pieces add up to the total, and those of a
bucket to its row in STACKTRACES.

## SMALL_ROWS

In a dump with over 512 rows, small malloc rows whose bucket is in no *.buckets* file are here, with
their stacks in *.names*. STACKTRACES has only their sum, as bucket 16777216 with the frame
*[small]*.

The first line describes the _usual row_, from which the others are given as differences. It is 0 if
the usual row is private. Otherwise the usual row is wholly shared, and the line gives the process's
share in 65,536ths. Each further line is _PACKED_, with 0 for absent numbers:

- the step, _VIRTUAL_, _SLACK_, the live blocks less 1, _FREES_, and _VIRTUAL_ less _RESIDENT_;
- the resident bytes that are private if the usual row is shared, and otherwise those that are
  shared;
- the difference of _SHARED-PSS_ from the usual share of _SHARED_, rounded to the nearest;
- the last two again, for the slack; and _ERROR_.

## POOLS

```
KIND VIRTUAL RESIDENT BLOCKS BUCKET
```

Live pool blocks. _KIND_ is their host's: *heap*, or a piece's other than *allocator*.

## RISES

```
BYTES BUCKET WAITING-BUCKET
```

The resident bytes that a bucket's mappings gained and kept while a Python stack, _WAITING-BUCKET_,
waited. Readers use it only for a closed heap.

## GO_HEAP

```
objects|stacks VIRTUAL RESIDENT
mapping START
sample BUCKET SIZE SHARE PUBLISHED SWEPT SURVIVED UNSWEPT
```

What the mappings of Go's heap hold. A sample counts one stack's objects of one _SIZE_: those live
in Go's profile (_PUBLISHED_), those that a collection has judged (_SWEPT_) and kept (_SURVIVED_),
and newer ones (_UNSWEPT_). _SHARE_ is their resident part, out of 10000.

## HOLDERS

```
BYTES BLOCKS BUCKET variable|mapping|lost OTHER-BUCKET
BYTES BLOCKS BUCKET stack TEXT
BYTES BLOCKS BUCKET WORD
```

The part of a bucket that one holder kept at a scan. For *variable*, _OTHER-BUCKET_ has one frame,
the variable's address plus 1. For *mapping*, it is the call that mapped it. For *lost*, it is the
leading block's, or 0 for a pool's block, whose host counts instead. _TEXT_ names a thread, and any
other _WORD_ stands for the holder *[*_WORD_*]*.

## HEAP_GRAPH

```
type ID python|c|c++|rust|unknown object|string|array|table|nodes TEXT
holder ID variable|function|other|unreachable|lost TEXT
step ID PARENT TEXT
also PATH HOLDER
blocks BYTES RESIDENT BLOCKS DUPLICATE UNUSED BUCKET TYPE PATH [LEADING-BUCKET]
remark slots|cycle|sample BYTES COUNT TYPE PATH TEXT
```

A dump of *dmprof-heap*(7) has this in place of HOLDERS. Types are numbered from 1, and 0 is
*[untyped]*. Holders and steps are numbered together in the same way, and each is a path: a step
adds its _TEXT_ to the earlier path _PARENT_. *also* names a second holder of a path's blocks.

*blocks* is the part of a bucket that has one type and path; unrecorded blocks are in bucket 0. An
object's buffers add to its bytes, but not to _BLOCKS_. A lost row of a recording ends with its
leading block's bucket.

A *remark* gives what *\_\_slots\_\_* would save on _COUNT_ instances, a lost cycle, or the start of
a string with _COUNT_ copies. Its _PATH_ may be 0.

## OPEN_FILES

```
BYTES COUNT TEXT
```

The unmapped parts of open memfd and tmpfs files, by name. Past 32 names, the rest are *[others]*.

## SPANS and WAITS

```
CONTEXT COUNT TOTAL RUNNING WAITING P99 LONGEST RETAINED PEAK-RSS [PEAK-HEAP]
CONTEXT COUNT WAITING TEXT
```

Statistics of the spans and tasks that have ended, in nanoseconds, including nested spans. _WAITING_
is the time for which a task was not entered, and _RUNNING_ the rest. _RETAINED_ is bytes allocated
less freed, possibly negative, and _PEAK-HEAP_ its highest in any one span. _PEAK-RSS_ is 0 with no
reading. A WAITS row, the second form, gives a task's waiting time for one cause.

# THE LEDGER

A format 1 dump's entries add up to its total. Malloc rows give *heap* and *heap-slack*, divided
among any HOLDERS rows. POOLS rows, and pieces other than the allocator's, give their kinds. Pooled
bytes are subtracted from their hosts. What is left of bucket 1 after *heap* and *heap-slack* is
*heap-free* if the coverage is exact; otherwise at most *Free* bytes of it are, and the remainder is
*heap-other*.

# BUCKETS

```
ID malloc|mmap [t0xADDRESS nMANGLED-TYPE] 0xFRAME...
```

Frames are return addresses, innermost first. Only Chromium wrote types, and it left out buckets of
64 bytes or less.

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
	Frames in this range are in the ELF file _TEXT_, at their address less _BIAS_. _BUILD-ID_
	may be *-*. A library loaded where another had been gets a range from 4000000000000000 up,
	so modules never overlap.

*frame*
	A made-up frame: *[allocator]*, *[profiler]*, *[small]*, *[waiting]* between a native
	thread's frames and those of the Python thread that waited, *[cut]*, or a thread's name.

*line*
	A script frame in the function _TEXT_, with _LINE_ 0 if unknown. Its address is the last
	one's, or 0, plus the hexadecimal _STEP_. Its file is the last *source* with this _SLOT_
	(under 1000), and its module contains the last *interpreter* address. Version 1 has instead
	*script* _ADDRESS LINE INTERPRETER FUNCTION TEXT_, where _FUNCTION_ has its spaces escaped
	and _TEXT_ is the file.

*k*
	The step and stack of a bucket in SMALL\_ROWS.

*label*, *context*
	Numbered from 1; 0 is none. A context's name joins its ancestors' labels and its own with
	slashes.

*bucket*
	Present if the bucket has a thread, a context or a pool. Several buckets may share a stack.

# STACKS

```
dmprof stacks 2
t PACKED
a BUCKET BLOCKS BYTES TEMPORARY
end
```

What each bucket has ever allocated; each file has only what changed. A bucket's first line is *t*:
the step; 0, 1 or 2 for malloc, mmap or pool; _BLOCKS_, _BYTES_ and _TEMPORARY_; and its stack,
unless a *k* line has that. *a* replaces the counts. The first release wrote no _TEMPORARY_.

Version 1 has a tree instead of *t*. *n* is a frame called by the lower-numbered node _PARENT_, or
0, and *s* gives a bucket's innermost node:

```
n ID PARENT ADDRESS
s BUCKET NODE malloc|mmap|pool
```

# STATUS

```
dmprof status 1
Key: value
end
```

It is written when the process begins and about every second, padded with blank lines. With no
*end*, the recording stopped at once.

*Ending*
	*running*, *exit*, *exec*, *signal* or *stopped*. A *running* process is gone if nobody
	holds a *flock*(2) on the file and no process matches *BootID*, *Pid* and *StartTicks* (from
	_/proc/PID/stat_), or if the match has SIGKILL pending.

*Signal*, *Cause* _TEXT_
	The signal's number, or why recording stopped. The cause begins with *not recorded:* if the
	program ran without the library.

*HighestRss*
	The highest RSS seen, less dmprof's own.

*Started*, *StartClock*, *Forked*
	When the image began, in Unix and monotonic time; and 1 if by fork.

*Seconds*, *Pid*, *ParentPid*, *RunID*, *CommandLine*, *CgroupCurrent*, *CgroupLimit*
	As in META. The command line may be cut.

*OomEvents* _TEXT_, *OomKills*
	The file that counts the cgroup's OOM kills, and its count at the start.

*ExitsUnseen*
	1 for Go, which can exit without writing its ending.

*Reaped* _PID STATUS SECONDS_
	A child's *wait*(2) status, and the parent's age then, rounded up. It gives the ending of a
	child that is gone but says *running*. The last 32 exits and 32 deaths by signal are kept.

# EVENTS

```
dmprof events 1
checkpoint TIME HEAP RSS EXTRA TEXT
slice TID BEGIN END CONTEXT
```

Times are the process's age in nanoseconds. A slice is a span, or one stretch of a task's running.
Its context is in a *.names* file that is already whole. Until the last dump, a line with no line
break is still being written.

# SYMBOLS

*.symbols* caches a line _ADDRESS NAME_ for each address of a live stack. A bare address means *??*,
and the last duplicate wins. The cache is rebuilt unless it agrees with the lines *run* _ID_ and
*sum* _CHECKSUM_ of *.symbols.id*.

*dmprof.lines* has what *record* and later commands saved for the whole folder:

```
dmprof lines 1
text TEXT
module ID
call|whole OFFSET FUNCTION SOURCE LINE [FUNCTION SOURCE LINE]...
name OFFSET FUNCTION 0 0
end
```

_FUNCTION_ and _SOURCE_ number the texts from 1, or are 0. _ID_ hashes the module's build id, or
else the run's id and the module's address and path. _OFFSET_ is a return address less the bias, and
its frames come innermost first. *name* means that debug information was not read, and *whole* that
it has no more to say.

# OTHER PROFILERS

The heap profiles of gperftools, jemalloc, Go, V8 and pprof are recognized by their contents, and
read wherever a dump is; those of massif, heaptrack and DHAT are not. The files that are read hold
no residency, so reports show live bytes as allocated. Files named _PREFIX.NNNN_*.heap*, or
jemalloc's _PREFIX.PID.N.CAUSE_*.heap*, form a series; a file of any other name is one dump.

## Text profiles

```
heap profile: BLOCKS: BYTES [BLOCKS: BYTES] @ TYPE
BLOCKS: BYTES [BLOCKS: BYTES] @ 0xFRAME...
MAPPED_LIBRARIES:

heap_v2/RATE
@ 0xFRAME...
  t*: BLOCKS: BYTES [BLOCKS: BYTES]
MAPPED_LIBRARIES:
```

The first pair is live, and the second ever allocated (in jemalloc, only with *prof_accum:true*).
_TYPE_ is *heapprofile* for every block; *heap_v2/*_RATE_ or *heapz_v2/*_RATE_ if sampled; Go's
*heap/*_N_, with a _RATE_ of half _N_; or *growth* or *growthz*, for the stacks that grew the heap.
Sampled pairs are divided by 1 - exp(-_BYTES_ / _BLOCKS_ / _RATE_).

Except for Go's, a file with neither *MAPPED_LIBRARIES:* nor *--- Memory map: ---* is cut. Mappings
may have pprof's short form, _START_*-*_END_*:* _PATH_ *(@*_OFFSET_*)*, and the *--- symbol* section
of *jeprof --raw* gives names. Leading *%warn* lines are reported as trouble, and *f:* and
*frag_util:* lines skipped.

These files have no time but their mtime, so copy them with *cp -p*. They have no build ids, so a
binary must be older than the profile. Leading frames in libtcmalloc or libjemalloc are dropped.
With *HEAP_PROFILE_MMAP*, the program's mappings are *mmap*, and libtcmalloc's spare memory
*heap-other*; if tcmalloc is linked in, live blocks count again as *unknown*.

## .heapprofile

V8's profiles have no object counts. A built-in function's bytes go to its caller, and the smallest
sample is taken as the sampling interval.

## profile.proto

Live bytes are *inuse_space* or *space*, and *alloc_space* is all ever allocated. A profile with
negative or no live bytes is refused, as is Go's of a change. Unnamed addresses are looked up in
their binaries.

The output of *export pprof* reads back with its residency, kinds, threads, contexts and pools, but
without permissions, the kernel's totals, or the mappings of memory that has a stack.
