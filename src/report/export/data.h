/* What the formats of export.h are made from. */
#pragma once

#include "ledger/stack_tree.h"
#include "report/export/export.h"

/* Whether an entry is of the requested component. */
bool export_wants(export_request *request, const memory_ledger *ledger, const ledger_entry *entry);

/* Call it after export_wants has seen every entry: it fails for a name that cannot occur. */
bool export_check_component(const export_request *request, GError **error);

/* The chosen dump's ledger. It fails if the run does not hold the requested value. */
memory_ledger *export_ledger(const export_request *request, GError **error);

/*
 * An entry for each stack that malloc or a pool ever gave a block, whose virtual_bytes and blocks
 * are all that it got. It borrows the chosen dump's ledger.
 */
memory_ledger *export_allocated(const export_request *request, const memory_ledger *ledger,
				GError **error);

/*
 * Adds the dump's spans and tasks under their parents, with the requested time as the first value
 * and as many of the other times, in order, as the tree has room for. See export_time_at.
 */
void export_add_spans(stack_tree *tree, const memory_ledger *ledger, export_value first);

enum {
	EXPORT_TIME_COUNT = VALUE_COUNT - VALUE_TIME
};

static inline export_value export_time_at(export_value first, size_t index)
{
	return VALUE_TIME + (first - VALUE_TIME + index) % EXPORT_TIME_COUNT;
}

/* A finished and folded tree by function, whose one value is the requested one. */
stack_tree *export_flame_tree(export_request *request, GError **error);

/* A copy of a name as one line of UTF-8 that XML allows, never empty; the rest is \xHH. */
char *export_text(const char *name);

/* The head of the chosen dump. */
const dump_meta *export_meta(const export_request *request);

/* Seconds from a file, brought into the range of a signed count. */
static inline uint64_t export_nanoseconds(double seconds)
{
	return (uint64_t)(CLAMP(seconds, 0, 9e9) * 1e9 + 0.5);
}

/* stack_tree_fold into parents by the first value, but nothing moves to the root. Leaves it
 * unfinished. */
uint32_t *export_fold(stack_tree *tree, uint64_t least);
