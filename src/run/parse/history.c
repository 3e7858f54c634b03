#include "run/parse/history.h"

#include "format/format.h"
#include "run/parse/packed.h"
#include "run/parse/side_file.h"

typedef struct {
	history *past;
	packed_stacks packed;
	uint64_t frames[BUCKET_DEPTH_LIMIT];
	uint32_t nodes[BUCKET_DEPTH_LIMIT + 1]; /* The last packed stack's node at each depth. */
} history_parser;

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
	history *past = ((history_parser *)target)->past;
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

static bool add_stack(history *past, const history_stack *stack, const cursor *at, GError **error)
{
	if (index_map_get(&past->stacks_by_bucket_id, stack->bucket_id) != INDEX_NONE)
		return cursor_fail(at, error, "bucket %" G_GUINT64_FORMAT " has a stack already",
				   stack->bucket_id);
	index_map_set(&past->stacks_by_bucket_id, stack->bucket_id, past->stacks->len);
	g_array_append_vals(past->stacks, stack, 1);
	return true;
}

static bool read_stack(void *target, cursor *at, GError **error)
{
	history *past = ((history_parser *)target)->past;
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
	return add_stack(past, &stack, at, error);
}

/* The writer may miss a count that a thread is moving, so none is allowed to fall. */
static bool raise_counts(history *past, uint32_t index, history_counts counts, const cursor *at,
			 GError **error)
{
	if (counts.temporary > counts.blocks)
		return cursor_fail(at, error, "more blocks are temporary than were allocated");
	history_stack *stack = &g_array_index(past->stacks, history_stack, index);
	history_counts *known = &stack->allocated;
	counts = (history_counts){ MAX(counts.blocks, known->blocks),
				   MAX(counts.bytes, known->bytes),
				   MAX(counts.temporary, known->temporary) };
	uint64_t others = past->sum - known->blocks - known->bytes;
	if (counts.blocks > INT64_MAX - others || counts.bytes > INT64_MAX - others - counts.blocks)
		return cursor_fail(at, error, "the sizes add up to more than the limit of 8 EiB");
	past->sum = others + counts.blocks + counts.bytes;
	if (stack->origin != HISTORY_MMAP)
		past->block_bytes += counts.bytes - known->bytes;
	*known = counts;
	return true;
}

static bool read_allocated(void *target, cursor *at, GError **error)
{
	history *past = ((history_parser *)target)->past;
	uint64_t id;
	history_counts counts = { 0 };
	if (!cursor_read_decimal(at, "a bucket id", &id, error) ||
	    !cursor_read_decimal(at, "a count", &counts.blocks, error) ||
	    !cursor_read_decimal(at, "a size", &counts.bytes, error))
		return false;
	if (cursor_at_line_end(at))
		past->lacks_temporary = true;
	else if (!cursor_read_decimal(at, "a count", &counts.temporary, error))
		return false;
	uint32_t index = index_map_get(&past->stacks_by_bucket_id, id);
	if (index == INDEX_NONE)
		return past->lacks_parent ||
		       cursor_fail(at, error, "bucket %" G_GUINT64_FORMAT " has no stack", id);
	return raise_counts(past, index, counts, at, error);
}

static bool read_packed_frames(history_parser *parser, cursor *at, uint32_t *innermost,
			       GError **error)
{
	if (!packed_read_stack(&parser->packed, at, parser->frames, error))
		return false;
	GArray *nodes = parser->past->nodes;
	for (size_t depth = parser->packed.kept_depth + 1; depth <= parser->packed.depth; depth++) {
		history_node node = { parser->frames[BUCKET_DEPTH_LIMIT - depth],
				      parser->nodes[depth - 1], depth };
		parser->nodes[depth] = nodes->len;
		g_array_append_val(nodes, node);
	}
	*innermost = parser->nodes[parser->packed.depth];
	return true;
}

static bool read_packed(void *target, cursor *at, GError **error)
{
	history_parser *parser = target;
	history *past = parser->past;
	uint64_t origin;
	history_counts counts;
	if (!packed_read_id(at, &parser->packed.bucket_id, error) ||
	    !packed_read_number(at, "a type", &origin, error) ||
	    !packed_read_number(at, "a count", &counts.blocks, error) ||
	    !packed_read_number(at, "a size", &counts.bytes, error) ||
	    !packed_read_number(at, "a count", &counts.temporary, error))
		return false;
	if (origin > HISTORY_POOL)
		return cursor_fail(at, error, "there is no type %" G_GUINT64_FORMAT, origin);
	history_stack stack = { parser->packed.bucket_id, origin, .node = INDEX_NONE };
	return (past->lacks_frames || cursor_at_line_end(at) ||
		read_packed_frames(parser, at, &stack.node, error)) &&
	       add_stack(past, &stack, at, error) &&
	       raise_counts(past, past->stacks->len - 1, counts, at, error);
}

/* A merged file has several parts, and each starts afresh. */
static bool read_end(void *target, G_GNUC_UNUSED cursor *at, G_GNUC_UNUSED GError **error)
{
	history_parser *parser = target;
	parser->packed = (packed_stacks){ 0 };
	return true;
}

bool history_parse(history *past, cursor at, GError **error)
{
	static const side_file_reader readers[] = {
		{ "t", read_packed }, { "a", read_allocated }, { "n", read_node },
		{ "s", read_stack },  { "end", read_end },     { NULL, NULL },
	};
	static const side_file_format format = { FORMAT_STACKS_HEADER, .readers = readers,
						 .is_packed = true };
	g_autofree history_parser *parser = g_new(history_parser, 1);
	parser->past = past;
	parser->nodes[0] = INDEX_NONE;
	return read_end(parser, &at, error) && side_file_parse(&format, parser, at, error);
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
