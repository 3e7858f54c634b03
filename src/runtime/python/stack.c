#include "runtime/python/stack.h"

#include "capture/sys/arena.h"
#include "capture/write/dump_text.h"
#include "runtime/python/code.h"
#include "runtime/python/script_frames.h"
#include "runtime/unwind/stack_tree.h"
#include "runtime/unwind/unwind.h"

#include <string.h>

enum {
	MATCH_DISTANCE = 4, /* How many remembered frames each new one is compared with. */
	PLACE_COUNT = 1024,
	FIRST_SHIM_OWNER = 3
};

typedef struct {
	uintptr_t frame, code, position;
	uint64_t key; /* The hash of the stack from the outermost frame to this one. */
} python_frame;

/* The script frame that a position in a code object has, while no code object is freed. */
typedef struct {
	uint64_t key, address;
	bool is_comprehension;
} known_place;

typedef struct {
	uint64_t address;
	uint32_t node;
} merged_frame;

struct python_stack {
	size_t count, merged_count;
	bool is_cut;
	python_frame known[PYTHON_DEPTH_LIMIT + 1]; /* The outermost frame is at 1. */
	python_frame fresh[PYTHON_DEPTH_LIMIT];     /* The innermost frame is first. */
	known_place places[PLACE_COUNT];
	uint64_t native[STACK_ADDRESS_LIMIT];
	/* The last stack that was looked up in the tree. The next mostly begins as it does. */
	merged_frame merged[STACK_ADDRESS_LIMIT + PYTHON_DEPTH_LIMIT];
	char function[256], file[1024];
};

static inline bool is_pointer(uintptr_t value)
{
	return value - (1 << 16) < (UINT64_C(1) << USER_ADDRESS_BITS) - (1 << 16) && value % 8 == 0;
}

static ALWAYS_INLINE uintptr_t innermost_frame(const python_layout *layout)
{
	/* At its end the interpreter frees the frames of threads that are still running. */
	if (!LOAD(python.module->loaded) || python.is_finalizing())
		return 0;
	uintptr_t state = (uintptr_t)python.thread_state();
	uintptr_t top = state ? PYTHON_FIELD(uintptr_t, state, layout->top) : 0;
	bool has_holder = layout->minor == 11 || layout->minor == 12;
	return has_holder && is_pointer(top) ? PYTHON_FIELD(uintptr_t, top, layout->cframe_top)
					     : top;
}

/* Before 3.11 the position is an int. */
static ALWAYS_INLINE python_frame read_frame(const python_layout *layout, uintptr_t frame)
{
	return (python_frame){ frame, PYTHON_FIELD(uintptr_t, frame, layout->code),
			       layout->minor < 11
				       ? PYTHON_FIELD(uint32_t, frame, layout->position)
				       : PYTHON_FIELD(uintptr_t, frame, layout->position),
			       0 };
}

/*
 * Returns the innermost remembered frame, from this one outwards, that has changed; or 0. Each read
 * is of a frame that the one before has just shown to be live, yet none waits for another.
 */
static ALWAYS_INLINE size_t first_changed(const python_layout *layout, const python_frame *known,
					  size_t index)
{
	size_t position = layout->position, previous = layout->previous;
	const python_frame *at = known + index;
	if (layout->minor >= 11) {
		/* The position points into the code object, and so stands for both. */
#pragma GCC unroll 4
		for (; at > known; at--)
			if (PYTHON_FIELD(uintptr_t, at->frame, position) != at->position ||
			    PYTHON_FIELD(uintptr_t, at->frame, previous) != at[-1].frame)
				break;
	} else {
		for (; at > known; at--)
			if (PYTHON_FIELD(uint32_t, at->frame, position) != at->position ||
			    PYTHON_FIELD(uintptr_t, at->frame, layout->code) != at->code ||
			    PYTHON_FIELD(uintptr_t, at->frame, previous) != at[-1].frame)
				break;
	}
	return at - known;
}

/* Whether a frame is the interpreter's own mark for a call from C, which runs no code. */
static bool is_shim(const python_layout *layout, uintptr_t frame)
{
	return layout->minor >= 12 &&
	       PYTHON_FIELD(uint8_t, frame, layout->entry) >= FIRST_SHIM_OWNER;
}

/* Whether a frame is the outermost of those that one call of the evaluator runs. */
static bool is_entry(const python_layout *layout, uintptr_t frame)
{
	if (layout->minor == 11)
		return PYTHON_FIELD(bool, frame, layout->entry);
	return layout->minor < 11 || is_shim(layout, frame);
}

