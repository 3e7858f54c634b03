#include "runtime/python/stack.h"

#include "capture/sys/arena.h"
#include "capture/write/dump_text.h"
#include "runtime/python/code.h"
#include "runtime/python/imports.h"
#include "runtime/python/script_frames.h"
#include "runtime/unwind/stack_tree.h"
#include "runtime/unwind/unwind.h"

#include <string.h>

enum {
	MATCH_DISTANCE = 4, /* How many remembered frames each new one is compared with. */
	PLACE_COUNT = 1024,
	CODE_COUNT = 256,
	CHECKPOINT_LIMIT = 128,
	NODE_COUNT = 16384,
	MERGES_BEFORE_NODES = 4 * NODE_COUNT,
	FIRST_SHIM_OWNER = 3
};

typedef struct {
	uintptr_t frame, code, position;
	uint64_t key;     /* The hash of the stack from the outermost frame to this one. */
	uintptr_t import; /* The innermost frame, from this one outwards, that imports; or 0. */
} python_frame;

/* The script frame that a position in a code object has. */
typedef struct {
	uint64_t key, address;
} known_place;

typedef struct {
	uint64_t key;
	code_role role;
	bool is_comprehension;
} known_code;

typedef struct {
	uint64_t address;
	uint32_t node;
} merged_frame;

/* How far the Python frames and the native ones have been merged. */
typedef struct {
	uint32_t node;
	uint16_t depth, next; /* How many frames are merged, and the next Python frame. */
	bool is_in_import;    /* No frame of the user's own has come since the last import. */
} merge_state;

/* The state before a frame of the evaluator, which holds for any stack that begins the same. */
typedef struct {
	merge_state state;
	uint16_t native_depth;
	uint64_t native_key, python_key;
} merge_checkpoint;

typedef struct {
	uint64_t key;
	uint32_t node;
} known_node;

struct python_stack {
	size_t count, merged_count, checkpoint_count;
	bool is_cut;
	python_frame known[PYTHON_DEPTH_LIMIT + 1]; /* The outermost frame is at 1. */
	python_frame fresh[PYTHON_DEPTH_LIMIT];     /* The innermost frame is first. */
	known_place places[PLACE_COUNT];
	known_code codes[CODE_COUNT];
	known_extension extension;
	/* A request loop has more stacks than a thread's cache of buckets holds. */
	known_node *nodes; /* NULL until the thread has merged enough stacks to be worth it. */
	uint64_t merges;
	uint64_t native[STACK_ADDRESS_LIMIT];
	uint16_t native_depths[STACK_ADDRESS_LIMIT];
	merge_checkpoint checkpoints[CHECKPOINT_LIMIT]; /* Along the last stack that was merged. */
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
			       0, 0 };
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
	frame.import = python_untagged(frame.code) == LOAD(python.import_code) ? frame.frame
									       : caller->import;
	caller[1] = frame;
}

/* Returns the hash of the outermost count frames. */
static ALWAYS_INLINE uint64_t key_up_to(const python_stack *stack, const python_layout *layout,
					size_t count)
{
	const python_frame *last = &stack->known[count];
	/* One line may import one module after another, through the very same frames. */
	const void *name =
		UNLIKELY(last->import) ? python_imported_name(layout, last->import) : NULL;
	uint64_t key = last->key + (name ? PYTHON_FIELD(uint64_t, name, PYTHON_STRING_HASH) : 0);
	return count ? key_mix(key, LOAD(python.code_epoch)) : 0;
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
	return key_up_to(stack, layout, stack->count);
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
	return key_up_to(stack, layout, stack->count);
}

