/*
 * Lets a program steer dmprof, the memory profiler; dmprof.h(3) is the manual.
 *
 * There is nothing to link. Each call finds the library if it is preloaded, and otherwise does
 * nothing: it returns NULL, or -1 with errno set to ENOSYS. -DDMPROF_DISABLE leaves only that.
 * Strings are copied, and any thread may make any call.
 */
#ifndef DMPROF_H
#define DMPROF_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/* The heap, as requested; estimates when sampling. Later releases only add fields at the end. */
struct dmprof_counters {
	uint64_t live_bytes, live_blocks;
	uint64_t peak_bytes, peak_blocks;
	uint64_t total_bytes, total_blocks;
	uint64_t rss_bytes;
};

/* One live block or mapping. It lasts as long as its profile. */
struct dmprof_sample {
	const char *allocator; /* "malloc", "mmap" or "pool". */
	const char *pool;      /* The pool's name, or NULL. */
	const void *address;
	uint64_t size_bytes;
	uint64_t estimated_bytes; /* All that it stands for: its size, unless it was sampled. */
	const char *context;      /* Such as "request/parse"; "" outside any span. */
	const void *const *stack; /* Return addresses, innermost first. */
	size_t depth;
};

typedef struct dmprof_profile dmprof_profile;
typedef struct dmprof_task dmprof_task;

#ifdef DMPROF_BUILDING_LIBRARY
#define DMPROF_CALL_ __attribute__((__visibility__("default")))
#else
#define DMPROF_CALL_ static __inline__ __attribute__((__always_inline__, __unused__))
#endif

/* Records every block from now on, or one in sample_bytes on average. */
DMPROF_CALL_ int dmprof_start(size_t sample_bytes);
DMPROF_CALL_ int dmprof_stop(void);
DMPROF_CALL_ int dmprof_dump(const char *reason);
DMPROF_CALL_ int dmprof_purge(void);
DMPROF_CALL_ int dmprof_counters_get(struct dmprof_counters *counters, size_t counters_size);

DMPROF_CALL_ dmprof_profile *dmprof_profile_take(void);
/* NULL past the end. */
DMPROF_CALL_ const struct dmprof_sample *dmprof_profile_sample(const dmprof_profile *profile,
							       size_t index);
DMPROF_CALL_ void dmprof_profile_free(dmprof_profile *profile);

DMPROF_CALL_ void dmprof_span_begin(const char *name);
DMPROF_CALL_ void dmprof_span_end(void);
DMPROF_CALL_ void dmprof_spans_reset(void);
DMPROF_CALL_ void dmprof_checkpoint(const char *label, uint64_t extra);

DMPROF_CALL_ dmprof_task *dmprof_task_new(const char *name);
DMPROF_CALL_ void dmprof_task_enter(dmprof_task *task);
DMPROF_CALL_ void dmprof_task_leave(dmprof_task *task, const char *waits_for);
DMPROF_CALL_ void dmprof_task_free(dmprof_task *task);

DMPROF_CALL_ void dmprof_pool_alloc(const char *pool, void *address, size_t size);
DMPROF_CALL_ void dmprof_pool_free(const char *pool, void *address);

/* A span that ends with the enclosing scope. */
#define DMPROF_SPAN(name) DMPROF_SPAN_AT_(name, __COUNTER__)

/* Nothing below is part of the interface. */
#ifndef DMPROF_BUILDING_LIBRARY

#ifdef __cplusplus
#define DMPROF_CAST_(type, value) reinterpret_cast<type>(value)
#else
#define DMPROF_CAST_(type, value) ((type)(value))
#endif
#if defined(__cplusplus) && __cplusplus >= 201103L
#define DMPROF_NULL_ nullptr
#else
#define DMPROF_NULL_ NULL
#endif

#ifdef DMPROF_DISABLE
#define DMPROF_FORWARD_(returned, name, arguments)                                                 \
	__typeof__(&(name)) dmprof_none_ = DMPROF_NULL_;                                           \
	if (0)                                                                                     \
	returned dmprof_none_ arguments
#else
#include <dlfcn.h>

/* Not a weak symbol, which the linker of a non-PIE program may settle as absent for good. */
static __inline__ __attribute__((__unused__)) uintptr_t dmprof_find_(uintptr_t *kept,
								     const char *name)
{
	uintptr_t found = __atomic_load_n(kept, __ATOMIC_RELAXED);
	if (!found) {
		int saved_errno = errno;
		found = DMPROF_CAST_(uintptr_t, dlsym(DMPROF_NULL_, name));
		if (!found) {
			(void)dlerror();
			found = 1;
		}
		errno = saved_errno;
		__atomic_store_n(kept, found, __ATOMIC_RELAXED);
	}
	return found;
}

