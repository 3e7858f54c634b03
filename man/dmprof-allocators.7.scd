dmprof-allocators(7)

# NAME

dmprof-allocators - allocators that are built into a program

# DESCRIPTION

Many programs link their allocator in, as valkey, Chromium, Arrow and Rust's *tikv-jemallocator* do.
*record* and *attach* find it by its symbols and patch its code, so that its blocks have stacks and
count in scans. This needs no option.

Both commands find jemalloc, mimalloc and tcmalloc under any prefix, such as *je\_*, in the
executable or in a library whose file still exists, and any other allocator if the executable
defines *malloc* or *operator new*. A process may have up to 16 of them. Each has its own
*heap-slack* and *heap-free*, and its mappings are named like *[jemalloc in valkey-server]*.

Once a program asks for a block's usable size, later blocks are counted at that size, since the
program may fill them. After *attach*, the first blocks of a newly loaded library have no stacks. A
program that checks its own code can notice the patch, which makes a few pages private until a
detach.

# WHEN ONE IS NOT HOOKED

All of an allocator's functions are patched, or none. If none are, its memory is a _closed heap_
(see below), which no scan can judge, and a finding gives the cause:

- The file is stripped and does not export the functions. Record a build with symbols; a separate
  debug file does not serve.
- Link-time optimization may have inlined the functions. Build without it.
- The process may not change its code, as under *MemoryDenyWriteExecute*.
- A function has a breakpoint, or code that dmprof cannot move. *record* can patch more than
  *attach*.
- The allocator has no functions to patch, like PartitionAlloc's partitions other than malloc's. Use
  *-p chromium*.
- The allocator is of no known family, and the rest of the executable does not call it both to
  allocate and to free.
- The hooks were withdrawn during the run, because calls were seen to bypass them, or because the
  program reset or destroyed a jemalloc arena.

A few inlined calls can go unnoticed, and their blocks count as slack or free pages. If the
executable's own *malloc* is not hooked, only mappings are recorded.

A jemalloc that was built with profiling can write its own profiles, which dmprof reads. pyarrow
uses malloc with *ARROW_DEFAULT_MEMORY_POOL=system*.

# CLOSED HEAPS

A closed heap is that of a jemalloc, mimalloc, tcmalloc or PartitionAlloc whose blocks were not
recorded, as in a stripped binary or a snapshot. All of the program's code shares it, so its
function, caller and mapping are *[jemalloc heap]* or the like, and not the code that made it grow.
Its module is the allocator's file, which must still exist if it is stripped.

In a snapshot or from before an attach, the heap is a guess and its kind stays *unknown*: it is the
*MAP_NORESERVE* mappings with jemalloc or mimalloc, and all anonymous ones with tcmalloc.

# A PROGRAM'S OWN POOLS

dmprof cannot see into a program's own pools, and charges each to the stack that allocated or mapped
it. If a mapping is a large, partly used reservation, or filled long after it was made, reports say
that its owner only mapped it. Mark a pool's blocks with *dmprof.h*(3) to see who uses them.
