/* How the nodes of a stack tree change from dump to dump. Only what changed takes memory. */
#pragma once

#include "ledger/stack_tree.h"

typedef struct {
	uint32_t node;
	int64_t bytes, blocks;
} tree_change;

typedef struct {
	GPtrArray *dumps;     /* For each, a GArray of tree_change: by node, and each node once. */
	GArray *before, *now; /* Private. */
} tree_changes;

tree_changes *tree_changes_new(void);
void tree_changes_free(tree_changes *changes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tree_changes, tree_changes_free)

/* Adds to what a node holds in the dump that is being read. */
void tree_changes_add(tree_changes *changes, uint32_t node, uint64_t bytes, uint64_t blocks);
void tree_changes_end_dump(tree_changes *changes);

/* Follows a fold of the tree, after the last dump. */
void tree_changes_move(tree_changes *changes, const uint32_t *moved);
