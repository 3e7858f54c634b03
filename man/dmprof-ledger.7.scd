dmprof-ledger(7)

# NAME

dmprof-ledger - how dmprof divides a process's memory, and how exact that is

# DESCRIPTION

A dump is a process's memory at one moment. It loads into a _ledger_: entries that never overlap, and that add up to
the kernel's Rss + Swap, within the limits under ACCURACY. Each entry has a kind, a size in each value, and a name
in each dimension. Every report groups those entries.

# KINDS

*heap*
	Resident bytes of live blocks, as requested. Charged to the allocating stack.

*heap-slack*
	The rest of the pages that live blocks sit on: headers, rounding and freed
	neighbours. Charged to those blocks' stacks, by their bytes on the page.

*heap-free*
	The allocator's resident pages that hold no live block; see FREE PAGES.

*heap-other*
	The allocator's memory that cannot be divided into those three, because not every block was
	recorded: in snapshots and sampled runs, after a late start, and in Chromium's dumps. The arenas
	of pymalloc, Python's allocator, count here as glibc's do, and their empty pools as *heap-free*.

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

# VALUES

*summary*, *diff*, *growth* and *export* add up and sort by the value that *--value* names.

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

*duplicate*, *unused*
	In a heap graph, the bytes of blocks that equal an earlier one, and of capacity that holds no element; see
	*dmprof-types*(7).

Asking a dump for a value that it lacks is an error. Dumps of dmprof's first release and of other
profilers have no *private* or *proportional* bytes, and no *temporary* allocations.

# DIMENSIONS

*--by* groups entries by one or more of these. An entry that has no name in a dimension goes under
its kind in brackets, as in *[heap-free]*.

*kind*
	As above.

*component*
	The name that the policy gives; see *dmprof-policy*(5). Memory whose stack is missing
	from the run's files is *no-bucket*.

*function*, *source*, *module*
	The name, _PATH:LINE_ and binary of the stack's owner frame: the innermost
	that is not an allocation wrapper; see *dmprof-policy*(5). A *binary* entry's
	module is that binary. A script's module is its interpreter. The function of a runtime's area is its name, such as
	*[Java heap]*; see *dmprof-runtimes*(7), and also CLOSED HEAPS.

*caller*, *caller-source*
	The name and _PATH:LINE_ of the innermost frame in your own code, or else of the owner
	frame; see THE CALLER in *dmprof-policy*(5).

*holder*
	In a scanned dump, what keeps a block reachable, such as a variable, or *[lost]*; see
	*dmprof-leaks*(1) and *dmprof-python*(7).

*type*
	In a dump from *snapshot --heap* or *--core*, a block's class, as in *dict*, *shop.Order* or
	*std::vector<Event>*. A buffer counts with the object that owns it. Any other block is *[untyped]*.

*path*
	The way from the holder to the block, without indexes, keys and a container's inner
	nodes, as in *shop.SESSIONS[\*].history[\*]*. Where that is not known, it is the holder.

*thread*
	The name of the allocating thread, if names were recorded, or of the thread
	whose stack it is.

*context*, *pool*
	The span or task that allocated it, and the program's own pool that it
	belongs to; see *dmprof.h*(3).

*mapping*
	The mapping's path. One without a path is *[bss of* _MODULE_*]* or
	*[anonymous* _PERMISSIONS_*]*, with its address if its kind is *unknown*. One that the
	program named with *PR_SET_VMA* is *[anon:*_NAME_*]*; a recording has that name even if
	the kernel refused it.

*process*
	The _NAME.PID_ of the process.

# CLOSED HEAPS

A closed heap is that of a jemalloc, mimalloc, tcmalloc or PartitionAlloc whose blocks were not
recorded, as in a stripped binary or a snapshot. All of the program's code shares it, so its
function, caller and mapping are *[jemalloc heap]* or the like, and not the code that made it grow.
Its module is the file that holds the allocator. *dmprof-allocators*(7) says when one can be hooked.

In a recording, it is known by the names of its mappings or by the code that mapped them. For a
stripped file, that file must still be at its path. In a snapshot, and for memory from before an
attach, it is a judgement, and the kind stays *unknown*: with jemalloc or mimalloc loaded, the heap
is the mappings that were made with *MAP_NORESERVE*, and with tcmalloc all anonymous ones.

# WAITING LINES

Libraries such as Arrow, polars and DuckDB allocate in threads that run no Python. That memory goes
to the Python line that was waiting for it, and the *caller* is then marked, as in *load [waiting]*.
A line waits while an extension that it called has released the GIL. No line is named:

- while another Python thread is in such a call, or has ever made one to the same package and is
  still alive;
- for a thread that another package created;
- for Python's own modules, such as *time* and *select*, except *ctypes*;
- if the interpreter was loaded with *dlopen* after the recording began.

A waiting line is also charged with what a closed heap gained in its time. That is a rise, and not
an owner: a line that reuses freed memory gets too little, and a fall is taken from the latest rises
first. RSS is read every 5 to 50 ms, so that much of a rise may go to the next line or to none.
What the heap gains while the GIL is held, or with *--no-thread*, has no line.

# THE PEAK

Most commands read the peak dump by default. An allocator keeps freed pages, so the dump with the highest total may
show no owner. The peak is therefore the dump with the most memory in use, among those whose total less *profiler*
is within 5% of the highest. Memory in use leaves out *profiler*, *heap-slack*, *heap-free* and *heap-other*.

