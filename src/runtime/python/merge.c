/* Puts a thread's Python frames among its native ones, and finds the result in the stack tree. */
#include "capture/write/dump_text.h"
#include "runtime/core/loaded_file.h"
#include "runtime/python/stack_state.h"
#include "runtime/script/script_frames.h"
#include "runtime/unwind/short_stack.h"

/* Whether a frame is the outermost of those that one call of the evaluator runs. */
static bool is_entry(const python_layout *layout, uintptr_t frame)
{
	if (layout->minor == 11)
		return PYTHON_FIELD(bool, frame, layout->entry);
	return layout->minor < 11 || is_shim(layout, frame);
}

/* Returns 0 if the module has no name that can be read, as in a subinterpreter. */
static uint64_t import_address(python_stack *stack, const python_layout *layout, size_t index)
{
	const python_frame *frame = &stack->known[index];
	if (!LOAD(python.import_code))
		python_stack_learn_import(stack, layout, index);
	const void *name = python_imported_name(layout, frame->frame);
	return name ? python_import_address(layout, name) : 0;
}

/* A new stack shares most of its frames with the last one, so each is decoded once. */
static ALWAYS_INLINE python_frame *decoded(python_stack *stack, const python_layout *layout,
					   size_t index)
{
	python_frame *frame = &stack->known[index];
	if (UNLIKELY(!frame->is_decoded)) {
		const known_code *code = python_describe_code(stack, layout, frame);
		frame->role = code->role;
		frame->is_comprehension = code->is_comprehension;
		frame->place = PLACE_UNKNOWN;
		frame->is_decoded = true;
	}
	return frame;
}

static ALWAYS_INLINE uint64_t place_at(python_stack *stack, const python_layout *layout,
				       size_t index)
{
	if (UNLIKELY(stack->jit_place) && index == stack->count)
		return stack->jit_place;
	python_frame *frame = decoded(stack, layout, index);
	if (UNLIKELY(frame->place == PLACE_UNKNOWN))
		frame->place = python_place_of(stack, layout, frame);
	return frame->place;
}

/* Returns the address of the next Python frame, or 0 if it is left out. */
static uint64_t next_address(python_stack *stack, const python_layout *layout, merge_state *at)
{
	code_role role = decoded(stack, layout, at->next)->role;
	if (role == CODE_IMPORT) {
		at->is_in_import = true;
		return import_address(stack, layout, at->next);
	}
	at->is_in_import &= role != CODE_OWN;
	if (at->is_in_import)
		return role == CODE_LIBRARY_MODULE ? place_at(stack, layout, at->next) : 0;
	/* A comprehension stands in for the function that it is in. */
	if (layout->minor < 12 && at->next < stack->count &&
	    decoded(stack, layout, at->next + 1)->is_comprehension &&
	    place_at(stack, layout, at->next + 1))
		return 0;
	return place_at(stack, layout, at->next);
}

static ALWAYS_INLINE void add_frame(python_stack *stack, merge_state *at, uint64_t address)
{
	merged_frame *last = &stack->merged[at->depth];
	if (at->depth++ >= stack->merged_count || last->address != address ||
	    (last->node == NODE_REFUSED && !LOAD(stack_tree.short_depth))) {
		*last = (merged_frame){ address, node_child(at->node, address) };
		stack->merged_count = at->depth;
	}
	at->node = last->node;
}

/* Adds the Python frames of the next call of the evaluator. */
static void add_call(python_stack *stack, const python_layout *layout, merge_state *at, size_t last)
{
	do {
		uint64_t address = next_address(stack, layout, at);
		if (address)
			add_frame(stack, at, address);
	} while (++at->next <= last && !is_entry(layout, stack->known[at->next].frame));
}

static size_t count_calls(const python_stack *stack, const python_layout *layout, size_t first)
{
	size_t calls = 1;
	for (size_t i = first + 1; i <= stack->count; i++)
		calls += is_entry(layout, stack->known[i].frame);
	return calls;
}

/* A subinterpreter's frames do not lead to those of the interpreter that called it. */
static bool lacks_outer_frames(const python_stack *stack)
{
	return stack->is_cut || PYTHON_FIELD(void *, stack->state, PYTHON_STATE_INTERPRETER) !=
					python.main_interpreter();
}

