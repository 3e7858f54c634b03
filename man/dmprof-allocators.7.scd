dmprof-allocators(7)

# NAME

dmprof-allocators - how dmprof sees into allocators that are built into a program

# DESCRIPTION

Many programs link their allocator in, as valkey, MongoDB, Chromium, Arrow and Rust's
*tikv-jemallocator* do. *record* and *attach* find such an allocator by its symbols and patch its
functions. Its blocks are then *heap* with their stacks, exact or sampled, and count in scans.
This needs no option, and works on x86-64 and aarch64.

[[ *Allocator*
:[ *Is found*
|  jemalloc, mimalloc, tcmalloc
:  under any prefix, such as *je\_* or *\_rjem\_*, in the executable or in a library, even one that is loaded later
|  any other
:  if the executable defines *malloc* and its relatives, or *operator new*

A process may have up to 16 of them, beside a shared one. Each has its own *heap-slack* and
*heap-free*, and its mappings are named like *[jemalloc in valkey-server]*.
*dmprof ctl* _PID_ *purge* asks each that has a function for it to give its free pages back.

A block has the size that was asked for. Once a program asks its allocator for a block's usable
size, as valkey does, later blocks have that size, since the program may fill them.

# WHEN ONE IS NOT HOOKED

All of an allocator's functions are patched, or none. Otherwise its memory is a closed heap, such as
*[jemalloc heap]*; see *dmprof-ledger*(7). *leaks* then gives no all-clear, a *lost* budget does
not pass, and the finding says why.

[[ *Cause*
:[ *Remedy*
|  Its file is stripped, and does not export the functions
:  Record a build that has its symbols. A separate debug file does not serve.
|  Link-time optimization has inlined its functions
:  Build without that, or with the system's allocator.
|  The process may not change its code, as under *MemoryDenyWriteExecute*
:  Record it outside that policy, or with a shared allocator.
|  A function has a breakpoint, or code that dmprof cannot move
:  After *attach*, try *record*, which can patch more.
|  It has no such functions, like PartitionAlloc's other partitions
:  Use *-p chromium*, which goes by the mappings' names.

A jemalloc that was built with profiling can write its own profiles, which dmprof reads.
pyarrow uses malloc with *ARROW_DEFAULT_MEMORY_POOL=system*.

A compiler may inline a function into only some of its callers. So an allocator is withdrawn while the program runs,
and is a closed heap from then on, if:

- it hands out addresses whose *free* was not seen, or frees blocks that it was not seen to make;
- its slow paths are called from outside its hooked functions;
- it fills much more memory than it was asked for;
- the program resets or destroys one of jemalloc's arenas, which frees blocks with no call for each.

An allocator of no known family is not hooked at all if the executable was built with link-time
optimization, or if its other code does not call it both to allocate and to free. If a compiler has
inlined only some calls, and few enough to pass these checks, their blocks count as slack or free pages.

A scan is refused while an allocator that may be inlined has been seen to allocate, but never to free.

If the allocator that is not hooked is the executable's own *malloc*, the program has only its
mappings recorded, with a warning.

# LIMITS

Patching makes a few pages of the module's code private. A program that checks its own code for
changes can notice. A detach puts the code back.

After *attach*, a library that is loaded later is hooked when its allocator first maps memory, so its
very first blocks have no stacks.

mimalloc lets only the thread that owns a page give it back, so *purge* frees little of its memory.

A library is searched only if it has thread-local variables and imports *madvise*, as these
allocators do. Its file must still be at its path. CPython's own mimalloc is not patched, since its
objects are recorded through Python's hooks.

A program's own pools are not found; mark their objects with *dmprof.h*(3).

# SEE ALSO

*dmprof-record*(1), *dmprof-attach*(1), *dmprof-leaks*(1), *dmprof-ledger*(7)