RSS may go on rising while a program frees its data to exit. So if the exit dump is the highest, a
dump within 10% of it is chosen if it has a tenth of that total more in use.

A sampled run can miss the moment of its peak, so there a dump within a third of the highest is
chosen if it has twice as much in use. Where no blocks were recorded, and for other profilers'
dumps, the peak is the dump with the highest total less *profiler*. With *--value private* or
*proportional*, one process's peak is the dump with the most of that value.

# ALL PROCESSES AS ONE

With *--process all*, *summary*, *diff*, *growth*, *check* and *export* read every process of a
folder as one ledger. Its dumps are _moments_, numbered from 1, each with the processes that were
alive then. Every _round_ of timed dumps or snapshots is a moment. So is the time between two rounds at which the total was
highest, if it is 2% higher than both. *last* is the last moment, and not the last process's exit.

A process with no dump at a moment counts with the smaller of its dumps before and after. Where a process began or ended during another's dump, the total may be too low; a
warning says if that could be by more than 10%.

Whatever the value, the peak is the moment with the most live heap among those within 2%
of the highest proportional total less *profiler*.
*allocated*, *allocations* and *temporary* include processes that have ended, and leave out what a child inherited,
as far as the first dumps after the fork show it.

# ACCURACY

## The total

The program runs on during a dump, so a busy program's total can differ from the kernel's Rss + Swap by a few percent. *summary --json* has the kernel's own figures in *kernel*. Like Rss, the
total leaves out hugetlbfs pages.

## Shared pages

The kernel gives a process's share of shared pages only for a whole mapping, so *proportional*
spreads it evenly over the mapping's shared pages. A page that one process maps twice is not
*private*. Before Linux 6.7, pages that a fork has shared look like pages that were only read; a
dump in which that matters says so.

The dumps of one moment are not simultaneous. If a process unmaps shared pages between its own
dump and another's, or exits during a round of *snapshot*, its share of those pages counts twice
in that moment.

## Sampled runs

The bytes and counts of *heap* are unbiased estimates, shown with one standard deviation; the total is still
measured. Estimates that exceed the allocator's resident bytes are scaled to fit. An excess of over three standard
deviations means a layout that dmprof does not know, and is instead taken from *unknown* if it fits there. The report
says when either happens.

## Chromium's dumps

The dumps of Chromium's Deep Memory Profiler have no slack or free pages. The allocator's and the
profiler's regions are known by the functions that mapped them, so a run without symbols shows
them as *mmap*. Where rows add up to more than the total, they are scaled down.

## Allocators of the program's own

A mapping is charged to the stack that made it. If it is a partly used reservation of
32 MiB or more, or if it filled long after it was made, that stack probably only set up an
allocator, and the reports and exports say that its owner only mapped it. Mark such an
allocator's blocks with *dmprof.h*(3) to see who uses them.

# FREE PAGES

In a snapshot, in a sampled run and after a late start, dmprof follows glibc's own lists of
free chunks in every arena, and counts as *heap-free* the whole pages that they cover. A snapshot also
adds up the free space between live blocks, and *summary* says if that is much.

The figure errs low. Chunks that change meanwhile stay *heap-other*, as do those in a thread's own cache (at most about
2 MiB a thread), and those beyond a page in swap or a damaged chunk.

*summary* says if the search ran out of reads. A snapshot has 8 million; *ctl dump* and the first and last dumps of
*attach* have 1 million; a dump that holds up a thread has 2048; and any other has 32768. A free chunk takes
at most two.

# WHAT RSS HIDES OR OVERSTATES

These sizes are keys of *kernel* in *summary --json*. Any that is large is also a finding; see
*dmprof*(1).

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
|  *socket_buffers*
:  Queued in its TCP, UDP and Unix sockets. Also outside RSS and the total.
|  *unmapped_shared*
:  Open memfd and tmpfs files, less what is mapped. Also outside RSS and the total.

For all processes these are sums, except that *unmapped_shared* is the most that one
holds, since children inherit open files.

For TCP, *socket_buffers* is the data alone, without the kernel's records of it. What waits in a Unix
socket counts with its sender, and is missed by a recording under a seccomp filter and by a snapshot from
another network namespace. A socket that several processes have open counts with each. Where the kernel's tables are slow to read, an automatic dump may repeat the last size.

# THE CGROUP'S ACCOUNT

A dump has its cgroup's account if the cgroup has a memory limit or *memory.high*, or if *snapshot --cgroup* took
it. *summary* then shows what is charged, the limit, the working set, and rows that add up to
the charge: *anonymous*, *page-cache*, *shared* (shared memory and tmpfs), *zswap* and
*reclaimable-slab* where cgroup v2 has any, *kernel*, and *other*, which has the socket buffers.
Once the charge reaches 80% of the limit, or of *memory.high* if that is lower, it explains the
largest row. JSON has *high* where that is set. A cgroup that is not under the reader's
_/sys/fs/cgroup_, as from a sidecar, has no account, and *snapshot* warns.

dmprof blames the OOM killer if a process took no last dump and may have died of SIGKILL, its cgroup was last seen at 75%
of its limit or more, and the cgroup's count of OOM kills has risen since it began. If the
count cannot be read, or has risen by less than the number of such processes, the reports
say "probably". *record* without *-q* saves the count as _PREFIX_*.oom*, so that it
outlives the cgroup. JSON has *oom* beside *ending*, as *certain* or *probable*.

# SEE ALSO

*dmprof*(1), *dmprof-record*(1), *dmprof-policy*(5), *dmprof-dump*(5)
