/*
 * The heap graph of an image: its live blocks, their types, and for each the path by which it is
 * held. Edges are not stored. The search reads them from the image when it comes to a block.
 *
 * Blocks are added first, in any order, and then indexed. language.h has the order of the steps.
 */
#pragma once

#include "format/heap_types.h"
#include "heap/image/image.h"

typedef uint32_t block_id; /* From 1, in address order. 0 is no block. */
typedef uint32_t type_id;  /* 0 is [untyped]. */
typedef uint32_t path_id;  /* A holder, and any steps from it; see search.h. 0 is none. */

enum {
	/* It is a buffer of an object: it has that object's type, and is not counted as another. */
	BLOCK_IS_PART = 1 << 0,
	BLOCK_IS_POOLED = 1 << 1, /* It is from an interpreter's own allocator, not from malloc. */
	/* It is on a free list above its allocator. It is never reached, and counts as free. */
	BLOCK_IS_FREE = 1 << 2,
	BLOCK_IS_RECORDED = 1 << 3, /* A recording has its stack, and its size as requested. */
	BLOCK_MAY_LEAD = 1 << 4,    /* Private. */
	/* This bit and the seven above it are for the language that has typed the block. */
	BLOCK_LANGUAGE_BIT = 1 << 8
};

typedef struct {
	uint64_t address : 48, flags : 16;
	uint64_t size_bytes : 40, type : 24;
} heap_block;

typedef struct graph_state graph_state;

typedef struct {
	heap_image *image;
	heap_block *blocks; /* By block_id, once indexed. A language sets their types and flags. */
	uint32_t block_count;
	uint32_t *paths;    /* Each block's path_id, which is 0 until the search reaches it. */
	graph_state *state; /* Private. */
} heap_graph;

static inline uint64_t block_end(const heap_block *block)
{
	return (uint64_t)block->address + block->size_bytes;
}

/* Private: the slow path of graph_next(). */
void graph_make_room(const heap_graph *graph);

/* Steps a loop over all blocks, and keeps tables that are in a file from filling the memory. */
static inline block_id graph_next(const heap_graph *graph, block_id id)
{
	if (id % 64 == 0)
		graph_make_room(graph);
	return id + 1;
}

/*
 * Adds a live block, whose address is a multiple of 8. A block that is added twice keeps its first
 * size, and gets both sets of flags. One that overlaps an earlier block in memory is dropped.
 */
void graph_add_block(heap_graph *graph, uint64_t address, uint64_t size_bytes, unsigned flags);

/*
 * Says that an allocator carves blocks out of a range, such as an arena of pymalloc. The range
 * then counts as heap, the rest of it as free, and none of it is a root. If the range lies in a
 * block of malloc's, that block is dropped.
 */
void graph_add_arena(heap_graph *graph, uint64_t start, uint64_t end);

/* Returns the block that holds an address, or 0. */
block_id graph_find_block(const heap_graph *graph, uint64_t address);

/* Returns the size that the program asked for if a recording knows it, and otherwise 0. */
uint64_t graph_requested_bytes(const heap_graph *graph, block_id block);

/* Returns the id of the type with this name, which is copied. Its first traits stay. */
type_id graph_type(heap_graph *graph, const char *name, type_traits traits);
const char *graph_type_name(const heap_graph *graph, type_id type);
type_traits graph_type_traits(const heap_graph *graph, type_id type);
uint32_t graph_type_count(const heap_graph *graph); /* With [untyped]. */

/* A fact about a type that is no sum over blocks. format/heap_types.h has the words. */
typedef struct {
	const char *word;
	uint64_t size_bytes, count;
	type_id type;
	path_id path;     /* Or 0. */
	const char *text; /* Or NULL. It is copied. */
} graph_remark;

void graph_add_remark(heap_graph *graph, graph_remark remark);

/* Reserves memory that a library will take from malloc. Returns false if there is no room. */
bool graph_reserve(heap_graph *graph, uint64_t size_bytes);

/*
 * Returns zeroed memory with an item for each block_id, which lasts as long as the graph. Use it in
 * place of malloc for whatever grows with the blocks, since it keeps within the memory that the
 * command may use. Returns NULL if there is no room, and the graph then fails as a whole.
 */
void *graph_take_table(heap_graph *graph, size_t item_bytes);

/*
 * Adds a line to the dump's META section, such as "PythonCollector: off". The value must hold none
 * of the program's data.
 */
void graph_add_fact(heap_graph *graph, const char *key, const char *value);

/* Records something that could not be read, as a clause. The dump has it under Trouble. */
void graph_add_trouble(heap_graph *graph, const char *format, ...) G_GNUC_PRINTF(2, 3);