/* Removes the checkpoints up to the innermost that holds for this stack, and returns that one. */
static merge_checkpoint resume(python_stack *stack, const python_layout *layout,
			       const thread_unwinder *native, size_t last_index)
{
	while (stack->checkpoint_count) {
		const merge_checkpoint *last = &stack->checkpoints[--stack->checkpoint_count];
		size_t next = last->state.next;
		if (!lacks_outer_frames(stack) && next <= last_index &&
		    last->native_key == unwind_key_up_to(native, last->native_depth) &&
		    last->python_key == stack->known[next].key &&
		    is_entry(layout, stack->known[next].frame))
			return *last;
	}
	return (merge_checkpoint){ .state = { .node = NODE_ROOT, .next = 1 } };
}

static void add_checkpoint(python_stack *stack, const thread_unwinder *native,
			   uint16_t native_depth, merge_state at)
{
	if (native_depth && at.next <= stack->count &&
	    stack->checkpoint_count < PYTHON_CHECKPOINT_LIMIT)
		stack->checkpoints[stack->checkpoint_count++] =
			(merge_checkpoint){ at, native_depth,
					    unwind_key_up_to(native, native_depth),
					    stack->known[at.next].key };
}

/*
 * A call of the evaluator may be in a part that the compiler has moved away from its symbol, or be
 * hidden by a frame of the JIT's. Since 3.12 each has a shim among its variables, so the native
 * frame that holds one is given the evaluator's address. next is the first Python frame to look at.
 */
static void find_evaluators(python_stack *stack, const python_layout *layout,
			    const thread_unwinder *native, size_t count, size_t next)
{
	for (size_t i = count; i-- > 1;)
		for (size_t depth = stack->native_depths[i]; depth > 1 && next <= stack->count;
		     next++) {
			uintptr_t frame = stack->known[next].frame;
			if (!is_shim(layout, frame))
				continue;
			if (frame < native->known[depth].sp)
				break;
			if (frame < native->known[depth - 1].sp)
				stack->native[i] = python.evaluator.start + 1;
		}
}

/* Returns the index of the JIT's frame if that has called the interpreter to allocate; or count. */
static size_t find_jit_frame(const python_stack *stack, const thread_unwinder *native, size_t count)
{
	for (size_t i = 0; i < count && stack->native_depths[i]; i++) {
		uintptr_t pc = native->known[stack->native_depths[i]].pc;
		loaded_file file;
		if (!python_owns(pc))
			return loaded_file_find(pc - 1, &file) ? count : i;
		if (range_holds(python.evaluator, stack->native[i]))
			break;
	}
	return count;
}

/* Fills stack->native from the last native walk, and returns how many frames it has. */
static size_t list_native(python_stack *stack, const python_layout *layout,
			  const thread_unwinder *native, const merge_checkpoint *start)
{
	size_t count =
		unwind_addresses(native, start->native_depth, stack->native, stack->native_depths);
	if (layout->minor >= 12)
		find_evaluators(stack, layout, native, count, start->state.next);
	size_t jit = layout->minor >= 13 ? find_jit_frame(stack, native, count) : count;
	if (jit == count)
		return count;
	stack->jit_place = python_place_in_jit(stack, layout, &stack->known[stack->count],
					       native->known[stack->native_depths[jit]].pc);
	/* It is left out, as the interpreter's own frames are. */
	if (jit && jit + 1 < count && range_holds(python.evaluator, stack->native[jit + 1]))
		stack->native[jit] = stack->native[0];
	return count;
}

/* Returns a short stack for the depth frames that were just merged. */
static NEVER_INLINE uint32_t shorten(const python_stack *stack, size_t depth, uint32_t root)
{
	short_stack kept = { 0 };
	/* Any other root is the thread's name, which is the first frame. */
	for (size_t i = depth; i-- > (root != NODE_ROOT);) {
		uint64_t address = stack->merged[i].address;
		if (!short_stack_add(&kept, address, !kept.has_own && script_frame_is_own(address)))
			break;
	}
	return short_stack_intern(&kept, root);
}

/*
 * Each call's Python frames follow its frame of the evaluator, paired from the outermost. Where a
 * stack is cut, they are paired from the innermost. Calls that have no such frame, because the
 * compiler moved part of the evaluator elsewhere, follow the interpreter's innermost frame.
 * Unless end is 0, the stack stops at the Python frame with that index.
 */