/* Returns a frame's code object, or NULL if it has none that is alive. */
static const void *code_of(const python_frame *frame)
{
	uintptr_t code = python_untagged(frame->code);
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

/* Fills stack->function and stack->file. */
static void copy_names(python_stack *stack, const python_layout *layout, const void *named,
		       const void *code)
{
	python_copy_text(layout, PYTHON_FIELD(const void *, named, layout->name), stack->function,
			 sizeof(stack->function));
	python_copy_text(layout, PYTHON_FIELD(const void *, code, layout->file), stack->file,
			 sizeof(stack->file));
}

/* Returns a hash that tells a frame's code object from earlier ones at the same address. */
static uint64_t code_key(const python_frame *frame)
{
	return key_mix(frame->code, LOAD(*python_code_generation(frame->code)));
}

static known_code describe_code(python_stack *stack, const python_layout *layout,
				const python_frame *frame)
{
	const void *code = is_shim(layout, frame->frame) ? NULL : code_of(frame);
	if (!code)
		return (known_code){ .role = CODE_LIBRARY };
	uint64_t key = code_key(frame);
	known_code *known = &stack->codes[key % CODE_COUNT];
	if (known->key != key) {
		copy_names(stack, layout, code, code);
		*known = (known_code){ key, python_code_role(stack->function, stack->file),
				       names_comprehension(stack->function) };
	}
	return *known;
}

/* Returns 0 for a frame that is still being set up, whose allocations are its caller's. */
static uint64_t name_frame(python_stack *stack, const python_layout *layout,
			   const python_frame *frame)
{
	const void *code = code_of(frame);
	if (!code)
		return 0;
	int64_t index = (int32_t)frame->position;
	if (layout->minor >= 11) {
		index = (int64_t)(frame->position - (uintptr_t)code - layout->instructions) / 2;
		if (index < PYTHON_FIELD(int, code, layout->first_traceable))
			return 0;
	}
	/* A comprehension takes the name of the function that it is in, as it does since 3.12. */
	const python_frame *named = frame;
	while (describe_code(stack, layout, named).is_comprehension && code_of(named - 1))
		named--;
	copy_names(stack, layout, code_of(named), code);
	return script_frame_address(stack->function, stack->file, python_line(layout, code, index))
		       ?: MADE_UP_FRAME(MADE_UP_CUT);
}

static uint64_t place_of(python_stack *stack, const python_layout *layout,
			 const python_frame *frame)
{
	if (is_shim(layout, frame->frame))
		return 0;
	uint64_t key = key_mix(code_key(frame), frame->position);
	known_place *known = &stack->places[key % PLACE_COUNT];
	if (known->key != key)
		*known = (known_place){ key, name_frame(stack, layout, frame) };
	return known->address;
}

/* Returns 0 if the module has no name that can be read, as in a subinterpreter. */
static uint64_t import_address(python_stack *stack, const python_layout *layout, size_t index)
{
	const python_frame *frame = &stack->known[index];
	if (!LOAD(python.import_code)) {
		STORE(python.import_code, python_untagged(frame->code));
		python.code_epoch++;
		for (size_t i = index; i <= stack->count; i++)
			remember(layout, &stack->known[i - 1], stack->known[i]);
	}
	const void *name = python_imported_name(layout, frame->frame);
	return name ? python_import_address(layout, name) : 0;
}

/* Returns the address of the next Python frame, or 0 if it is left out. */
static uint64_t next_address(python_stack *stack, const python_layout *layout, merge_state *at)
{
	const python_frame *frame = &stack->known[at->next];
	code_role role = describe_code(stack, layout, frame).role;
	if (role == CODE_IMPORT) {
		at->is_in_import = true;
		return import_address(stack, layout, at->next);
	}
	at->is_in_import &= role != CODE_OWN;
	if (at->is_in_import)
		return role == CODE_LIBRARY_MODULE ? place_of(stack, layout, frame) : 0;
	/* A comprehension stands in for the function that it is in. */
	if (layout->minor < 12 && at->next < stack->count &&
	    describe_code(stack, layout, frame + 1).is_comprehension &&
	    place_of(stack, layout, frame + 1))
		return 0;
	return place_of(stack, layout, frame);
}

static void add_frame(python_stack *stack, merge_state *at, uint64_t address)
{
	merged_frame *last = &stack->merged[at->depth];
	if (at->depth++ >= stack->merged_count || last->address != address) {
		*last = (merged_frame){ address, node_child(at->node, address) };
		stack->merged_count = at->depth;
	}
	at->node = last->node;
}

/* Adds the Python frames of the next call of the evaluator. */
static void add_call(python_stack *stack, const python_layout *layout, merge_state *at)
{
	do {
		uint64_t address = next_address(stack, layout, at);
		if (address)
			add_frame(stack, at, address);
	} while (++at->next <= stack->count && !is_entry(layout, stack->known[at->next].frame));
}

static size_t count_calls(const python_stack *stack, const python_layout *layout, size_t first)
{
	size_t calls = 1;
	for (size_t i = first + 1; i <= stack->count; i++)
		calls += is_entry(layout, stack->known[i].frame);
	return calls;
}

/* Removes the checkpoints up to the innermost that holds for this stack, and returns that one. */
static merge_checkpoint resume(python_stack *stack, const python_layout *layout,
			       const thread_unwinder *native)
{
	while (stack->checkpoint_count) {
		const merge_checkpoint *last = &stack->checkpoints[--stack->checkpoint_count];
		size_t next = last->state.next;
		if (!stack->is_cut && next <= stack->count &&
		    last->native_key == unwind_key_up_to(native, last->native_depth) &&
		    last->python_key == key_up_to(stack, layout, next) &&
		    is_entry(layout, stack->known[next].frame))
			return *last;
	}
	return (merge_checkpoint){ .state = { .node = NODE_ROOT, .next = 1 } };
}

static void add_checkpoint(python_stack *stack, const python_layout *layout,
			   const thread_unwinder *native, uint16_t native_depth, merge_state at)
{
	if (native_depth && at.next <= stack->count && stack->checkpoint_count < CHECKPOINT_LIMIT)
		stack->checkpoints[stack->checkpoint_count++] =
			(merge_checkpoint){ at, native_depth,
					    unwind_key_up_to(native, native_depth),
					    key_up_to(stack, layout, at.next) };
}

/*
 * Each call's Python frames follow its frame of the evaluator, paired from the outermost. Where a
 * stack is cut, they are paired from the innermost. Calls that have no such frame, because the
 * compiler moved part of the evaluator elsewhere, follow the interpreter's innermost frame.
 */
static uint32_t merge(python_stack *stack, const python_layout *layout, thread_unwinder *native)
{
	address_range interpreter = { python.module->start + python.module->alias,
				      python.module->end + python.module->alias };
	merge_checkpoint start = resume(stack, layout, native);
	size_t count =
		unwind_addresses(native, start.native_depth, stack->native, stack->native_depths);
	size_t last_place = SIZE_MAX, evaluators = 0;
	bool is_cut = stack->is_cut;
	for (size_t i = 0; i < count; i++) {
		uint64_t address = stack->native[i];
		if (last_place == SIZE_MAX &&
		    (range_holds(interpreter, address) || address >= MADE_UP_START))
			last_place = i;
		evaluators += range_holds(python.evaluator, address);
		is_cut |= address == MADE_UP_FRAME(MADE_UP_CUT);
	}
	merge_state at = start.state;
	size_t calls = count_calls(stack, layout, at.next);
	for (size_t i = count; i--;) {
		while (last_place == SIZE_MAX && at.next <= stack->count)
			add_call(stack, layout, &at);
		bool is_evaluator = range_holds(python.evaluator, stack->native[i]);
		if (is_evaluator && !is_cut)
			add_checkpoint(stack, layout, native, stack->native_depths[i], at);
		/* An extension keeps the frames from which it calls the allocator itself. */
		bool is_left_out =
			range_holds(interpreter, stack->native[i])
				? at.next > 1 && (i > 0 || at.is_in_import)
				: at.is_in_import && i > last_place &&
					  python_is_in_library(&stack->extension, stack->native[i]);
		if (!is_left_out)
			add_frame(stack, &at, stack->native[i]);
		evaluators -= is_evaluator;
		size_t left_after = i == last_place ? 0
				    : !is_evaluator ? calls
				    : is_cut        ? evaluators
						    : calls - 1;
		for (; calls > left_after && at.next <= stack->count; calls--)
			add_call(stack, layout, &at);
	}
	return at.node;
}

uint32_t python_stack_node(python_stack *stack, thread_unwinder *native)
{
	const python_layout *layout = LOAD(python.layout);
	if (!stack || !stack->count || !layout || python.is_finalizing())
		return unwind_node(native);
	if (++stack->merges == MERGES_BEFORE_NODES)
		stack->nodes = arena_take(NODE_COUNT * sizeof(known_node));
	uint64_t native_key = unwind_key_up_to(native, native->innermost - native->known);
	if (!stack->nodes || !native_key)
		return merge(stack, layout, native);
	uint64_t key = native_key + key_up_to(stack, layout, stack->count);
	known_node *known = &stack->nodes[key % NODE_COUNT];
	if (known->key != key)
		*known = (known_node){ key, merge(stack, layout, native) };
	return known->node;
}

bool python_stack_check(python_stack *stack, thread_unwinder *native, uint32_t node)
{
	stack->count = stack->merged_count = stack->checkpoint_count = 0;
	python_stack_key(&stack);
	const python_layout *layout = LOAD(python.layout);
	uint32_t again =
		stack->count && layout ? merge(stack, layout, native) : unwind_node(native);
	/* The interpreter may have begun to shut down between the two walks. */
	return again == node || python.is_finalizing();
}
