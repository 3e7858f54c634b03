#include "run/parse/history.h"

#include "format/format.h"
#include "run/parse/side_file.h"

history *history_new(void)
{
	history *past = g_new0(history, 1);
	past->stacks = g_array_new(FALSE, FALSE, sizeof(history_stack));
	past->nodes = g_array_new(FALSE, FALSE, sizeof(history_node));
	return past;
}

history *history_new_without_frames(void)
{
	history *past = history_new();
	past->lacks_frames = true;
	return past;
}

void history_drop_frames(history *past)
{
	g_array_unref(past->nodes);
	past->nodes = g_array_new(FALSE, FALSE, sizeof(history_node));
	index_map_clear(&past->nodes_by_id);
	past->lacks_frames = true;
}

void history_free(history *past)
{
	g_array_unref(past->stacks);
	g_array_unref(past->nodes);
	index_map_clear(&past->stacks_by_bucket_id);
	index_map_clear(&past->nodes_by_id);
	g_free(past);
}

/* Node 0 is no node, and gives INDEX_NONE. */
static bool read_known_node(const history *past, cursor *at, uint32_t *node, GError **error)
{
	uint64_t id;
	if (!cursor_read_decimal(at, "a node", &id, error))
		return false;
	*node = id ? index_map_get(&past->nodes_by_id, id) : INDEX_NONE;
	return id == 0 || past->lacks_frames || *node != INDEX_NONE ||
	       cursor_fail(at, error, "there is no node %" G_GUINT64_FORMAT, id);
}

static bool read_node(void *target, cursor *at, GError **error)
{
	history *past = target;
	if (past->lacks_frames)
		return true;
	uint64_t id;
	history_node node = { .depth = 1 };
	if (!cursor_read_decimal(at, "a node", &id, error) ||
	    !read_known_node(past, at, &node.caller, error) ||
	    !cursor_read_hexadecimal(at, "an address", &node.address, error))
		return false;
	if (node.caller != INDEX_NONE)
		node.depth += g_array_index(past->nodes, history_node, node.caller).depth;
	if (node.depth > BUCKET_DEPTH_LIMIT)
		return cursor_fail(at, error, "the stack is deeper than the limit of %d frames",
				   BUCKET_DEPTH_LIMIT);
	index_map_set(&past->nodes_by_id, id, past->nodes->len);
	g_array_append_val(past->nodes, node);
	return true;
}

static bool read_stack(void *target, cursor *at, GError **error)
{
	history *past = target;
	history_stack stack = { 0 };
	if (!cursor_read_decimal(at, "a bucket id", &stack.bucket_id, error) ||
	    !read_known_node(past, at, &stack.node, error))
		return false;
	if (cursor_accept(at, "mmap"))
		stack.origin = HISTORY_MMAP;
	else if (cursor_accept(at, "pool"))
		stack.origin = HISTORY_POOL;
	else if (!cursor_accept(at, "malloc"))
		return cursor_fail_expected(at, "malloc, mmap or pool", cursor_word(at), error);
	if (index_map_get(&past->stacks_by_bucket_id, stack.bucket_id) != INDEX_NONE)
		return cursor_fail(at, error, "bucket %" G_GUINT64_FORMAT " has a stack already",
				   stack.bucket_id);
	index_map_set(&past->stacks_by_bucket_id, stack.bucket_id, past->stacks->len);
	g_array_append_val(past->stacks, stack);
	return true;
}

static bool read_allocated(void *target, cursor *at, GError **error)
{
	history *past = target;
	uint64_t id, blocks, size_bytes, temporary = 0;
	if (!cursor_read_decimal(at, "a bucket id", &id, error) ||
	    !cursor_read_decimal(at, "a count", &blocks, error) ||
	    !cursor_read_decimal(at, "a size", &size_bytes, error))
		return false;
	if (cursor_at_line_end(at))
		past->lacks_temporary = true;
	else if (!cursor_read_decimal(at, "a count", &temporary, error))
		return false;
	if (temporary > blocks)
		return cursor_fail(at, error, "more blocks are temporary than were allocated");
	uint32_t index = index_map_get(&past->stacks_by_bucket_id, id);
	if (index == INDEX_NONE)
		return cursor_fail(at, error, "bucket %" G_GUINT64_FORMAT " has no stack", id);

	history_stack *stack = &g_array_index(past->stacks, history_stack, index);
	uint64_t others = past->sum - stack->allocated.blocks - stack->allocated.bytes;
	if (blocks > INT64_MAX - others || size_bytes > INT64_MAX - others - blocks)
		return cursor_fail(at, error, "the sizes add up to more than the limit of 8 EiB");
	past->sum = others + blocks + size_bytes;
	if (stack->origin != HISTORY_MMAP)
		past->block_bytes += size_bytes - stack->allocated.bytes;
	stack->allocated = (history_counts){ blocks, size_bytes, temporary };
	return true;
}

bool history_parse(history *past, cursor at, GError **error)
{
	static const side_file_reader readers[] = {
		{ "n", read_node },
		{ "a", read_allocated },
		{ "s", read_stack },
		{ NULL, NULL },
	};
	static const side_file_format format = { FORMAT_STACKS_HEADER, .readers = readers };
	return side_file_parse(&format, past, at, error);
}

void history_add_buckets(const history *past, buckets *table)
{
	uint64_t addresses[BUCKET_DEPTH_LIMIT];
	for (size_t i = 0; i < past->stacks->len; i++) {
		const history_stack *stack = &g_array_index(past->stacks, history_stack, i);
		if (buckets_find(table, stack->bucket_id) != INDEX_NONE)
			continue;
		size_t depth = 0;
		for (uint32_t index = stack->node; index != INDEX_NONE;) {
			const history_node *node = &g_array_index(past->nodes, history_node, index);
			addresses[depth++] = node->address;
			index = node->caller;
		}
		buckets_add(table, stack->bucket_id, stack->origin == HISTORY_MMAP, addresses,
			    depth);
	}
}
