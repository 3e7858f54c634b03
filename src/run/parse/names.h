/*
 * Reads a run's .names files, which give its modules, made-up and script frames, labels, and the
 * stacks of its small rows.
 */
#pragma once

#include "base/cursor.h"
#include "base/index_map.h"
#include "run/parse/buckets.h"
#include "run/parse/code_map.h"

#define CONTEXT_DEPTH_LIMIT 1024

/* A context is a span or a task, together with those that it is nested in. */
typedef struct {
	uint32_t parent; /* A context's id, or 0. */
	uint32_t depth;  /* 1 with no parent. */
	bool is_task;
	const char *label;
} named_context;

/* The thread, pool and context in which a bucket's memory was allocated. */
typedef struct {
	const char *thread, *pool; /* Or NULL. */
	uint32_t context;          /* An id, or 0. */
} bucket_tags;

typedef struct {
	GArray *modules;   /* Of code_module, in the files' order. */
	GArray *made_up;   /* Of made_up_frame, likewise. */
	GPtrArray *labels; /* By id; the first is NULL. */
	GArray *contexts;  /* Of named_context, by id; the first is all zeros. */
	GArray *tags;      /* Of bucket_tags. */
	index_map tags_by_bucket_id;
	GStringChunk *strings;
} name_table;

name_table *names_new(void);
void names_free(name_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(name_table, names_free)

/* Adds one file, and its buckets to stacks. Files must come in the order of their numbers. */
bool names_parse(name_table *table, buckets *stacks, cursor at, GError **error);

/* Likewise for a file of a parent's run, of which only the stacks and the script frames count. */
bool names_parse_inherited(name_table *table, buckets *stacks, cursor at, GError **error);

/* Returns a bucket's tags, which are all zeros if no file gave any. */
bucket_tags names_bucket_tags(const name_table *table, uint64_t bucket_id);

/* Returns the context with this id, or NULL for 0 and for an id that no file gave. */
const named_context *names_context(const name_table *table, uint64_t id);

/*
 * Returns a context's labels, outermost first, joined by slashes. The caller frees the string. It
 * is NULL if there is no such context.
 */
char *names_context_path(const name_table *table, uint64_t id);
