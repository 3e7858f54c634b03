/* Reads a run's .stacks files, which say what every stack, live or not, has allocated so far. */
#pragma once

#include "run/parse/buckets.h"
#include "run/parse/value.h"

/* Packed lines have these numbers. */
typedef enum {
	HISTORY_MALLOC,
	HISTORY_MMAP,
	HISTORY_POOL,
} history_origin;

/* The cumulative allocations of one bucket. */
typedef struct {
	uint64_t bucket_id;
	history_origin origin;
	/* The innermost frame, as an index into nodes; INDEX_NONE if the file gives no frames. */
	uint32_t node;
	history_counts allocated;
} history_stack;

/* One frame in the tree that all stacks share. */
typedef struct {
	uint64_t address;
	uint32_t caller; /* An index into nodes, or INDEX_NONE. */
	uint32_t depth;  /* 1 with no caller. */
} history_node;

/* The blocks and bytes of all stacks together fit in 63 bits. */
typedef struct {
	GArray *stacks; /* Of history_stack. */
	GArray *nodes;  /* Of history_node. */
	index_map stacks_by_bucket_id, nodes_by_id;
	uint64_t sum;
	uint64_t block_bytes; /* The bytes of all stacks but those that made mappings. */
	bool lacks_frames;    /* See history_drop_frames. */
	/* The parent's files are gone, so totals without a stack are passed over. */
	bool lacks_parent;
	bool lacks_temporary; /* An earlier dmprof or another profiler wrote it. */
} history;

history *history_new(void);
/* Makes a history that keeps only the counts, as after history_drop_frames. */
history *history_new_without_frames(void);
void history_free(history *past);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(history, history_free)

/* Adds one file. Files must come in the order of their numbers. */
bool history_parse(history *past, cursor at, GError **error);

/* Adds to table every bucket of the history that it lacks, which are those that were never live. */
void history_add_buckets(const history *past, buckets *table);

/*
 * Frees the nodes, which are most of a history, and reads no more. It then has no buckets to add.
 */
void history_drop_frames(history *past);
