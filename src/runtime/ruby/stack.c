#include "runtime/ruby/stack.h"

#include "capture/sys/arena.h"
#include "capture/write/dump_text.h"
#include "format/format.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/real_functions.h"
#include "runtime/ruby/places.h"
#include "runtime/script/script_frames.h"
#include "runtime/unwind/short_stack.h"

#include <string.h>

enum {
	NATIVE_STACK_COUNT = 512
};

typedef struct {
	ruby_value frame;
	int line;
	uint64_t address; /* Of its script frame, or 0 if it is left out. */
	uint64_t key;     /* The hash of the addresses from the outermost frame to this one. */
} ruby_frame;

typedef struct ruby_stack {
	uint64_t key; /* Of the last stack, native frames included; 0 if it had no frames. */
	size_t count; /* Of the remembered frames, which a walk that reads none leaves alone. */
	size_t collection;          /* The count of collections when they were read. */
	struct ruby_stack *checker; /* Where ruby_stack_check() walks. */
	ruby_frame known[SCRIPT_DEPTH_LIMIT + 1]; /* The outermost frame is at 1. */
	ruby_value frames[SCRIPT_DEPTH_LIMIT];    /* The innermost frame is first. */
	int lines[SCRIPT_DEPTH_LIMIT];
	/*
	 * For the hash of a native stack, that of its frames which are kept, or 0 if there are
	 * none.
	 */
	struct {
		uint64_t key, kept_key;
	} native_stacks[NATIVE_STACK_COUNT];
	uint64_t addresses[STACK_ADDRESS_LIMIT + SCRIPT_DEPTH_LIMIT];
	uint16_t depths[STACK_ADDRESS_LIMIT];
	ruby_places places;
} ruby_stack;

/*
 * Lists in stack->addresses the native frames that Ruby code has called and that are kept,
 * innermost first. Returns their number, which is 0 unless Ruby code is running.
 */
static size_t list_native_frames(ruby_stack *stack, const thread_unwinder *native)
{
	size_t count = unwind_addresses(native, 0, stack->addresses, stack->depths), kept = 0;
	for (size_t i = 0; i < count && stack->addresses[i] < FORMAT_UNMAPPABLE_START; i++) {
		uint64_t address = stack->addresses[i];
		bool is_ruby = ruby_owns(address);
		loaded_file file;
		if (!is_ruby && !loaded_file_find(address - 1, &file))
			return ruby.has_yjit && *ruby.has_yjit ? kept : 0;
		/* It copies every line's surviving arrays and hashes out of the transient heap. */
		if (range_holds(ruby.evacuator, address - 1))
			return 0;
		if (!is_ruby || i == 0)
			stack->addresses[kept++] = address;
		if (range_holds(ruby.evaluator, address - 1))
			return kept;
	}
	return 0;
}

/* Returns the hash of those frames, or 0. */
static uint64_t native_key(ruby_stack *stack, thread_unwinder *native, const call_site *caller)
{
	uint64_t key = unwind_key(native, caller);
	__auto_type known = &stack->native_stacks[key % NATIVE_STACK_COUNT];
	if (UNLIKELY(known->key != key)) {
		known->key = key;
		known->kept_key = 0;
		for (size_t i = list_native_frames(stack, native); i--;)
			known->kept_key = key_mix(known->kept_key, stack->addresses[i]);
	}
	return known->kept_key;
}

/*
 * Returns the hash of the Ruby frames, or 0. Only those that changed since the last walk are named.
 */
static uint64_t read_frames(ruby_stack *stack)
{
	size_t count = ruby.call.frames(0, SCRIPT_DEPTH_LIMIT, stack->frames, stack->lines);
	size_t collection = ruby.call.collection_count();
	size_t same_count = collection == stack->collection ? stack->count : 0;
	for (size_t depth = 1; depth <= count; depth++) {
		ruby_frame *known = &stack->known[depth];
		ruby_value frame = stack->frames[count - depth];
		int line = stack->lines[count - depth];
		if (depth <= same_count && known->frame == frame && known->line == line)
			continue;
		same_count = 0;
		/* Ruby 3.1 also lists the main thread's base frame, which runs no code. */
		bool is_base = depth == 1 && !line;
		uint64_t address =
			is_base ? 0 : ruby_place_of(&stack->places, frame, line, collection);
		*known = (ruby_frame){ frame, line, address,
				       address ? key_mix(known[-1].key, address) : known[-1].key };
	}
	stack->count = count;
	stack->collection = collection;
	return stack->known[count].key;
}

uint64_t ruby_stack_walk(void **made, thread_unwinder *native, const call_site *caller,
			 walk_purpose purpose)
{
	ruby_stack *stack = *made ?: (*made = arena_take(sizeof(*stack)));
	if (UNLIKELY(!stack))
		return 0;
	stack->key = 0;
	/*
	 * Ruby's mappings serve all of a script's lines. The loader may be resizing the thread's
	 * table of thread-local variables, which Ruby's functions read.
	 */
	if (purpose == WALK_MAPPING || range_holds(code_ranges.loader, caller->pc))
		return 0;
	uint64_t kept_key = native_key(stack, native, caller);
	if (!kept_key || !ruby.call.has_gvl() || ruby.call.is_collecting())
		return 0;
	uint64_t script_key = read_frames(stack);
	/* The root's key tells the names of threads apart. */
	if (script_key)
		stack->key = key_mix(script_key + native->known[0].key +
					     (stack->count == SCRIPT_DEPTH_LIMIT),
				     kept_key);
	return stack->key;
}

uint64_t ruby_stack_key(void *walked, thread_unwinder *native, const call_site *caller)
{
	(void)native, (void)caller;
	return ((const ruby_stack *)walked)->key;
}

static uint32_t shorten(const uint64_t *addresses, size_t count, uint32_t root)
{
	short_stack kept = { 0 };
	for (size_t i = 0; i < count; i++)
		if (!short_stack_add(&kept, addresses[i], script_frame_is_own(addresses[i])))
			break;
	return short_stack_intern(&kept, root);
}

uint32_t ruby_stack_node(void *walked, thread_unwinder *native)
{
	ruby_stack *stack = walked;
	if (!stack->key)
		return unwind_node(native);
	size_t count = list_native_frames(stack, native);
	for (size_t depth = stack->count; depth; depth--)
		if (stack->known[depth].address)
			stack->addresses[count++] = stack->known[depth].address;
	if (stack->count == SCRIPT_DEPTH_LIMIT)
		stack->addresses[count++] = MADE_UP_FRAME(MADE_UP_CUT);
	uint32_t root = native->known[0].node, node = root;
	for (size_t i = count; i--;)
		node = node_child(node, stack->addresses[i]);
	return node == NODE_REFUSED ? shorten(stack->addresses, count, root) : node;
}

bool ruby_stack_check(void *walked, thread_unwinder *native, const call_site *caller, uint32_t node)
{
	ruby_stack *stack = walked;
	if (!stack->key)
		return unwind_node(native) == node;
	if (stack->checker)
		memset(stack->checker, 0, sizeof(*stack->checker));
	/* Another Ractor may have begun to sweep between the two walks. */
	return !ruby_stack_walk((void **)&stack->checker, native, caller, WALK_SOME_CALL) ||
	       ruby_stack_node(stack->checker, native) == node;
}
