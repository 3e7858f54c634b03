/*
 * Records the objects that CPython's own allocator carves out of its arenas. pymalloc passes large
 * requests on to malloc, where they are recorded like any other. mimalloc serves them all.
 */
#include "format/mimalloc.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/free_filter.h"
#include "runtime/hooks/hooks.h"
#include "runtime/python/hooks.h"
#include "runtime/python/interpreter.h"
#include "runtime/track/blocks.h"

enum {
	DOMAIN_RAW = 0,
	DOMAIN_MEM = 1,
	DOMAIN_OBJECT = 2,
	LARGEST_OBJECT_BYTES = 512,
	FRAME_CHUNK_BYTES = 16 << 10,
	DEBUG_HOOK_BYTES = 24,         /* What Python's debug hooks add to each request. */
	ARENA_FUNCTION_BYTES = 256,    /* The most that the function which maps an arena takes. */
	SEGMENT_FUNCTION_BYTES = 1024, /* Likewise for mimalloc's. */
	LEAST_SEGMENT_BYTES = MIMALLOC_SEGMENT_BYTES / 2,
	FIRST_BLOCK_BYTES = 4 << 10,
};

static struct {
	size_t largest_bytes; /* Larger objects go on to malloc. */
	python_allocator real[DOMAIN_OBJECT + 1];
	_Atomic uintptr_t segment_pc; /* A place from which mimalloc has called mmap. */
} objects;

static ALWAYS_INLINE bool is_small(size_t size_bytes)
{
	return size_bytes - 1 < objects.largest_bytes;
}

static ALWAYS_INLINE bool may_be_recorded(const void *block)
{
	return sampler.is_dense || UNLIKELY(free_filter_may_hold((uintptr_t)block));
}

/* Like block_record(), for an object. */
static NEVER_INLINE void *object_record(void *block, size_t size_bytes, const call_site *caller)
{
	recording_mode mode = LOAD(recorder.mode);
	if (LIKELY(mode == RECORDING_EXACT && block))
		block_record_as(block, size_bytes, caller, BLOCK_OF_INTERPRETER);
	else if (mode == RECORDING_SAMPLED && sample_is_due(size_bytes))
		block_record_sample(block, size_bytes, caller);
	return block;
}

static NEVER_INLINE void *malloc_due(const python_allocator *real, size_t size_bytes)
{
	void *block = real->malloc(real->context, size_bytes);
	if (LOAD(recorder.mode) == RECORDING_SAMPLED)
		block_record_sample(block, size_bytes, &CALLER());
	else
		object_record(block, size_bytes, &CALLER());
	return block;
}

static ALWAYS_INLINE void *object_malloc(const python_allocator *real, size_t size_bytes)
{
	recording_mode mode = LOAD(recorder.mode);
	if (is_small(size_bytes) &&
	    (mode == RECORDING_SAMPLED ? sample_is_due(size_bytes) : mode == RECORDING_EXACT))
		return malloc_due(real, size_bytes);
	return real->malloc(real->context, size_bytes);
}

static NEVER_INLINE void *object_calloc(const python_allocator *real, size_t count,
					size_t size_bytes)
{
	void *block = CLEARING(real->calloc(real->context, count, size_bytes), count * size_bytes);
	size_bytes = product_or_max(count, size_bytes);
	return is_small(size_bytes) ? object_record(block, size_bytes, &CALLER()) : block;
}

