/*
 * The rows that have been opened, one inside the other, and what the rows inside the last are: the
 * values of a dimension, or stacks. It picks and names the entries of any ledger of one profile.
 */
#pragma once

#include "ledger/stack_tree.h"
#include "query/group.h"

typedef struct {
	dimension by;         /* It may be DIMENSION_STACK. */
	const char *opened;   /* The name of the row that the next level is inside. */
	const char *selected; /* The name of the row under the cursor; NULL for the first. */
} scope_level;

typedef struct {
	scope_level levels[DIMENSION_COUNT + 1];
	size_t depth; /* The index of the level that is shown. */
	/* The rest is private. */
	stack_tree *tree;
	GHashTable *stacks; /* By node. */
} live_scope;

static inline scope_level *scope_shown(live_scope *scope)
{
	return &scope->levels[scope->depth];
}

/* Makes the scope serve a profile, which it borrows; or with NULL frees what it holds. */
void scope_set_profile(live_scope *scope, const run_profile *profile);

static inline bool scope_shows_stacks(const live_scope *scope)
{
	return scope->levels[scope->depth].by == DIMENSION_STACK;
}

/* Tells whether a level above the one that is shown has this dimension. */
bool scope_is_inside(const live_scope *scope, dimension by);

/*
 * Opens a row of the shown level, which is not one of stacks. Its rows are by the next unused one
 * of the preferred dimensions, or else by function, or if it is a place in the code, by stack.
 */
void scope_open(live_scope *scope, const char *name, const nesting *preferred);

/*
 * Returns the query for the rows of the shown level, inside the opened rows. It borrows the scope.
 */
query scope_query(live_scope *scope, value_id value);

/* One frame of a stack that is shown. */
typedef struct {
	tree_frame frame;
	bool is_wrapper; /* It lies inside the owner frame. */
	bool is_caller;  /* It is the innermost of the user's own code. */
} scope_frame;

/* Returns a new array of scope_frame, innermost first, for the name of a row that is a stack. */
GArray *scope_stack_frames(const live_scope *scope, const char *name);

/* These return the index of the owner frame, and of the caller or else the owner. */
size_t scope_find_owner(const GArray *frames);
size_t scope_find_caller(const GArray *frames);

/* Returns the stacks of one row of the shown level, as a new group. */
group *scope_group_stacks(live_scope *scope, const memory_ledger *ledger, const char *name);
