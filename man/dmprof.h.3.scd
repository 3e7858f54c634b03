dmprof.h(3)

# NAME

dmprof.h - steer dmprof from inside a program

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

Compile C or C++ with *$(pkg-config --cflags --libs dmprof)*, which links only *-ldl*.

# DESCRIPTION

The calls find libdmprof.so through *dlsym*(3), and do nothing without it, so one binary serves both
ways. *-DDMPROF_DISABLE* compiles them away. The library exports the same names, for other
languages.

Any thread may make any call. Strings are copied, and may be NULL. Unbalanced calls and NULL handles
do nothing.

## Recording

*dmprof_start()*, *dmprof_stop()*, *dmprof_dump()* and *dmprof_purge()* act as *ctl* does in
*dmprof*(1). A _sample_bytes_ of 0 or 1 records every block, and any other records one for about
that many bytes; another call may change it. A dump is on disk when its call returns. With
*LD_PRELOAD* and no folder, nothing is recorded until *dmprof_start()*.

## Counters and profiles

*dmprof_counters_get()* takes the structure's size, so that it can grow, and fills in *live_bytes*,
*live_blocks*, *peak_bytes*, *peak_blocks* (at that peak), *total_bytes*, *total_blocks* and
*rss_bytes*, all *uint64_t*. They count recorded blocks as requested, and are estimates when
sampling. The peak may be off by 32 KiB for each thread.

*dmprof_profile_take()* copies the live blocks and mappings. *dmprof_profile_sample()* returns one,
valid until *dmprof_profile_free()*, or NULL past the end. A sample has its *allocator* ("malloc",
"mmap" or "pool"), *pool* (or NULL), *address*, *size_bytes*, the *estimated_bytes* that it stands
for, *context* (or ""), and a *stack* of *depth* return addresses, innermost first. A block from
which a pool was carved is listed with its whole size.

## Spans

Spans nest in each thread and are timed. Memory allocated inside one has its path, such as
_request/parse_, as its *context*. *DMPROF_SPAN()* declares a span that ends with its scope. A span
counts once it or its thread ends, so not if it is open at exit. *dmprof phases* prints the
statistics, and *dmprof_spans_reset()* zeroes them.

*dmprof_checkpoint()* notes RSS, the live heap and your _extra_ number, on disk within a second.

## Tasks

A task is a span that can be suspended, for event loops and coroutines. It is made under the current
span, and lasts until *dmprof_task_free()*. From *dmprof_task_enter()* to *dmprof_task_leave()* it
is the calling thread's context, and spans begun there move with it. The rest of its time counts as
waiting: for *[start]* until it is first entered, and then for the cause that _waits_for_ names.
Pass NULL for that when the task is done.

## Pools

A program's own allocator reports each block that it hands out and takes back. Those bytes move to
the _pool_ and the calling stack from their _host_: the block, mapping or other pool that they were
carved from.

A block replaces any of its pool that it overlaps, and is dropped when its host is freed, resized or
unmapped, so an arena need not report each free. Pool blocks are never sampled, and never change the
classic commands' rows.

# ERRORS

A handle is NULL without the library or without memory. Calls that return *int* give 0, or -1 with
_errno_:

*ENOSYS*
	The library is not loaded.

*ENOENT*
	There is no folder to dump to.

*EIO*
	Recording has stopped after trouble. The dump that met the trouble gives its own error.

*ENOTSUP*
	The allocator cannot be recorded, or cannot purge.

*ENOSPC*
	*dmprof_start()* has been given 255 different rates.

*EAGAIN*
	The caller is a signal handler that interrupted the library.

# LIMITS

Names are cut at 1024 bytes. Past 16,384 names or paths, new ones are *[others]*. Spans deeper than
64 count with the 64th. The first 100,000 single spans and 1,000,000 checkpoints are kept;
statistics cover all, with the 99th percentile within 3.2%.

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
