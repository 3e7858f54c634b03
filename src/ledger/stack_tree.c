#include "ledger/stack_tree.h"

#include "base/intern.h"
#include "ledger/closed_heaps.h"
#include "ledger/dimension.h"

/* A symbol's frames lead from one node to another. */
typedef struct {
	uint32_t from, symbol, to;
} path_step;

static guint hash_frame(const void *key)
{
	const tree_frame *frame = key;
	return (g_direct_hash(frame->name) * 31 + g_direct_hash(frame->source)) * 31 + frame->line;
}

static gboolean frames_equal(const void *first, const void *second)
{
	const tree_frame *a = first, *b = second;
	return a->name == b->name && a->source == b->source && a->module == b->module &&
	       a->line == b->line && a->is_inlined == b->is_inlined && a->is_code == b->is_code;
}

static uint32_t child_with_frame(stack_tree *tree, uint32_t parent, uint32_t frame)
{
	tree_node node = { parent, frame, INDEX_NONE, INDEX_NONE };
	uint32_t child = record_table_intern(&tree->distinct_nodes, &node);
	if (child * tree->value_count == tree->own->len)
		g_array_set_size(tree->own, tree->own->len + tree->value_count);
	return child;
}

static void start_nodes(stack_tree *tree)
{
	tree->distinct_nodes =
		record_table_new(sizeof(tree_node), offsetof(tree_node, first_child));
	tree->nodes = tree->distinct_nodes.all;
	tree->own = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	child_with_frame(tree, INDEX_NONE, INDEX_NONE);
	g_array_set_size(tree->last_path, 0);
}

