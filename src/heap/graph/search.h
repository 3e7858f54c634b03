/*
 * The search that gives each block a path: a holder, and the steps from it to the block. It is
 * breadth first from all the roots that have been given so far, so a block gets the shortest path
 * from the earliest group of roots that reaches it.
 */
#pragma once

#include "heap/graph/graph.h"

typedef uint32_t step_id; /* 0 adds nothing to a path, as for a container's inner nodes. */

typedef enum {
	HELD_BY_VARIABLE,    /* shop.SESSIONS, or a native variable. */
	HELD_BY_FUNCTION,    /* The locals of a running function. */
	HELD_BY_OTHER,       /* Its name is in brackets, as [stack of main]. */
	HELD_BY_UNREACHABLE, /* Only a garbage collector would free it. */
	HELD_BY_LOST,
} holder_sort;

/* Returns the path that is just this holder. The name is copied, and is shown as it is. */
path_id search_holder(heap_graph *graph, holder_sort sort, const char *name);

/* Returns the holder [BEFORE TEXT], with no space between the two. */
path_id search_bracketed(heap_graph *graph, const char *before, const char *text);

/* Tells whether a path is that of a lost structure. */
bool search_is_lost(const heap_graph *graph, path_id path);

/* Returns the holder of the lost structures whose leading blocks are of one bucket. */
path_id search_lost_holder(heap_graph *graph, uint32_t leading_bucket);

/* Returns the holder with which a path begins. */
path_id search_holder_of(const heap_graph *graph, path_id path);

/* Notes that another holder also keeps the blocks of a path, so that freeing one frees nothing. */
void search_set_also(heap_graph *graph, path_id path, path_id holder);

/* Returns the step with this text, such as ".history" or "[*]". It hashes the text, so keep it. */
step_id search_step(heap_graph *graph, const char *text);
const char *search_step_text(const heap_graph *graph, step_id step);

/*
 * Returns a path with one more step. A recursive structure does not make paths without end: a step
 * that repeats earlier ones leads back to them, and past a limit a path stays as it is.
 */
path_id search_extend(heap_graph *graph, path_id path, step_id step);

/* Likewise, but a step repeats an earlier one only if both are taken from the same type. */
path_id search_extend_from(heap_graph *graph, path_id path, step_id step, type_id type);

/*
 * Gives a block a path and queues it, unless it is 0, is free or has a path. Returns whether it
 * did. This is how a root is given.
 */
bool search_reach(heap_graph *graph, block_id block, path_id path);

/* An edge of a block that is being followed: search_reach() with from's path and a step. */
bool search_edge(heap_graph *graph, block_id from, block_id to, step_id step);

/* Takes each aligned word of a range as a possible pointer, and reaches its block with a path. */
void search_words(heap_graph *graph, uint64_t start, uint64_t end, path_id path);

/* Says that a word in a binary's data is no root. The places must come in ascending order. */
void search_hide_word(heap_graph *graph, uint64_t place);

/* Returns the unreached block that a word of unknown type may point to, or 0. */
block_id search_guess(const heap_graph *graph, uint64_t word);

/* Follows the queued blocks, and all that they reach. */
void search_spread(heap_graph *graph);
