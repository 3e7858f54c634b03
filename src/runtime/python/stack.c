#include "capture/sys/arena.h"
#include "runtime/core/real_functions.h"
#include "runtime/python/stack_state.h"

#include <pthread.h>

enum {
	MATCH_DISTANCE = 4, /* How many remembered frames each new one is compared with. */
	EVALUATOR_DISTANCE_BYTES = 1 << 20 /* The most stack that is used below the evaluator. */
};

/* Whether a thread state that holds the GIL is run by the calling thread, whose own is another. */
static NEVER_INLINE bool is_borrowed(const python_layout *layout, uintptr_t running, uintptr_t own)
{
	if (python.newest_interpreter() == python.main_interpreter())
		return false;
	/* Nothing in it tells which thread runs it, so there must be just one. */
	if (layout->minor == 9)
		return !PYTHON_FIELD(uintptr_t, own, PYTHON_STATE_PREVIOUS) &&
		       !PYTHON_FIELD(uintptr_t, own, PYTHON_STATE_NEXT) &&
		       PYTHON_FIELD(uintptr_t, running, PYTHON_39_STATE_THREAD) == pthread_self();
	/* It points to a variable of the evaluator. A thread's descriptor lies above its stack. */
	uintptr_t variable = PYTHON_FIELD(
		uintptr_t, running, layout->minor == 10 ? PYTHON_310_STATE_CFRAME : layout->top);
	uintptr_t sp = (uintptr_t)__builtin_frame_address(0);
	return variable - sp < smaller(pthread_self() - sp, EVALUATOR_DISTANCE_BYTES);
}

/* Before 3.12 a thread that enters a subinterpreter is still known by its first state. */
static ALWAYS_INLINE uintptr_t thread_state_of_caller(const python_layout *layout,
						      const call_site *caller)
{
	/* At its end the interpreter frees the frames of threads that are still running. */
	if (!LOAD(python.module->loaded) || python.is_finalizing())
		return 0;
	/* A shared 3.15 asks the loader for a thread-local variable, and that is not reentrant. */
	if (layout->minor >= 15 && UNLIKELY(range_holds(code_ranges.loader, caller->pc)) &&
	    !range_holds(code_ranges.executable, (uintptr_t)python.thread_state))
		return 0;
	uintptr_t own = (uintptr_t)python.thread_state();
	uintptr_t running = own && layout->minor < 12 ? (uintptr_t)python.running_state() : own;
	return UNLIKELY(running != own) && running && is_borrowed(layout, running, own) ? running
											: own;
}

static ALWAYS_INLINE uintptr_t innermost_frame(const python_layout *layout, uintptr_t state)
{
	uintptr_t top = state ? PYTHON_FIELD(uintptr_t, state, layout->top) : 0;
	bool has_holder = layout->minor == 11 || layout->minor == 12;
	return has_holder && is_pointer(top) ? PYTHON_FIELD(uintptr_t, top, layout->cframe_top)
					     : top;
}

/* Before 3.11 the position is an int. */
static ALWAYS_INLINE uintptr_t position_of(const python_layout *layout, uintptr_t frame)
{
	return layout->minor < 11 ? PYTHON_FIELD(uint32_t, frame, layout->position)
				  : PYTHON_FIELD(uintptr_t, frame, layout->position);
}

/*
 * Returns the innermost remembered frame that has changed, from at outwards to just before end; or
 * end. Each read is of a frame that the one before has just shown to be live, yet none waits for
 * another.
 */
static ALWAYS_INLINE const python_frame *
first_moved(const python_layout *layout, const python_frame *at, const python_frame *end)
{
	size_t position = layout->position, previous = layout->previous;
	if (layout->minor >= 11) {
		/* The position points into the code object, and so stands for both. */
		for (; at > end; at--)
			if (PYTHON_FIELD(uintptr_t, at->frame, position) != at->position ||
			    PYTHON_FIELD(uintptr_t, at->frame, previous) != at[-1].frame)
				break;
	} else {
		for (; at > end; at--)
			if (PYTHON_FIELD(uint32_t, at->frame, position) != at->position ||
			    PYTHON_FIELD(uintptr_t, at->frame, layout->code) != at->code ||
			    PYTHON_FIELD(uintptr_t, at->frame, previous) != at[-1].frame)
				break;
	}
	return at;
}

static uint32_t imported_name_hash(const python_layout *layout, uintptr_t frame)
{
	const void *name = python_imported_name(layout, frame);
	return name ? PYTHON_MEMBER(uint32_t, layout, name, PYTHON_STRING_HASH) : 0;
}