static NEVER_INLINE void *realloc_and_record(const python_allocator *real, void *block,
					     size_t size_bytes)
{
	live_block old =
		may_be_recorded(block) ? block_resize_begin(block, size_bytes) : (live_block){ 0 };
	/* If it moves to malloc, the new block is recorded before the old one has been copied. */
	bool leaves_arena =
		old.bucket && old.size_bytes <= LARGEST_OBJECT_BYTES && !is_small(size_bytes);
	if (leaves_arena)
		missed_add(old.address, old.size_bytes);
	void *moved = real->realloc(real->context, block, size_bytes);
	if (leaves_arena)
		missed_remove(old.address);
	if (old.bucket)
		(moved ? block_resize_done : block_resize_failed)(&old);
	if (!moved || !is_small(size_bytes))
		return moved;
	/*
	 * A block that came from malloc stays there however small it gets, and was just recorded.
	 */
	live_block twice =
		may_be_recorded(moved) ? block_resize_begin(moved, size_bytes) : (live_block){ 0 };
	if (twice.bucket)
		block_resize_done(&twice);
	return object_record(moved, size_bytes, &CALLER());
}

static ALWAYS_INLINE void *object_realloc(const python_allocator *real, void *block,
					  size_t size_bytes)
{
	/* Growing a list begins with a realloc of nothing. */
	if (!block)
		return object_malloc(real, size_bytes);
	if (!is_small(size_bytes) && !may_be_recorded(block))
		return real->realloc(real->context, block, size_bytes);
	return realloc_and_record(real, block, size_bytes);
}

static NEVER_INLINE void forget_and_free(const python_allocator *real, void *block)
{
	block_forget(block);
	real->free(real->context, block);
}

static ALWAYS_INLINE void object_free(const python_allocator *real, void *block)
{
	if (may_be_recorded(block))
		forget_and_free(real, block);
	else
		real->free(real->context, block);
}

/* The context stays Python's own, so that a thread which sees half of the change is unharmed. */
#define DEFINE_HOOKS(name, domain)                                                                 \
	static void *name##_malloc(void *context __attribute__((unused)), size_t size_bytes)       \
	{                                                                                          \
		return object_malloc(&objects.real[domain], size_bytes);                           \
	}                                                                                          \
	static void *name##_calloc(void *context __attribute__((unused)), size_t count,            \
				   size_t size_bytes)                                              \
	{                                                                                          \
		return object_calloc(&objects.real[domain], count, size_bytes);                    \
	}                                                                                          \
	static void *name##_realloc(void *context __attribute__((unused)), void *block,            \
				    size_t size_bytes)                                             \
	{                                                                                          \
		return object_realloc(&objects.real[domain], block, size_bytes);                   \
	}                                                                                          \
	static void name##_free(void *context __attribute__((unused)), void *block)                \
	{                                                                                          \
		object_free(&objects.real[domain], block);                                         \
	}

DEFINE_HOOKS(raw, DOMAIN_RAW)
DEFINE_HOOKS(mem, DOMAIN_MEM)
DEFINE_HOOKS(obj, DOMAIN_OBJECT)

static void keep_block(void *context __attribute__((unused)), void *block __attribute__((unused)))
{
}

/*
 * A daemon thread of CPython 3.10 that wakes after the interpreter's state was freed reads it, and
 * crashes. Alone, the process has nearly always ended by then, but our last dump takes time. So
 * that state counts as freed, and stays until the next interpreter's is freed.
 */
static void free_but_interpreter(void *context, void *block)
{
	static void *_Atomic last_seen;
	static void *kept;
	void *interpreter = python.main_interpreter();
	if (interpreter) {
		STORE(last_seen, interpreter);
	} else if (block && block == LOAD(last_seen)) {
		object_free(&(python_allocator){ .free = keep_block }, block);
		STORE(last_seen, NULL);
		void *earlier = kept;
		kept = block;
		block = earlier;
	}
	objects.real[DOMAIN_RAW].free(context, block);
}

/*
 * While tracemalloc runs, returns its copy of the allocator that it wraps; otherwise NULL. It calls
 * through that copy and puts it back when it stops, so hooks that were above it would be dropped.
 * Its three copies lie side by side, in an order of their own, and are its hooks' contexts.
 */