#define DMPROF_FORWARD_(returned, name, arguments)                                                 \
	static uintptr_t dmprof_kept_;                                                             \
	uintptr_t dmprof_found_ = dmprof_find_(&dmprof_kept_, #name);                              \
	if (dmprof_found_ > 1)                                                                     \
	returned DMPROF_CAST_(__typeof__(&(name)), dmprof_found_) arguments
#endif

#define DMPROF_DO_(name, arguments) DMPROF_FORWARD_((void), name, arguments)
#define DMPROF_RETURN_(name, arguments, absent)                                                    \
	DMPROF_FORWARD_(return, name, arguments);                                                  \
	errno = ENOSYS;                                                                            \
	return absent

/* clang-format off */
DMPROF_CALL_ int dmprof_start(size_t sample_bytes)
{ DMPROF_RETURN_(dmprof_start, (sample_bytes), -1); }
DMPROF_CALL_ int dmprof_stop(void)
{ DMPROF_RETURN_(dmprof_stop, (), -1); }
DMPROF_CALL_ int dmprof_dump(const char *reason)
{ DMPROF_RETURN_(dmprof_dump, (reason), -1); }
DMPROF_CALL_ int dmprof_purge(void)
{ DMPROF_RETURN_(dmprof_purge, (), -1); }
DMPROF_CALL_ int dmprof_counters_get(struct dmprof_counters *counters, size_t counters_size)
{ DMPROF_RETURN_(dmprof_counters_get, (counters, counters_size), -1); }
DMPROF_CALL_ dmprof_profile *dmprof_profile_take(void)
{ DMPROF_FORWARD_(return, dmprof_profile_take, ()); return DMPROF_NULL_; }
DMPROF_CALL_ const struct dmprof_sample *dmprof_profile_sample(const dmprof_profile *profile,
							       size_t index)
{ DMPROF_FORWARD_(return, dmprof_profile_sample, (profile, index)); return DMPROF_NULL_; }
DMPROF_CALL_ void dmprof_profile_free(dmprof_profile *profile)
{ DMPROF_DO_(dmprof_profile_free, (profile)); }
DMPROF_CALL_ void dmprof_span_begin(const char *name)
{ DMPROF_DO_(dmprof_span_begin, (name)); }
DMPROF_CALL_ void dmprof_span_end(void)
{ DMPROF_DO_(dmprof_span_end, ()); }
DMPROF_CALL_ void dmprof_spans_reset(void)
{ DMPROF_DO_(dmprof_spans_reset, ()); }
DMPROF_CALL_ void dmprof_checkpoint(const char *label, uint64_t extra)
{ DMPROF_DO_(dmprof_checkpoint, (label, extra)); }
DMPROF_CALL_ dmprof_task *dmprof_task_new(const char *name)
{ DMPROF_FORWARD_(return, dmprof_task_new, (name)); return DMPROF_NULL_; }
DMPROF_CALL_ void dmprof_task_enter(dmprof_task *task)
{ DMPROF_DO_(dmprof_task_enter, (task)); }
DMPROF_CALL_ void dmprof_task_leave(dmprof_task *task, const char *waits_for)
{ DMPROF_DO_(dmprof_task_leave, (task, waits_for)); }
DMPROF_CALL_ void dmprof_task_free(dmprof_task *task)
{ DMPROF_DO_(dmprof_task_free, (task)); }
DMPROF_CALL_ void dmprof_pool_alloc(const char *pool, void *address, size_t size)
{ DMPROF_DO_(dmprof_pool_alloc, (pool, address, size)); }
DMPROF_CALL_ void dmprof_pool_free(const char *pool, void *address)
{ DMPROF_DO_(dmprof_pool_free, (pool, address)); }
/* clang-format on */

DMPROF_CALL_ void dmprof_end_scope_(const int *scope)
{
	(void)scope;
	dmprof_span_end();
}

#define DMPROF_SPAN_AT_(name, number) DMPROF_SPAN_NAMED_(name, number)
#define DMPROF_SPAN_NAMED_(name, number)                                                           \
	const int dmprof_scope_##number                                                            \
		__attribute__((__cleanup__(dmprof_end_scope_), __unused__)) =                      \
			(dmprof_span_begin(name), 0)

#endif
#endif