static uint32_t merge(python_stack *stack, const python_layout *layout, thread_unwinder *native,
		      size_t end)
{
	size_t last = end ?: stack->count;
	address_range interpreter = { python.module->start + python.module->alias,
				      python.module->end + python.module->alias };
	merge_checkpoint start = resume(stack, layout, native, last);
	size_t count = list_native(stack, layout, native, &start);
	size_t last_place = SIZE_MAX, evaluators = 0;
	bool is_cut = lacks_outer_frames(stack);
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
	bool is_in_python = false;
	for (size_t i = count; i-- && (!end || at.next <= end);) {
		while (last_place == SIZE_MAX && at.next <= last)
			add_call(stack, layout, &at, last);
		bool is_evaluator = range_holds(python.evaluator, stack->native[i]);
		if (is_evaluator && !is_cut)
			add_checkpoint(stack, native, stack->native_depths[i], at);
		is_in_python |= at.next > 1;
		bool allocates = i == 0 && !end;
		/* An extension keeps the frames from which it calls the allocator itself. */
		bool is_left_out =
			range_holds(interpreter, stack->native[i])
				? is_in_python && (!allocates || at.is_in_import)
				: at.is_in_import && i > last_place &&
					  python_is_in_library(&stack->extension, stack->native[i]);
		/* Which of its many calls the evaluator is at would only split equal stacks. */
		if (!is_left_out)
			add_frame(stack, &at,
				  is_evaluator && !allocates ? python.evaluator.start + 1
							     : stack->native[i]);
		is_in_python |= is_evaluator;
		evaluators -= is_evaluator;
		size_t left_after = i == last_place ? 0
				    : !is_evaluator ? calls
				    : is_cut        ? evaluators
						    : calls - 1;
		for (; calls > left_after && at.next <= last; calls--)
			add_call(stack, layout, &at, last);
	}
	stack->jit_place = 0;
	return at.node == NODE_REFUSED ? shorten(stack, at.depth, native->known[0].node) : at.node;
}

/* Returns the node of the innermost import, with the top-level lines that have come since. */
static uint32_t node_in_import(python_stack *stack, const python_layout *layout)
{
	const python_frame *innermost = &stack->known[stack->count];
	uint32_t node = stack->known[innermost->import].node;
	for (size_t i = innermost->import + 1; i <= innermost->last_kept; i++) {
		uint64_t address = stack->known[i].last_kept == i ? place_at(stack, layout, i) : 0;
		uint32_t child = address ? node_child_of_short(node, address) : NODE_CUT;
		node = child == NODE_CUT ? node : child;
	}
	return node;
}

uint64_t python_stack_end_at_import(python_stack *stack, thread_unwinder *native,
				    const call_site *caller)
{
	const python_frame *innermost = &stack->known[stack->count];
	python_frame *import = &stack->known[innermost->import];
	if (UNLIKELY(!import->node)) {
		unwind_key(native, caller);
		import->node = merge(stack, stack->layout, native, innermost->import);
	}
	stack->ends_at_import = true;
	return key_mix(stack->known[innermost->last_kept].key, import->node);
}

uint32_t python_stack_node(python_stack *stack, thread_unwinder *native)
{
	const python_layout *layout = LOAD(python.layout);
	if (!stack || !stack->count || !layout || python.is_finalizing())
		return unwind_node(native);
	return stack->ends_at_import ? node_in_import(stack, layout)
				     : merge(stack, layout, native, 0);
}

bool python_stack_check(python_stack *stack, thread_unwinder *native, const call_site *caller,
			uint32_t node)
{
	python_stack *again = stack->checker;
	if (again)
		again->count = again->merged_count = again->checkpoint_count = 0;
	unwind_key(native, caller);
	if (python_stack_key(&stack->checker, caller, false) && stack->ends_at_import) {
		again = stack->checker;
		if (!again->known[again->count].last_kept)
			return false;
		python_stack_end_at_import(again, native, caller);
	}
	/* The interpreter may have begun to shut down between the two walks. */
	return python_stack_node(stack->checker, native) == node || python.is_finalizing();
}
