dmprof.h(3)

# NAME

dmprof.h - steer the dmprof memory profiler from inside a program

# SYNOPSIS

```
#include <dmprof.h>

int dmprof_start(size_t sample_bytes);
int dmprof_stop(void);
int dmprof_dump(const char *reason);
int dmprof_purge(void);
int dmprof_counters_get(struct dmprof_counters *counters, size_t counters_size);

dmprof_profile *dmprof_profile_take(void);
const struct dmprof_sample *dmprof_profile_sample(const dmprof_profile *profile,
                                                  size_t index);
void dmprof_profile_free(dmprof_profile *profile);

void dmprof_span_begin(const char *name);
void dmprof_span_end(void);
DMPROF_SPAN(name);
void dmprof_spans_reset(void);
void dmprof_checkpoint(const char *label, uint64_t extra);

dmprof_task *dmprof_task_new(const char *name);
void dmprof_task_enter(dmprof_task *task);
void dmprof_task_leave(dmprof_task *task, const char *waits_for);
void dmprof_task_free(dmprof_task *task);

void dmprof_pool_alloc(const char *pool, void *address, size_t size);
void dmprof_pool_free(const char *pool, void *address);
```

Compile C or C++ with *$(pkg-config --cflags --libs dmprof)*. There is no library of dmprof's to link.
That gives *-ldl*, which has *dlsym*(3) before glibc 2.34.

# DESCRIPTION

Each call finds libdmprof.so through *dlsym*(3) the first time that a source file
makes it. Without the library, calls do nothing, so one binary, PIE or not, serves
with and without it. *-DDMPROF_DISABLE* compiles every call away. The library
exports the same names, for other languages.

Any thread may make any call. Strings are copied, and may be NULL. Calls that do
not balance, and NULL handles, do nothing.

## Recording

*dmprof_start()* records blocks from now on: all of them for 0 or 1, and otherwise
one for about every _sample_bytes_ that are allocated. It may be called again to change the rate. With
*LD_PRELOAD* alone and no folder to write to, nothing is recorded until this call.

*dmprof_stop()* records no more. Blocks that were recorded stay in dumps until they
are freed; all others are *heap-other*.

*dmprof_dump()* returns when a dump with this _reason_ is on disk.

*dmprof_purge()* asks glibc, jemalloc, tcmalloc or mimalloc to give free pages back.
mimalloc 2.0 returns only whole segments, and no allocator empties other threads'
caches.

## Counters and profiles

*dmprof_counters_get()* takes *sizeof(*\*_counters_*)*, so that the structure can
grow. Its fields, all *uint64_t*, are *live_bytes*, *live_blocks*, *peak_bytes*,
*peak_blocks* (at that peak), *total_bytes*, *total_blocks* and *rss_bytes*. They count
recorded heap blocks as requested, and are estimates when sampling. With several
threads, the peak may be off by 32 KiB for each.

*dmprof_profile_take()* copies the live blocks and mappings, with no file.
*dmprof_profile_sample()* returns one of them, or NULL past the end; it lasts until
*dmprof_profile_free()*.

[[ *allocator*
:[ "malloc", "mmap" or "pool"
|  *pool*
:  the pool's name, or NULL
|  *address*, *size_bytes*
:  the block; a pool's host is listed whole
|  *estimated_bytes*
:  all that it stands for: its size, unless sampled
|  *context*
:  its span's path, or ""
|  *stack*, *depth*
:  return addresses, innermost first

## Spans

Spans nest in each thread. They are timed, and what is allocated or mapped inside
one carries its path, such as _request/parse_, as its *context*. *DMPROF_SPAN()* is a
declaration: its span ends with the enclosing scope. A span counts when it ends,
or when its thread does; one that is open at exit does not. *dmprof_spans_reset()*
zeroes the statistics, as after a warm-up. *dmprof phases* prints them.

*dmprof_checkpoint()* notes RSS and the live heap now, with a number of the caller's.
It reaches the disk within a second.

## Tasks

A task is a span that stops and goes on, for event loops and coroutines. It is made
under the current span, and lasts until *dmprof_task_free()*. Between
*dmprof_task_enter()* and *dmprof_task_leave()*, on any thread, it is that thread's
context; spans that begin there are the task's and move with it.

The rest of its time is waiting: for *[start]* until it is first entered, and then
for _waits_for_. Leave with NULL when the task is done.

## Pools

A program's own allocator reports each block that it hands out and takes back. Those
bytes move from the block or mapping that they were carved from to the _pool_ and
the calling stack, so nothing counts twice. One pool may be carved from another.

A block replaces any of the same pool that it overlaps, and goes when its host is
freed, resized or unmapped, so an arena that is reset as a whole need not report each
free. Pool blocks are never sampled, and never change the classic commands' rows.

# RETURN VALUE

Calls that return *int* give 0, or -1 with _errno_ set. Those that return a handle
give NULL without the library or without memory.

# ERRORS

*ENOSYS*
	The library is not loaded.

*ENOENT*
	There is no folder to dump to.

*EIO*
	Recording has stopped after trouble. The dump that meets the trouble gives its
	own error, such as *ENOSPC*.

*ENOTSUP*
	The program's blocks cannot be recorded, or its allocator cannot purge.

*ENOSPC*
	*dmprof_start()* has been given 255 different rates.

*EAGAIN*
	The call came from a signal handler that interrupted the library.

# LIMITS

Names are cut at 1024 bytes. Past 16,384 different names or paths, new ones count
as *[others]*. Spans deeper than 64 count as part of the 64th. The first 100,000
single spans and 1,000,000 checkpoints are kept, and reports say how many more were
dropped; statistics cover them all, with the 99th percentile within 3.2%.

# EXAMPLES

```
void serve(struct request *request)
{
	DMPROF_SPAN("request");
	parse(request);
	dmprof_checkpoint("parsed", request->size);
}
```

```
dmprof record -o run -- ./server
dmprof summary --by context run
dmprof phases run
```

# SEE ALSO

*dmprof*(1), *dmprof-record*(1)
