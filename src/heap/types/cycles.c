/* Finds the cycles of std::shared_ptr that keep lost objects, from a few objects of each class. */
#include "heap/types/state.h"

enum {
	TRIES_FOR_A_CLASS = 3,
	MOST_TRIES = 200,
	SEARCHED_BLOCKS = 10000,
	NAMED_LINKS = 8,
};

/* A block that the search has come to. */
typedef struct {
	block_id block;
	uint32_t before; /* The place of the block that points to it. */
	step_id step;    /* Of that pointer. */
} trail;

typedef struct {
	types_state *types;
	GArray *trails; /* The first is the start. Once a cycle is found, the last is that again. */
	index_map seen;
	uint32_t current;
	bool is_untyped, is_closed;
} cycle_search;

static reference_counts counts_of(const types_state *types, block_id id)
{
	return claim_shape(types, id) ? claim_shape(types, id)->counts : COUNTS_NONE;
}

/*
 * Only a pointer to the start of a control block can be an owner. A typed walk leaves weak pointers
 * out, but an untyped word may be one if the object has any.
 */
static void add_edge(const typed_walk *walk, uint64_t address, step_id step)
{
	cycle_search *search = walk->data;
	types_state *types = search->types;
	block_id id = search->is_closed ? 0 : claim_find(types, address);
	if (!id || !search_is_lost(types->graph, types->graph->paths[id]))
		return;
	reference_counts counts = counts_of(types, id);
	const heap_block *block = &types->graph->blocks[id];
	if (counts && address != block->address)
		return;
	if (counts && search->is_untyped &&
	    (id == g_array_index(search->trails, trail, search->current).block ||
	     class_has_observers(types, counts, block)))
		return;
	search->is_closed = id == g_array_index(search->trails, trail, 0).block;
	if (!search->is_closed && index_map_get(&search->seen, id) != INDEX_NONE)
		return;
	index_map_set(&search->seen, id, 0);
	g_array_append_val(search->trails, ((trail){ id, search->current, step }));
}

static void follow(cycle_search *search, block_id id)
{
	types_state *types = search->types;
	typed_walk walk = { types, .only_checks = true, .on_edge = add_edge, .data = search };
	const heap_block *block = &types->graph->blocks[id];
	search->is_untyped = !block->type || !claim_shape(types, id)->die.addr;
	if (!search->is_untyped)
		walk_block(&walk, id);
	uint64_t end =
		MIN(block_end(block), block->address + (uint64_t)SEARCHED_BLOCKS * WORD_BYTES);
	for (uint64_t at = block->address; search->is_untyped && at < end; at += WORD_BYTES)
		add_edge(&walk, image_word(types->image, at), 0);
}

/* As in "Conn::handler -> Handler::conn -> Conn". Containers and untyped blocks are left out. */
static void remark_on_cycle(const cycle_search *search, uint64_t *lost_bytes)
{
	heap_graph *graph = search->types->graph;
	const trail *trails = (const trail *)search->trails->data;
	g_autoptr(GString) text = g_string_new(NULL);
	graph_remark remark = { .word = REMARK_CYCLE };
	for (const trail *link = &trails[search->trails->len - 1]; link != trails;
	     link = &trails[link->before]) {
		block_id from = trails[link->before].block;
		type_id type = graph->blocks[from].type;
		if (!type)
			continue;
		remark.size_bytes += lost_bytes[type];
		lost_bytes[type] = 0;
		const shape *layout = claim_shape(search->types, from);
		bool is_only_counts =
			g_str_has_prefix(graph_type_name(graph, type), "std::shared_ptr<") &&
			graph->blocks[link->block].type;
		if (layout->owner.die.addr || layout->order || is_only_counts)
			continue;
		if (remark.count++ == NAMED_LINKS)
			return;
		const char *field = search_step_text(graph, link->step);
		g_autofree char *name =
			g_strconcat(graph_type_name(graph, type), *field == '.' ? "::" : "",
				    field + (*field == '.'), " -> ", NULL);
		g_string_prepend(text, name);
		remark.type = type;
	}
	remark.text = g_string_append(text, graph_type_name(graph, remark.type))->str;
	if (remark.type)
		graph_add_remark(graph, remark);
}

static void try_block(types_state *types, block_id id, uint64_t *lost_bytes)
{
	g_autoptr(GArray) trails = g_array_new(FALSE, FALSE, sizeof(trail));
	cycle_search search = { types, .trails = trails };
	g_array_append_val(trails, (trail){ .block = id });
	for (; !search.is_closed && search.current < MIN(trails->len, SEARCHED_BLOCKS);
	     search.current++)
		follow(&search, g_array_index(trails, trail, search.current).block);
	if (search.is_closed)
		remark_on_cycle(&search, lost_bytes);
	index_map_clear(&search.seen);
}

typedef struct {
	block_id block;
	uint64_t lost_bytes; /* Of its type. */
} start;

static int compare_starts(const void *a, const void *b)
{
	const start *left = a, *right = b;
	return (left->lost_bytes < right->lost_bytes) - (left->lost_bytes > right->lost_bytes);
}

void cycles_remark(types_state *types)
{
	heap_graph *graph = types->graph;
	/* A type's bytes are taken by the first cycle that it is found on. */
	g_autofree uint64_t *lost_bytes = g_new0(uint64_t, graph_type_count(graph));
	g_autofree uint8_t *try_counts = g_new0(uint8_t, graph_type_count(graph));
	g_autoptr(GArray) starts = g_array_new(FALSE, FALSE, sizeof(start));
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		type_id type = graph->blocks[id].type;
		if (!type || !search_is_lost(graph, graph->paths[id]))
			continue;
		lost_bytes[type] += graph->blocks[id].size_bytes;
		if (counts_of(types, id) && try_counts[type] < TRIES_FOR_A_CLASS &&
		    starts->len < MOST_TRIES) {
			try_counts[type]++;
			g_array_append_val(starts, (start){ .block = id });
		}
	}
	/* A cycle is told from its largest type on, wherever the objects lie. */
	for (size_t i = 0; i < starts->len; i++) {
		start *each = &g_array_index(starts, start, i);
		each->lost_bytes = lost_bytes[graph->blocks[each->block].type];
	}
	g_array_sort(starts, compare_starts);
	for (size_t i = 0; i < starts->len; i++) {
		block_id id = g_array_index(starts, start, i).block;
		if (lost_bytes[graph->blocks[id].type])
			try_block(types, id, lost_bytes);
	}
}
