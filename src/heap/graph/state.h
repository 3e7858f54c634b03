/* What the files of the engine share about a graph. A language needs none of it. */
#pragma once

#include "base/index_map.h"
#include "heap/graph/language.h"
#include "heap/image/source.h"

/* Strings that are numbered from 1. */
typedef struct {
	GPtrArray *texts; /* Item 0 stands for none. */
	GHashTable *numbers;
} name_table;

/* What a recording knows of a block. */
typedef struct {
	uint64_t size_bytes : 40, bucket : 24;
} block_record;

/* The blocks that touch one MiB of addresses. */
typedef struct {
	block_id first;
	uint32_t table; /* Where its granules begin, plus 1; or 0 if it has only a few blocks. */
} block_zone;

typedef struct {
	path_id parent; /* 0 for a holder. */
	path_id holder, also;
	uint32_t text;           /* A step_id, or for a holder a number in holder_names. */
	type_id from_type;       /* Of the first block that was left by this step. */
	uint32_t leading_bucket; /* For a lost structure of a recording. */
	uint8_t depth, sort;
} path_node;

typedef struct {
	const heap_language *operations;
	void *state;
} open_language;

struct graph_state {
	workspace *room;
	bool has_no_room;  /* A table could not be had, so the graph must not be used. */
	bool lacks_blocks; /* Some of the allocator's blocks could not be found. */
	GString *facts;    /* Lines of META. */
	GArray *languages; /* Of open_language. */
	name_table types, steps, holder_names;
	GArray *traits;  /* Of type_traits, by type_id. */
	GArray *remarks; /* Of graph_remark. */

	/* Until they are indexed, blocks are in batches, in the order in which they came. */
	GPtrArray *batches;
	uint64_t added_count;
	bool has_records;
	/* Otherwise a record counts only for a block that was added before it. */
	bool has_all_records;
	GArray *arenas; /* Of address_range. Once indexed, they are in order and apart. */

	block_record *records; /* By block_id, if has_records. */
	uint64_t lowest, highest;
	index_map zone_numbers;
	GArray *zones;      /* Of block_zone. */
	block_id *granules; /* The first block that ends after each granule's start. */
	GArray *large;      /* Of large_block: those that cover a whole zone. */

	GArray *hidden;     /* Of address_range, in order: words of binaries that are no roots. */
	GArray *path_nodes; /* Of path_node, by path_id. */
	index_map holders, children, extensions;
	block_id *queue;
	uint32_t queued_count;
};

/* Borrows the image. */
heap_graph *graph_new(heap_image *image);
void graph_free(heap_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heap_graph, graph_free)

/* Returns memory from the workspace, or NULL with has_no_room set. */
void *graph_take(heap_graph *graph, size_t size_bytes);

/* Returns the number of a text, which is added if need be; or 0 once there are limit of them. */
uint32_t name_table_number(name_table *table, const char *text, uint32_t limit);

/* Like graph_add_block(). It takes the place of a block that holds it and was not recorded. */
void graph_add_recorded(heap_graph *graph, uint64_t address, uint64_t size_bytes, uint32_t bucket);

/* Sorts the blocks, and makes the tables for finding them. Returns false if there is no room. */
bool graph_index(heap_graph *graph);

/* Returns the first block that ends after an address, or 1 more than the count. */
block_id graph_block_after(const heap_graph *graph, uint64_t address);

static inline block_record graph_record(const heap_graph *graph, block_id block)
{
	return graph->blocks[block].flags & BLOCK_IS_RECORDED
		       ? graph->state->records[block]
		       : (block_record){ graph->blocks[block].size_bytes, 0 };
}

static inline path_node *graph_path(const heap_graph *graph, path_id path)
{
	return &g_array_index(graph->state->path_nodes, path_node, path);
}

/* Calls one step of each language that has it, while there is room. */
#define EACH_LANGUAGE(graph, step, ...)                                                            \
	for (size_t i = 0; i < (graph)->state->languages->len; i++) {                              \
		open_language each = g_array_index((graph)->state->languages, open_language, i);   \
		if (each.operations->step && !(graph)->state->has_no_room)                         \
			each.operations->step(each.state, ##__VA_ARGS__);                          \
	}

/* Asks the languages how a block is used. The content lies within the block. */
block_use graph_measure(const heap_graph *graph, block_id block);

/* Returns the start of a string in UTF-8, with "..." if it goes on. The caller frees it. */
char *graph_sample(const heap_graph *graph, block_id block, size_t limit_characters);
