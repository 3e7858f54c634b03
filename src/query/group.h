/*
 * A grouping is a tree of sums: a ledger added up by nested dimensions, or two ledgers' difference.
 */
#pragma once

#include "query/query.h"

/*
 * A group's sums are exactly those of its rows, unless an unfolded stack ends at it. A group
 * borrows nothing from its ledgers.
 */
typedef struct {
	const char *name;                    /* From intern(); NULL for the root. */
	int64_t amount;                      /* Of the query's value. Rows are sorted by it. */
	int64_t amounts[VALUE_LEDGER_COUNT]; /* Of each value. */
	double variance;                     /* Of amount; 0 unless that is an estimate. */
	unsigned kinds;                      /* The KINDS of its entries. */
	GPtrArray *rows;                     /* Of group; NULL at the innermost level. */
	/*
	 * The user's code that accounts for the most of the amount, or of its change. It is NULL if
	 * more of that has no caller in the user's code, or if the query asked for no callers.
	 */
	const code_site *caller;
	GHashTable *by_caller, *by_name; /* Private. */
} group;

/* Adds up a ledger as the query asks, and returns the root. Rows are sorted largest first. */
group *query_group(const memory_ledger *ledger, const query *asked);

/* Returns how much of the ledger's value the user has selected, in a mask of KINDS. */
int64_t query_selected_amount(const memory_ledger *ledger, unsigned kinds);

void group_free(group *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(group, group_free)

/* Adds a grouping that has the same levels to root, and sorts again. */
void group_add(group *root, const group *other);

/* Subtracts a grouping that has the same levels from root, and sorts again. Rows of zero stay. */
void group_subtract(group *root, const group *other);

/* Removes, at every level, each row whose sums are zero and whose nested rows' sums are too. */
void group_drop_zeros(group *root);

/* Returns parent's row of this name, or NULL. The name must be from intern(). */
const group *group_find(const group *parent, const char *name);

/* For a tree that is built by hand: finds or adds a row, which begins a struct of row_bytes. */
group *group_open_row(group *parent, const char *name, size_t row_bytes, GDestroyNotify free_row);

/* Sorts the rows that were added so, largest first. */
void group_sort(group *parent);

/* Counts an amount towards the choice of a row's caller. The caller may be NULL. */
void group_count_caller(group *row, const code_site *caller, int64_t amount);

/* Sets a row's caller to the one that was counted with the most of a sum, which may be a loss. */
void group_choose_caller(group *row, int64_t sum);

/* Removes the rows from an index on. */
void group_truncate(group *parent, size_t count);

static inline const group *group_row(const group *parent, size_t index)
{
	return parent->rows->pdata[index];
}

static inline size_t group_row_count(const group *parent)
{
	return parent->rows ? parent->rows->len : 0;
}

/*
 * Returns the standard deviation of the group's amount, which is 0 unless it was sampled.
 */
uint64_t group_error_bytes(const group *sum);

/* At every level, keeps the first top rows and merges the rest into GROUP_OTHERS. 0 keeps all. */
void group_keep_top(group *root, size_t top);

/* Takes the outermost row of this name, if there is one, out of root and its sums. */
void group_remove(group *root, const char *name);

/* Removes the outermost rows whose amount is zero. */
void group_drop_empty(group *root);