/* Remembers a frame as the one that caller called. */
static ALWAYS_INLINE void remember(const python_layout *layout, python_frame *caller,
				   python_frame frame)
{
	/* A shim's position is never set in some versions. */
	frame.key = is_shim(layout, frame.frame)
			    ? key_mix(caller->key, 0)
			    : key_mix(caller->key + frame.code, frame.position);
	caller[1] = frame;
}

static ALWAYS_INLINE uint64_t key_of(const python_stack *stack)
{
	return stack->count ? key_mix(stack->known[stack->count].key, LOAD(python.code_epoch)) : 0;
}

/* Steps outwards from frame until it meets a remembered one whose callers have not changed. */
static NEVER_INLINE uint64_t walk(python_stack *stack, const python_layout *layout, uintptr_t frame)
{
	python_frame *known = stack->known, *fresh = stack->fresh;
	size_t candidate = stack->count, kept = 0;
	while (is_pointer(frame) && fresh < stack->fresh + PYTHON_DEPTH_LIMIT) {
		size_t match = candidate;
		while (match && match + MATCH_DISTANCE > candidate && known[match].frame != frame)
			match--;
		if (known[match].frame == frame &&
		    match + (fresh - stack->fresh) <= PYTHON_DEPTH_LIMIT) {
			size_t changed = first_changed(layout, known, match);
			if (!changed) {
				kept = match;
				frame = 0;
				break;
			}
			candidate = changed - 1;
		}
		*fresh++ = read_frame(layout, frame);
		frame = PYTHON_FIELD(uintptr_t, frame, layout->previous);
	}
	stack->is_cut = frame;
	for (; fresh-- > stack->fresh; kept++)
		remember(layout, &known[kept], *fresh);
	stack->count = kept;
	return key_of(stack);
}

uint64_t python_stack_key(python_stack **made)
{
	python_stack *stack = *made ?: (*made = arena_take(sizeof(*stack)));
	const python_layout *layout = LOAD(python.layout);
	if (UNLIKELY(!stack || !layout))
		return 0;
	uintptr_t frame = innermost_frame(layout);
	/* Mostly the last stack's innermost frame has only moved on. */
	python_frame *last = &stack->known[stack->count];
	if (UNLIKELY(!frame || frame != last->frame ||
		     PYTHON_FIELD(uintptr_t, frame, layout->previous) != last[-1].frame ||
		     first_changed(layout, stack->known, stack->count - 1)))
		return walk(stack, layout, frame);
	remember(layout, last - 1, read_frame(layout, frame));
	return key_of(stack);
}

/* Returns a frame's code object, or NULL if it has none that is alive. */
static const void *code_of(const python_frame *frame)
{
	/* Since 3.14 the low bits say how the reference is counted. */
	uintptr_t code = frame->code & ~(uintptr_t)3;
	bool is_code = is_pointer(code) &&
		       PYTHON_FIELD(const void *, code, PYTHON_TYPE) == python.code_type &&
		       PYTHON_FIELD(uint32_t, code, 0);
	return is_code ? (const void *)code : NULL;
}

/* Before 3.12 a comprehension is a function of its own, whose name ends in one of these. */
static bool names_comprehension(const char *name)
{
	const char *last = strrchr(name, '<') ?: name;
	return !strcmp(last, "<listcomp>") || !strcmp(last, "<dictcomp>") ||
	       !strcmp(last, "<setcomp>");
}

/*
 * Fills stack->function. A comprehension takes the name of the function that it is in, as it does
 * since 3.12; then this returns true.
 */
static bool copy_function(python_stack *stack, const python_layout *layout,
			  const python_frame *frame)
{
	const python_frame *named = frame;
	for (;; named--) {
		python_copy_text(layout, PYTHON_FIELD(const void *, code_of(named), layout->name),
				 stack->function, sizeof(stack->function));
		if (!names_comprehension(stack->function) || !code_of(named - 1))
			return named != frame;
	}
}

/* Leaves the address 0 for a frame that is still being set up, whose allocations are its caller's.
 */
static known_place name_frame(python_stack *stack, const python_layout *layout,
			      const python_frame *frame)
{
	known_place place = { 0 };
	const void *code = code_of(frame);
	if (!code)
		return place;
	int64_t index = (int32_t)frame->position;
	if (layout->minor >= 11) {
		index = (int64_t)(frame->position - (uintptr_t)code - layout->instructions) / 2;
		if (index < PYTHON_FIELD(int, code, layout->first_traceable))
			return place;
	}
	place.is_comprehension = copy_function(stack, layout, frame);
	python_copy_text(layout, PYTHON_FIELD(const void *, code, layout->file), stack->file,
			 sizeof(stack->file));
	place.address =
		script_frame_address(stack->function, stack->file, python_line(layout, code, index))
			?: MADE_UP_FRAME(MADE_UP_CUT);
	return place;
}

