/* Private to the exports: selects and arranges the data that their formats share. */
#pragma once

#include "ledger/stack_tree.h"
#include "report/export/export.h"

/* Tells whether an entry is selected, and belongs to the component if one was requested. */
bool export_wants(export_request *request, const memory_ledger *ledger, const ledger_entry *entry);

/*
 * Fails if the policy could never give the requested component. Call it after export_wants has seen
 * every entry.
 */
bool export_check_component(const export_request *request, GError **error);

/* Returns the chosen dump's ledger. Fails if the run does not hold the requested value. */
memory_ledger *export_ledger(const export_request *request, GError **error);

/*
 * Returns a ledger with an entry for each stack that ever got a block from malloc or a pool. Only
 * the values of the history are set. It borrows the dump of the chosen ledger.
 */
memory_ledger *export_allocated(const export_request *request, const memory_ledger *ledger,
				GError **error);

/*
 * Adds the dump's spans and tasks under their parents, with the requested time as the first value
 * and as many of the other times, in order, as the tree has room for. See export_time_at.
 */
void export_add_spans(stack_tree *tree, const memory_ledger *ledger, value_id first);

enum {
	EXPORT_TIME_COUNT = VALUE_COUNT - VALUE_TIME
};

/* Returns the time at this index of a tree's values. The times rotate so that first is at 0. */
static inline value_id export_time_at(value_id first, size_t index)
{
	return VALUE_TIME + (first - VALUE_TIME + index) % EXPORT_TIME_COUNT;
}

/* Returns the chosen dump as a finished tree, with the requested value and folding. */
stack_tree *export_flame_tree(export_request *request, tree_detail detail, GError **error);

/*
 * Returns a copy of name that is one line of UTF-8, valid in XML and never empty. Other bytes are
 * written as \xHH.
 */
char *export_text(const char *name);

/* Returns the META section of the chosen dump. */
const dump_meta *export_meta(const export_request *request);

/* Converts seconds from a file to nanoseconds, clamped so that they fit a signed 64-bit number. */
static inline uint64_t export_nanoseconds(double seconds)
{
	return (uint64_t)(CLAMP(seconds, 0, 9e9) * 1e9 + 0.5);
}

/*
 * Folds each node whose first value is under least into its parent, as stack_tree_fold does, but
 * never into the root. Returns each old node's new number. The tree is left unfinished.
 */
uint32_t *export_fold(stack_tree *tree, uint64_t least);
