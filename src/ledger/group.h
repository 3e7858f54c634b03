/*
 * A grouping is a tree of sums: a ledger added up by nested dimensions, or two ledgers' difference.
 */
#pragma once

#include "ledger/dimension.h"

#define GROUP_OTHERS "[others]"

/* A group's sums are exactly those of its rows. A group borrows nothing from its ledgers. */
typedef struct {
	const char *name; /* From intern(); NULL for the root. */
	int64_t amount;   /* Of the ledger's value. Rows are sorted by it. */
	int64_t resident_bytes, virtual_bytes, blocks;
	int64_t allocated_bytes, temporary; /* 0 unless the value is one of the history's. */
	double variance;                    /* Of amount; 0 unless that is an estimate. */
	unsigned kinds;                     /* The KINDS of its entries. */
	GPtrArray *rows;                    /* Of group; NULL at the innermost level. */
	/* From a caller, or NULL, to its amount as an intptr_t. See group_ledger_labelled. */
	GHashTable *by_caller;
	GHashTable *by_name; /* Private. */
} group;

/* Adds up the ledger by these levels, and returns the root. Rows are sorted largest first. */
group *group_ledger(const memory_ledger *ledger, const nesting *levels);

/* Like group_ledger, but counts only the entries whose kind is in this mask of KINDS. */
group *group_ledger_kinds(const memory_ledger *ledger, const nesting *levels, unsigned kinds);

/* Names an entry's row at one level. The result must be from intern(), or at the
 * outermost level NULL, which leaves the entry out. */
typedef const char *group_label(void *data, dimension by, const memory_ledger *ledger,
				const ledger_entry *entry);

/* Names rows as group_ledger does. */
group_label group_usual_label;

/*
 * Like group_ledger_kinds, but calls label, with data, to name the rows. It also keeps what
 * group_main_caller needs.
 */
group *group_ledger_labelled(const memory_ledger *ledger, const nesting *levels, unsigned kinds,
			     group_label *label, void *data);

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

/*
 * Returns the user's function that accounts for the most of a row's amount, or of its change, from
 * intern(). Returns NULL if more of it has no caller in the user's code, and for a row that is not
 * from group_ledger_labelled.
 */
const char *group_main_caller(const group *row);

/* Adds an amount for a caller, or NULL, to root's row of this name. The rows are not sorted again.
 */
void group_add_for_caller(group *root, const char *name, const char *caller, int64_t amount);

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
