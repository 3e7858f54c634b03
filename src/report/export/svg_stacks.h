/*
 * Packs every stack of a flame graph for its search, which must also count the frames that are too
 * narrow to draw.
 */
#pragma once

#include "ledger/stack_tree.h"

/*
 * Returns a finished tree as base64 of deflated text, which svg.js unpacks. The first three lines
 * have a number for each node but the root, in depth-first order: the levels to climb from the node
 * before it to its parent, the index of its frame, and its own value. Each frame follows in three
 * lines: its name, its source file and its module.
 * Sets each node's element of positions to its place in that order, which is 0 for the root.
 */
char *svg_pack_stacks(const stack_tree *tree, uint32_t *positions);