static python_allocator *find_under_tracemalloc(int domain)
{
	python_allocator top[DOMAIN_OBJECT + 1];
	for (int i = DOMAIN_RAW; i <= DOMAIN_OBJECT; i++)
		python.get_allocator(i, &top[i]);
	uintptr_t first = (uintptr_t)top[DOMAIN_MEM].context;
	return python_owns((uintptr_t)top[DOMAIN_OBJECT].malloc) &&
			       (uintptr_t)top[DOMAIN_RAW].context == first + sizeof(*top) &&
			       (uintptr_t)top[DOMAIN_OBJECT].context == first + 2 * sizeof(*top)
		       ? top[domain].context
		       : NULL;
}

static python_allocator get_allocator(int domain)
{
	python_allocator top;
	python.get_allocator(domain, &top);
	return *(find_under_tracemalloc(domain) ?: &top);
}

static void set_allocator(int domain, python_allocator allocator)
{
	python_allocator *copy = find_under_tracemalloc(domain);
	if (copy)
		*copy = allocator;
	else
		python.set_allocator(domain, &allocator);
}

static void hook_domain(int domain)
{
	static const python_allocator hooks[] = {
		{ NULL, raw_malloc, raw_calloc, raw_realloc, raw_free },
		{ NULL, mem_malloc, mem_calloc, mem_realloc, mem_free },
		{ NULL, obj_malloc, obj_calloc, obj_realloc, obj_free },
	};
	python_allocator real = objects.real[domain] = get_allocator(domain);
	if (domain == DOMAIN_RAW && !python.has_mimalloc) {
		real.free = free_but_interpreter;
		set_allocator(domain, real);
		return;
	}
	objects.largest_bytes =
		python_hooks_largest_bytes() - (real.context ? DEBUG_HOOK_BYTES : 0);
	python_allocator hooked = hooks[domain];
	hooked.context = real.context;
	set_allocator(domain, hooked);
}

/* Since 3.15 mimalloc, where it is used, serves the raw domain too. */
static int first_hooked_domain(void)
{
	unsigned minor = LOAD(python.layout)->minor;
	return minor == 10 || (minor >= 15 && python.has_mimalloc) ? DOMAIN_RAW : DOMAIN_MEM;
}

static void install(void)
{
	python.has_mimalloc = python_find_heap() == PYTHON_HEAP_MIMALLOC;
	for (int domain = first_hooked_domain(); domain <= DOMAIN_OBJECT; domain++)
		hook_domain(domain);
}

/*
 * Python resets its allocators when it is initialized again, and a wrapper that came before ours
 * puts back what it had found. An unknown allocator is left alone, since it may be calling ours.
 */
static void reinstall_if_dropped(void)
{
	python_allocator now = get_allocator(DOMAIN_OBJECT);
	if (now.free == obj_free)
		return;
	python_heap heap = python_plain_heap();
	bool is_plain = heap != PYTHON_HEAP_UNKNOWN;
	if (is_plain)
		python.has_mimalloc = heap == PYTHON_HEAP_MIMALLOC;
	if (is_plain && now.free != objects.real[DOMAIN_OBJECT].free)
		diagnostics_mark("Python's allocator was replaced while it ran, so some of its "
				 "objects may be missing, or stay after they were freed");
	for (int domain = first_hooked_domain(); domain <= DOMAIN_OBJECT; domain++)
		if (is_plain || get_allocator(domain).free == objects.real[domain].free)
			hook_domain(domain);
}

/*
 * Python takes a lock to tell its allocator, and a thread that waits there lets the collector run.
 */
static void reinstall_unless_busy(void)
{
	static atomic_bool is_busy;
	if (atomic_exchange(&is_busy, true))
		return;
	reinstall_if_dropped();
	is_busy = false;
}

size_t python_hooks_largest_bytes(void)
{
	return python.has_mimalloc ? SIZE_MAX : LARGEST_OBJECT_BYTES;
}

void python_hooks_attach(void)
{
	if (!python_attach())
		return;
	python.has_object_hooks = true;
	install();
}