/* Returns the index of the innermost remembered frame, from this one outwards, that has changed. */
static ALWAYS_INLINE size_t first_changed(const python_layout *layout, const python_frame *known,
					  size_t index, bool saw_every_object)
{
	for (;;) {
		size_t import = known[index].import, outside = import - (import != 0);
		index = first_moved(layout, known + index, known + outside) - known;
		if (LIKELY(!import) || index > outside)
			return index;
		/* One line may import one module after another, through the very same frames. */
		if (imported_name_hash(layout, known[import].frame) != known[import].name)
			return import;
		/*
		 * An import begins by allocating a lock, and a walk then finds it at another
		 * position. So this is the same call as before, and its callers cannot have
		 * changed.
		 */
		if (saw_every_object)
			return 0;
	}
}

/* Remembers a live frame at an index, as the one that the frame before it called. */
static ALWAYS_INLINE void remember(python_stack *stack, const python_layout *layout, size_t index,
				   uintptr_t frame)
{
	python_frame *added = &stack->known[index];
	added->frame = frame;
	added->position = position_of(layout, frame);
	added->code = PYTHON_FIELD(uintptr_t, frame, layout->code);
	added->is_decoded = false;
	added->import = added[-1].import;
	added->last_kept = added[-1].last_kept;
	added->is_in_package = added[-1].is_in_package;
	/* A shim's position is never set in some versions. */
	added->key = key_mix(added[-1].key + code_identity(added),
			     is_shim(layout, frame) ? 0 : added->position);
	if (UNLIKELY(python_untagged(added->code) == LOAD(python.import_code))) {
		added->import = added->last_kept = index;
		added->node = 0;
		added->name = imported_name_hash(layout, frame);
		added->key = key_mix(added->key, added->name);
	} else if (UNLIKELY(added->last_kept)) {
		code_role role = python_describe_code(stack, layout, added)->role;
		if (role != CODE_LIBRARY) {
			added->is_in_package = role == CODE_LIBRARY_MODULE;
			added->last_kept = added->is_in_package ? index : 0;
		}
	}
}

void python_stack_learn_import(python_stack *stack, const python_layout *layout, size_t index)
{
	STORE(python.import_code, python_untagged(stack->known[index].code));
	python.code_epoch++;
	for (; index <= stack->count; index++)
		remember(stack, layout, index, stack->known[index].frame);
}

/* Steps outwards from frame until it meets a remembered one whose callers have not changed. */
static ALWAYS_INLINE uint64_t walk(python_stack *stack, const python_layout *layout,
				   const call_site *caller, bool saw_every_object)
{
	uintptr_t state = stack->state = thread_state_of_caller(layout, caller);
	uintptr_t base = state && layout->base ? PYTHON_FIELD(uintptr_t, state, layout->base) : 0;
	uintptr_t frame = innermost_frame(layout, state), *fresh = stack->fresh;
	python_frame *known = stack->known;
	size_t candidate = stack->count, kept = 0;
	uint64_t epoch = LOAD(python.code_epoch) + LOAD(unwind_rules.epoch);
	if (UNLIKELY(stack->epoch != epoch || known[0].frame != base)) {
		known[0].frame = base;
		stack->epoch = epoch;
		candidate = 0;
	}
	/* The innermost frame has nearly always moved on, so it is not compared. */
	while (frame != base && is_pointer(frame) && fresh < stack->fresh + PYTHON_DEPTH_LIMIT) {
		*fresh++ = frame;
		frame = PYTHON_FIELD(uintptr_t, frame, layout->previous);
		size_t match = candidate - (candidate && known[candidate].frame != frame);
		while (UNLIKELY(known[match].frame != frame) && match &&
		       match + MATCH_DISTANCE > candidate)
			match--;
		if (known[match].frame == frame &&
		    match + (fresh - stack->fresh) <= PYTHON_DEPTH_LIMIT) {
			size_t changed = first_changed(layout, known, match, saw_every_object);
			if (!changed) {
				kept = match;
				frame = 0;
				break;
			}
			candidate = changed - 1;
		}
	}
	stack->is_cut = frame && frame != base;
	stack->ends_at_import = false;
	while (fresh-- > stack->fresh)
		remember(stack, layout, ++kept, *fresh);
	stack->count = kept;
	return known[kept].key;
}

uint64_t python_stack_key(python_stack **made, const call_site *caller, bool is_exact)
{
	python_stack *stack = *made ?: (*made = arena_take(sizeof(*stack)));
	const python_layout *layout = LOAD(python.layout);
	if (UNLIKELY(!stack || !layout))
		return 0;
	stack->layout = layout;
	return walk(stack, layout, caller, is_exact && LOAD(python.has_object_hooks));
}