stack_tree *stack_tree_new(const run_profile *profile, tree_detail detail, size_t value_count)
{
	stack_tree *tree = g_new(stack_tree, 1);
	*tree = (stack_tree){
		.frames = g_array_new(FALSE, FALSE, sizeof(tree_frame)),
		.value_count = value_count,
		.profile = profile,
		.detail = detail,
		.frame_numbers = g_hash_table_new_full(hash_frame, frames_equal, g_free, NULL),
		.last_path = g_array_new(FALSE, FALSE, sizeof(path_step)),
		.symbol_frames = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	start_nodes(tree);
	return tree;
}

void stack_tree_free(stack_tree *tree)
{
	record_table_clear(&tree->distinct_nodes);
	g_array_unref(tree->frames);
	g_array_unref(tree->own);
	g_free(tree->totals);
	g_hash_table_unref(tree->frame_numbers);
	g_array_unref(tree->symbol_frames);
	g_array_unref(tree->last_path);
	index_map_clear(&tree->first_frame_by_symbol);
	index_map_clear(&tree->by_bucket);
	g_free(tree);
}

void stack_tree_clear(stack_tree *tree)
{
	record_table_clear(&tree->distinct_nodes);
	g_array_unref(tree->own);
	index_map_clear(&tree->by_bucket);
	start_nodes(tree);
}

static uint32_t number_frame(stack_tree *tree, tree_frame frame)
{
	if (tree->detail != TREE_BY_LINE) {
		frame.line = 0;
		frame.is_inlined = false;
	}
	tree_frame key =
		tree->detail == TREE_BY_FUNCTION ? (tree_frame){ .name = frame.name } : frame;
	void *found;
	if (!g_hash_table_lookup_extended(tree->frame_numbers, &key, NULL, &found)) {
		g_hash_table_insert(tree->frame_numbers, g_memdup2(&key, sizeof(key)),
				    GUINT_TO_POINTER(tree->frames->len));
		g_array_append_val(tree->frames, frame);
		return tree->frames->len - 1;
	}
	tree_frame *known = &g_array_index(tree->frames, tree_frame, GPOINTER_TO_UINT(found));
	if (known->source != frame.source)
		known->source = NULL;
	if (known->module != frame.module)
		known->module = NULL;
	return GPOINTER_TO_UINT(found);
}

static uint64_t pair_key(uint32_t node, uint32_t other)
{
	return (uint64_t)node << 32 | other;
}

uint32_t stack_tree_child(stack_tree *tree, uint32_t parent, const char *name)
{
	tree_frame frame = { .name = intern(name) };
	return child_with_frame(tree, parent, number_frame(tree, frame));
}

/* The numbers of a symbol's frames, outermost first. Those that are hidden have INDEX_NONE. */
static const uint32_t *frames_of_symbol(stack_tree *tree, const symbol *all, uint32_t index)
{
	uint32_t first = index_map_get(&tree->first_frame_by_symbol, index);
	if (first == INDEX_NONE) {
		const symbol *address = &all[index];
		first = tree->symbol_frames->len;
		index_map_set(&tree->first_frame_by_symbol, index, first);
		bool is_inlined = false;
		for (uint32_t i = address->frame_count; i-- > 0;) {
			if (profile_hides(tree->profile, address, &address->frames[i])) {
				g_array_append_val(tree->symbol_frames, (uint32_t){ INDEX_NONE });
				continue;
			}
			tree_frame frame = {
				.name = intern(address->frames[i].function),
				.source = intern(address->frames[i].source),
				.module = intern(address->module),
				.line = address->frames[i].line,
				.is_inlined = is_inlined,
				.is_code = !address->made_up,
			};
			uint32_t number = number_frame(tree, frame);
			g_array_append_val(tree->symbol_frames, number);
			is_inlined = true;
		}
	}
	return &g_array_index(tree->symbol_frames, uint32_t, first);
}

/* A heap graph's holder, path and type stand in for the stack. */
static uint32_t place_by_holder(stack_tree *tree, uint32_t under, const entry_details *details)
{
	uint32_t node = stack_tree_child(tree, under, details->holder_word);
	/* Each field is a level, with the indexes that follow it. */
	for (const char *step = details->steps; step && *step;) {
		step += *step == ' ';
		const char *end = strchrnul(step + (*step != '\0'), '.');
		g_autofree char *name = g_strndup(step, end - step);
		node = stack_tree_child(tree, node, name);
		step = end;
	}
	return details->type ? stack_tree_child(tree, node, details->type) : node;
}

uint32_t stack_tree_place_by_path(stack_tree *tree, uint32_t under, const ledger_entry *entry)
{
	uint32_t node = stack_tree_child(tree, under, dimension_bracketed_kind(entry->kind));
	if (entry->kind == KIND_HEAP && entry->details->holder_word &&
	    !entry->details->holder_bucket)
		return place_by_holder(tree, node, entry->details);
	const char *name = ledger_entry_place(entry);
	return name ? stack_tree_child(tree, node, name) : node;
}

/* Returns the node that a stack's frame leads to. level counts from the outermost frame. */
static uint32_t step_inwards(stack_tree *tree, uint32_t node, call_stack stack, uint32_t level)
{
	uint32_t index = stack.frames[stack.depth - 1 - level];
	if (level == tree->last_path->len)
		g_array_append_val(tree->last_path, (path_step){ .from = INDEX_NONE });
	path_step *step = &g_array_index(tree->last_path, path_step, level);
	if (step->from == node && step->symbol == index)
		return step->to;
	*step = (path_step){ node, index, node };
	const uint32_t *frames = frames_of_symbol(tree, stack.symbols, index);
	for (uint32_t i = 0; i < stack.symbols[index].frame_count; i++)
		if (frames[i] != INDEX_NONE)
			step->to = child_with_frame(tree, step->to, frames[i]);
	return step->to;
}

static uint32_t place_by_stack(stack_tree *tree, uint32_t under, const ledger_entry *entry)
{
	call_stack stack = profile_stack(tree->profile, entry->bucket);
	if (stack.depth == 0)
		return stack_tree_place_by_path(tree, under, entry);
	uint32_t node = index_map_get(&tree->by_bucket, pair_key(under, entry->bucket));
	if (node != INDEX_NONE)
		return node;

	node = under;
	for (uint32_t level = 0; level < stack.depth; level++)
		node = step_inwards(tree, node, stack, level);
	if (node == under)
		return stack_tree_place_by_path(tree, under, entry);
	index_map_set(&tree->by_bucket, pair_key(under, entry->bucket), node);
	return node;
}

uint32_t stack_tree_place(stack_tree *tree, uint32_t under, const ledger_entry *entry)
{
	const closed_heap *heap = entry->details->heap;
	uint32_t node =
		!heap || ledger_entry_has_stack(entry) ? place_by_stack(tree, under, entry) : under;
	return heap ? stack_tree_child(tree, node, heap->name) : node;
}

static void add_values(uint64_t *sums, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		sums[i] += values[i];
}

void stack_tree_start_at(stack_tree *tree, const char *name)
{
	uint32_t count = tree->nodes->len;
	g_autofree uint32_t *moved = g_new0(uint32_t, count); /* TREE_ROOT for those that stay. */
	for (uint32_t node = 1; node < count; node++) {
		tree_node old = *stack_tree_node(tree, node);
		const tree_frame *frame = stack_tree_frame(tree, node);
		if (moved[old.parent] == TREE_ROOT && !(frame->is_code && frame->name == name))
			continue;
		moved[node] = child_with_frame(tree, moved[old.parent], old.frame);
		if (moved[node] == node)
			continue;
		add_values(stack_tree_own(tree, moved[node]), stack_tree_own(tree, node),
			   tree->value_count);
		memset(stack_tree_own(tree, node), 0, tree->value_count * sizeof(uint64_t));
	}
}

static void sum_totals(stack_tree *tree)
{
	g_free(tree->totals);
	tree->totals = g_memdup2(tree->own->data, tree->own->len * sizeof(uint64_t));
	for (uint32_t node = tree->nodes->len - 1; node > TREE_ROOT; node--)
		add_values(&tree->totals[stack_tree_node(tree, node)->parent * tree->value_count],
			   stack_tree_total(tree, node), tree->value_count);
}

static int compare_siblings(const void *first, const void *second, void *tree)
{
	uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
	uint32_t a_parent = stack_tree_node(tree, a)->parent;
	uint32_t b_parent = stack_tree_node(tree, b)->parent;
	if (a_parent != b_parent)
		return a_parent < b_parent ? -1 : 1;
	int order = strcmp(stack_tree_frame(tree, a)->name, stack_tree_frame(tree, b)->name);
	return order ? order : (a > b) - (a < b);
}

void stack_tree_finish(stack_tree *tree)
{
	sum_totals(tree);
	uint32_t count = tree->nodes->len;
	tree_node *nodes = (tree_node *)tree->nodes->data;
	g_autofree uint32_t *order = g_new(uint32_t, count);
	for (uint32_t node = 0; node < count; node++) {
		order[node] = node;
		nodes[node].first_child = INDEX_NONE;
	}
	qsort_r(order + 1, count - 1, sizeof(*order), compare_siblings, tree);
	for (uint32_t i = count; i-- > 1;) {
		tree_node *node = &nodes[order[i]];
		node->next_sibling = nodes[node->parent].first_child;
		nodes[node->parent].first_child = order[i];
	}
}

static bool holds_any(const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i])
			return true;
	return false;
}