void python_hooks_detach(void)
{
	python_detach();
	if (!python_is_loaded() || !python.has_object_hooks)
		return;
	/* Another wrapper may have come since, and will go on calling ours. */
	if (get_allocator(DOMAIN_OBJECT).free != obj_free)
		return;
	for (int domain = first_hooked_domain(); domain <= DOMAIN_OBJECT; domain++)
		set_allocator(domain, objects.real[domain]);
	python.has_object_hooks = false;
}

static bool is_pymalloc_mapping(uintptr_t caller_pc)
{
	python_arena_allocator arenas;
	python.get_arena_allocator(&arenas);
	return caller_pc - (uintptr_t)arenas.allocate < ARENA_FUNCTION_BYTES;
}

static bool is_mimalloc_mapping(uintptr_t caller_pc)
{
	return caller_pc - objects.segment_pc + SEGMENT_FUNCTION_BYTES < 2 * SEGMENT_FUNCTION_BYTES;
}

/* Once the hooks are on mimalloc, returns whether a mapping of the interpreter's is mimalloc's. */
static bool notice_with_mimalloc(size_t size_bytes, uintptr_t caller_pc)
{
	/*
	 * The only other large ones are those of the module mmap, which detaches the thread first.
	 */
	if (size_bytes >= LEAST_SEGMENT_BYTES && python.running_state())
		objects.segment_pc = caller_pc;
	else if (size_bytes == FRAME_CHUNK_BYTES)
		reinstall_unless_busy();
	return is_mimalloc_mapping(caller_pc);
}

bool python_hooks_notice_mapping(uintptr_t start, size_t size_bytes, uintptr_t caller_pc)
{
	if (python.has_object_hooks && python.has_mimalloc)
		return python_is_loaded() && python_owns(caller_pc) && process_is_watched() &&
		       notice_with_mimalloc(size_bytes, caller_pc);
	/*
	 * Arenas were 256 KiB until 3.9, and a build for huge pages has 2 MiB. The same function
	 * maps smaller chunks for frames, and an interpreter that is started again needs one of
	 * those even if its old arenas have room.
	 */
	bool is_arena = size_bytes == 256 << 10 || size_bytes == 1 << 20 || size_bytes == 2 << 20;
	bool is_chunk = size_bytes == FRAME_CHUNK_BYTES && python.has_object_hooks;
	bool is_segment = size_bytes >= LEAST_SEGMENT_BYTES;
	if (!(is_arena || is_chunk || is_segment) || !process_is_watched())
		return false;
	if (!LOAD(python.layout)) {
		/* When sampling, no stack may have passed through the interpreter yet. */
		ENTERED(state);
		if (state)
			modules_locate(caller_pc);
	}
	if (!python_is_loaded() || !python_owns(caller_pc))
		return false;
	if (is_segment ? python_find_heap() != PYTHON_HEAP_MIMALLOC
		       : !is_pymalloc_mapping(caller_pc))
		return false;
	if (is_segment)
		objects.segment_pc = caller_pc;
	/* Earlier than its first arena, Python may still replace its allocators, and drop ours. */
	if (atomic_exchange(&python.has_object_hooks, true)) {
		reinstall_if_dropped();
		return !is_chunk;
	}
	install();
	/* The block for which it was mapped comes before the hooks, in the second slice. */
	if (is_segment)
		missed_add(start + -start % MIMALLOC_SEGMENT_BYTES + MIMALLOC_SLICE_BYTES,
			   FIRST_BLOCK_BYTES);
	return true;
}

void python_hooks_await_walks(void)
{
	if (!python_is_loaded() || !python.is_finalizing() || !process_has_tables())
		return;
	uint64_t deadline = process_age() + SECOND;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		while (state != this_thread.state && LOAD(state->is_entered) &&
		       process_age() < deadline)
			system_sleep(MILLISECOND / 10);
}