static known_place place_of(python_stack *stack, const python_layout *layout,
			    const python_frame *frame)
{
	if (is_shim(layout, frame->frame))
		return (known_place){ 0 };
	uint64_t place = key_mix(frame->code, frame->position);
	uint64_t key = place + LOAD(python.code_epoch);
	known_place *known = &stack->places[place % PLACE_COUNT];
	if (known->key != key) {
		*known = name_frame(stack, layout, frame);
		known->key = key;
	}
	return *known;
}

/* Returns 0 for a frame that is left out. A comprehension stands in for the function that it is in.
 */
static uint64_t address_of(python_stack *stack, const python_layout *layout, size_t index)
{
	if (layout->minor < 12 && index < stack->count &&
	    place_of(stack, layout, &stack->known[index + 1]).is_comprehension)
		return 0;
	return place_of(stack, layout, &stack->known[index]).address;
}

typedef struct {
	python_stack *stack;
	const python_layout *layout;
	size_t depth, next; /* How many frames are merged, and the next Python frame. */
	uint32_t node;
} merging;

static void add_frame(merging *work, uint64_t address)
{
	merged_frame *last = &work->stack->merged[work->depth];
	if (work->depth++ >= work->stack->merged_count || last->address != address) {
		*last = (merged_frame){ address, node_child(work->node, address) };
		work->stack->merged_count = work->depth;
	}
	work->node = last->node;
}

/* Adds the Python frames of the next call of the evaluator. */
static void add_call(merging *work)
{
	python_stack *stack = work->stack;
	do {
		uint64_t address = address_of(stack, work->layout, work->next);
		if (address)
			add_frame(work, address);
	} while (++work->next <= stack->count &&
		 !is_entry(work->layout, stack->known[work->next].frame));
}

static size_t count_calls(const python_stack *stack, const python_layout *layout)
{
	size_t calls = 1;
	for (size_t i = 2; i <= stack->count; i++)
		calls += is_entry(layout, stack->known[i].frame);
	return calls;
}

/*
 * Each call's Python frames follow its frame of the evaluator, paired from the outermost. Where a
 * stack is cut, they are paired from the innermost. Calls that have no such frame, because the
 * compiler moved part of the evaluator elsewhere, follow the interpreter's innermost frame.
 */
uint32_t python_stack_node(python_stack *stack, thread_unwinder *native)
{
	const python_layout *layout = LOAD(python.layout);
	if (!stack || !stack->count || !layout || python.is_finalizing())
		return unwind_node(native);
	address_range interpreter = { python.module->start + python.module->alias,
				      python.module->end + python.module->alias };
	size_t count = unwind_addresses(native, stack->native), last_place = SIZE_MAX,
	       evaluators = 0;
	bool is_cut = stack->is_cut;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = stack->native[i];
		if (last_place == SIZE_MAX &&
		    (range_holds(interpreter, address) || address >= MADE_UP_START))
			last_place = i;
		evaluators += range_holds(python.evaluator, address);
		is_cut |= address == MADE_UP_FRAME(MADE_UP_CUT);
	}
	merging work = { stack, layout, .next = 1, .node = NODE_ROOT };
	size_t calls = count_calls(stack, layout);
	for (size_t i = count; i--;) {
		while (last_place == SIZE_MAX && work.next <= stack->count)
			add_call(&work);
		if (work.next == 1 || i == 0 || !range_holds(interpreter, stack->native[i]))
			add_frame(&work, stack->native[i]);
		bool is_evaluator = range_holds(python.evaluator, stack->native[i]);
		evaluators -= is_evaluator;
		size_t left_after = i == last_place ? 0
				    : !is_evaluator ? calls
				    : is_cut        ? evaluators
						    : calls - 1;
		for (; calls > left_after && work.next <= stack->count; calls--)
			add_call(&work);
	}
	return work.node;
}

bool python_stack_check(python_stack *stack, thread_unwinder *native, uint32_t node)
{
	stack->count = stack->merged_count = 0;
	python_stack_key(&stack);
	/* The interpreter may have begun to shut down between the two walks. */
	return python_stack_node(stack, native) == node || python.is_finalizing();
}
