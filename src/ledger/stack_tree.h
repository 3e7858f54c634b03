/*
 * Stacks merged by name, outermost frame first, with several values on each node. Addresses that
 * resolve alike share a node, and an inlined function has a node of its own.
 *
 * Nodes are numbered from TREE_ROOT, and a parent's number is lower than its children's.
 */
#pragma once

#include "base/record_table.h"
#include "ledger/profile.h"

#define TREE_ROOT 0

typedef enum {
	TREE_BY_FUNCTION, /* Frames with one name are one frame, as in a flame graph. */
	TREE_BY_FILE,     /* Likewise, but only within one source file and module. */
	TREE_BY_LINE,     /* Frames that differ in anything stay apart. */
} tree_detail;

/* The strings are from intern(), and hold any bytes. */
typedef struct {
	const char *name;
	const char *source, *module; /* Or NULL, as where merged frames differ in them. */
	uint32_t line;               /* 0 if unknown. Only TREE_BY_LINE has it. */
	bool is_inlined;             /* Into the parent's frame. Likewise. */
	bool is_code;                /* False for a kind, a path, a thread, a span and the like. */
} tree_frame;

typedef struct {
	uint32_t parent; /* INDEX_NONE for the root. */
	uint32_t frame;  /* An index into frames; INDEX_NONE for the root. */
	/* Set by stack_tree_finish, in the order of their names. INDEX_NONE for none. */
	uint32_t first_child, next_sibling;
} tree_node;

typedef struct {
	GArray *nodes;  /* Of tree_node. */
	GArray *frames; /* Of tree_frame, each distinct. */
	size_t value_count;
	/* The rest is private. */
	const run_profile *profile;
	tree_detail detail;
	GArray *own;
	uint64_t *totals;
	GHashTable *frame_numbers;
	GArray *symbol_frames;
	/*
	 * The stack that was placed last, from its outermost frame in. The next mostly shares it.
	 */
	GArray *last_path;
	record_table distinct_nodes; /* It owns nodes, and finds them by parent and frame. */
	index_map first_frame_by_symbol, by_bucket;
} stack_tree;

/*
 * Makes a tree with only a root, and value_count values on each node. It borrows the profile, which
 * needs SYMBOLS_LINES for inlined frames, sources and lines.
 */
stack_tree *stack_tree_new(const run_profile *profile, tree_detail detail, size_t value_count);
void stack_tree_free(stack_tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stack_tree, stack_tree_free)

/* Leaves only a root, with no values. Frames keep their numbers. */
void stack_tree_clear(stack_tree *tree);

/* Finds or makes a child that is not code. The name is copied. */
uint32_t stack_tree_child(stack_tree *tree, uint32_t parent, const char *name);

/*
 * Finds or makes the node of an entry's innermost frame, with its outermost frame a child of under.
 * An entry with no stack goes to its kind in brackets and then, if it has one, to its module,
 * thread or path. The entry may be of any ledger of the profile.
 */
uint32_t stack_tree_place(stack_tree *tree, uint32_t under, const ledger_entry *entry);

/* Likewise as if the entry had no stack, so that a block of a heap graph goes by its path. */
uint32_t stack_tree_place_by_path(stack_tree *tree, uint32_t under, const ledger_entry *entry);

/*
 * Returns a node's own values, without its children's. They may be changed until a node is added.
 */
static inline uint64_t *stack_tree_own(const stack_tree *tree, uint32_t node)
{
	return &g_array_index(tree->own, uint64_t, node * tree->value_count);
}

/* Works out the totals and links the children. Call it again after any change. */
void stack_tree_finish(stack_tree *tree);

/* Returns a node's values with those of its descendants. The tree must be finished. */
static inline const uint64_t *stack_tree_total(const stack_tree *tree, uint32_t node)
{
	return &tree->totals[node * tree->value_count];
}

/*
 * Moves the values of each stack that has a frame of this name, from intern(), to that stack
 * without the frame's callers. Fold the tree afterwards, to remove the nodes that are left empty.
 */
void stack_tree_start_at(stack_tree *tree, const char *name);

typedef enum {
	TREE_FOLD_INTO_PARENT, /* But the root's go to GROUP_OTHERS, so that all have a name. */
	TREE_FOLD_INTO_OTHERS, /* A child of the parent, called GROUP_OTHERS. */
} tree_fold;

/*
 * Removes the nodes whose total of this value is under least, and finishes the tree. The totals of
 * all values stay the same at every node that is left. Nodes get new numbers, and frames do not;
 * the result, which the caller frees, gives for each old number the node that has its values now.
 */
uint32_t *stack_tree_fold(stack_tree *tree, size_t value, uint64_t least, tree_fold into);

static inline const tree_node *stack_tree_node(const stack_tree *tree, uint32_t node)
{
	return &g_array_index(tree->nodes, tree_node, node);
}

static inline const tree_frame *stack_tree_frame_at(const stack_tree *tree, uint32_t frame)
{
	return &g_array_index(tree->frames, tree_frame, frame);
}

/* Returns the frame of a node, which must not be the root. */
static inline const tree_frame *stack_tree_frame(const stack_tree *tree, uint32_t node)
{
	return stack_tree_frame_at(tree, stack_tree_node(tree, node)->frame);
}

/*
 * Walks a finished tree depth first, since stacks can be too deep for recursion. Returns the node
 * after this one, or INDEX_NONE at the end, and adjusts depth to match.
 */
uint32_t stack_tree_next(const stack_tree *tree, uint32_t node, uint32_t *depth);
