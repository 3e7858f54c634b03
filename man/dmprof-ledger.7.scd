dmprof-ledger(7)

# NAME

dmprof-ledger - how dmprof divides memory, and how exact that is

# DESCRIPTION

A dump loads into a _ledger_: entries that never overlap, and that add up to the kernel's Rss +
Swap, within the limits under ACCURACY. Each entry has a kind, a size in each value, and a name in
each dimension. Every report groups those entries.

# KINDS

*heap*
	Resident bytes of live blocks, as requested, charged to the allocating stack.

*heap-slack*
	The rest of those blocks' pages: headers, rounding and freed neighbours. The blocks' stacks
	share it by their bytes on the page.

*heap-free*
	The allocator's resident pages with no live block.

*heap-other*
	The allocator's memory that cannot be divided into those three, because not every block was
	recorded: in snapshots and sampled runs, after a late start, and in Chromium's dumps.
	The arenas of Python's own allocator count here too.

*mmap*
	Anonymous and shared memory, charged to the stack that mapped it.

*file*
	Mapped files other than binaries.

*binary*
	Code, data and bss of the executable and libraries.

*stack*
	Thread stacks.

*profiler*
	dmprof's own memory.

*unknown*
	The rest, such as mappings made by raw system calls.

# VALUES

*--value* takes these. Asking a dump for one that it lacks is an error.

*resident*
	Bytes in RAM or in swap. The default for one process.

*private*
	Resident bytes that no other process maps, and that this one maps only once. They rise when
	a forked worker writes to inherited blocks, while its RSS does not.

*proportional*
	The kernel's Pss + SwapPss: private bytes, and a share of the shared ones. The default for
	*--process all*.

*virtual*, *blocks*
	Address space, and the number of live blocks or mappings.

*allocated*, *allocations*, *temporary*
	The bytes and number of all blocks so far, live or not, and how many were short-lived; see
	*dmprof-churn*(1). For these, *--at* is by default *last*.

*duplicate*, *unused*
	In a heap graph, copied bytes and empty capacity; see *dmprof-types*(7).

Dumps of dmprof's first release and of other profilers lack *private*, *proportional* and
*temporary*.

# DIMENSIONS

*--by* takes these. An entry with no name in a dimension goes under its kind, as in *[heap-free]*.

*kind*
	As above.

*component*
	The name that a policy gives; see *dmprof-policy*(5). Memory whose stack is missing from the
	run is *no-bucket*.

*function*, *source*, *module*
	The name, _PATH:LINE_ and binary of the _owner frame_: the innermost that is not an
	allocation wrapper, such as *operator new*. A runtime's area, or a heap that was not hooked,
	has a name such as *[Java heap]*; see *dmprof-runtimes*(7) and *dmprof-allocators*(7). A
	script's module is its interpreter, and a *binary* entry's is that binary.

*caller*, *caller-source*
	The name and _PATH:LINE_ of the innermost frame in your own code, or else of the owner
	frame. *dmprof-policy*(5) defines both frames.

*holder*
	In a scanned dump, what keeps a block reachable; see *dmprof-leaks*(1).

*type*, *path*
	In a heap graph, a block's class or *[untyped]*, and the way to it from its holder, as in
	*shop.SESSIONS[\*].history*, or else the holder alone. *[\*]* is any element, key or value.
	See *dmprof-heap*(7).

*thread*
	The name of the allocating thread, if recorded, or of a stack's thread.

*context*, *pool*
	The span or task that allocated it, and its pool; see *dmprof.h*(3).

*mapping*
	The mapping's path, *[bss of* _MODULE_*]*, or *[anonymous* _PERMISSIONS_*]* with the address
	if its kind is *unknown*. One named with *PR_SET_VMA* is *[anon:*_NAME_*]*, in a recording
	even if the kernel refused the name.

*process*
	The process's _NAME.PID_.

# THE PEAK

Most commands read the peak dump by default. An allocator keeps freed pages, so the dump with the
highest total may show no owners. The peak is therefore the dump with the most memory in use, among
those within 5% of the highest total less *profiler*. Memory in use leaves out *profiler*,
*heap-slack*, *heap-free* and *heap-other*.