uint32_t *stack_tree_fold(stack_tree *tree, size_t value, uint64_t least, tree_fold into)
{
	sum_totals(tree);
	g_autoptr(GArray) old_nodes = g_array_ref(tree->nodes);
	g_autoptr(GArray) old_own = g_array_ref(tree->own);
	stack_tree_clear(tree);

	uint32_t *moved = g_new0(uint32_t, old_nodes->len);
	for (uint32_t node = 0; node < old_nodes->len; node++) {
		const tree_node *old = &g_array_index(old_nodes, tree_node, node);
		if (node != TREE_ROOT) {
			const uint64_t *total = stack_tree_total(tree, node);
			bool is_under_root = old->parent == TREE_ROOT;
			bool parent_stays = is_under_root ||
					    stack_tree_total(tree, old->parent)[value] >= least;
			moved[node] = moved[old->parent];
			if (total[value] >= least)
				moved[node] = child_with_frame(tree, moved[node], old->frame);
			else if (parent_stays && (is_under_root || into == TREE_FOLD_INTO_OTHERS) &&
				 holds_any(total, tree->value_count))
				moved[node] = stack_tree_child(tree, moved[node], GROUP_OTHERS);
		}
		add_values(stack_tree_own(tree, moved[node]),
			   &g_array_index(old_own, uint64_t, node * tree->value_count),
			   tree->value_count);
	}
	stack_tree_finish(tree);
	return moved;
}

uint32_t stack_tree_next(const stack_tree *tree, uint32_t node, uint32_t *depth)
{
	const tree_node *at = stack_tree_node(tree, node);
	if (at->first_child != INDEX_NONE) {
		++*depth;
		return at->first_child;
	}
	for (; at->next_sibling == INDEX_NONE; --*depth) {
		if (at->parent == INDEX_NONE)
			return INDEX_NONE;
		at = stack_tree_node(tree, at->parent);
	}
	return at->next_sibling;
}
