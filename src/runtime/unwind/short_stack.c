#include "runtime/unwind/short_stack.h"

#include "capture/write/dump_text.h"

bool short_stack_add(short_stack *stack, uint64_t address, bool is_own)
{
	if (!stack->count)
		stack->depth = LOAD(stack_tree.short_depth) ?: SHORT_DEPTH_LIMIT;
	if (stack->count < stack->depth || (is_own && !stack->has_own)) {
		stack->frames[stack->count++] = address;
		stack->has_own |= is_own;
		stack->has_gap = false;
		return true;
	}
	if (!stack->has_gap)
		stack->frames[stack->count++] = MADE_UP_FRAME(MADE_UP_CUT);
	stack->has_gap = true;
	return !stack->has_own;
}

uint32_t short_stack_intern(const short_stack *stack, uint32_t root)
{
	uint32_t node = root;
	for (size_t i = stack->count; i--;)
		node = node_child_of_short(node, stack->frames[i]);
	return node;
}