RSS may go on rising while a program frees its data to exit, so a dump up to 10% below the exit dump
is chosen if it has clearly more in use. A sampled run can miss the moment of its peak, so there a
dump within a third of the highest is chosen if it has twice as much in use.

Where no blocks were recorded, and for other profilers, the peak is the highest total. With *--value
private* or *proportional*, one process's peak is the dump with the most of that value.

# ALL PROCESSES AS ONE

With *--process all*, a folder's processes are one ledger. Its dumps are _moments_, numbered from 1,
each with the processes then alive. Every round of timed dumps or snapshots is a moment, and so is a
high point between two rounds. *last* is the last moment, and not the last process's exit. The peak
is the moment with the most live heap, among those within 2% of the highest proportional total less
*profiler*.

A process with no dump at a moment counts with the smaller of its dumps before and after. Since
dumps are not simultaneous, pages that a process unmaps meanwhile can count twice, and a process
that begins or ends can make the total too low; a warning says if that could exceed 10%.

*allocated*, *allocations* and *temporary* include ended processes, and leave out what children
inherited.

# ACCURACY

The program runs on during a dump, so a busy program's total can differ from Rss + Swap by a few
percent. Like Rss, it leaves out hugetlbfs pages.

The kernel gives a process's share of shared pages only for a whole mapping, so *proportional*
spreads it evenly over that mapping's shared pages. Before Linux 6.7, pages that a fork has shared
look like pages that were only read; an affected dump says so.

In a sampled run, *heap* is an unbiased estimate, shown with one standard deviation; the total is
still measured. Estimates that exceed the allocator's memory are scaled to fit. A large excess means
a layout that dmprof does not know, and is instead taken from *unknown* if it fits there. The report
says when either happens.

Where not every block was recorded, *heap-free* comes from glibc's lists of free chunks and Python's
empty pools, and errs low. Chunks that change meanwhile, are in a thread's cache (up to 2 MiB each),
or follow a swapped or damaged one stay *heap-other*. *summary* says if the search for free chunks
was cut short; a snapshot can follow 4 million chunks, *ctl dump* half a million, and most automatic
dumps far fewer.

Chromium's dumps have no slack or free pages, and without symbols show the allocator's and
profiler's regions as *mmap*. Rows that exceed the total are scaled down.

# WHAT RSS HIDES OR OVERSTATES

Beside *rss*, *swap* and *pss*, the *kernel* object of *summary --json* has these sizes:

*huge*
	In transparent huge pages, used or not.

*mapped_again*
	Counted again, because the process maps it more than once.

*lazy_free*
	Given back with MADV_FREE, but not yet taken.

*locked*
	Locked in RAM.

*page_tables*, *socket_buffers*, *unmapped_shared*
	Outside RSS and the total: page tables, data queued in TCP, UDP and Unix sockets, and the
	unmapped parts of open memfd and tmpfs files.

For all processes these are sums, except that *unmapped_shared* is the most that one holds, since
children inherit open files. A shared socket counts with each process, and an automatic dump may
repeat the previous dump's *socket_buffers*. For TCP, the size leaves out the kernel's own records.
A Unix socket's data counts with its sender, and is missed by a recording under a seccomp filter and
by a snapshot from another network namespace.

# THE CGROUP'S ACCOUNT

A dump has its cgroup's account under a memory limit or *memory.high*, or from *snapshot --cgroup*.
A cgroup that is not under the reader's _/sys/fs/cgroup_, as from a sidecar, has no account.
*summary* shows the charge, the limit, the working set, and rows that add up to the charge:
*anonymous*, *page-cache*, *shared* (with tmpfs), *zswap*, *reclaimable-slab*, *kernel*, and *other*
(with socket buffers).

dmprof blames the OOM killer if a process may have died of SIGKILL with its cgroup at 75% of the
limit or more, unless the cgroup's count of OOM kills has not risen. JSON then has *oom*, which is
*certain* if that count confirms it, or *probable* if the count is unreadable or rose too little for
all such deaths. *record* without *-q* saves the count, so that it outlives the cgroup.
