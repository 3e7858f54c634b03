/* A ledger added up by nested dimensions, or the difference between two. */
#pragma once

#include "ledger/dimension.h"

#define GROUP_OTHERS "[others]"

/* A group's sums are exactly those of its rows. A group borrows nothing from its ledgers. */
typedef struct {
	const char *name; /* From intern(); NULL for the root. */
	int64_t resident_bytes, virtual_bytes, blocks;
	double variance;     /* Of resident_bytes; 0 unless that is an estimate. */
	unsigned kinds;      /* The KINDS of its entries. */
	GPtrArray *rows;     /* Of group; NULL at the innermost level. */
	GHashTable *by_name; /* Private. */
} group;

/* The root of a ledger's grouping, sorted. */
group *group_ledger(const memory_ledger *ledger, const nesting *levels);

/* The same of the entries of these KINDS alone. */
group *group_ledger_kinds(const memory_ledger *ledger, const nesting *levels, unsigned kinds);

/* The same, with rows named by the caller. label returns a string from intern(). */
typedef const char *group_label(void *data, dimension by, const memory_ledger *ledger,
				const ledger_entry *entry);
group *group_ledger_labelled(const memory_ledger *ledger, const nesting *levels, unsigned kinds,
			     group_label *label, void *data);

void group_free(group *root);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(group, group_free)

/* Takes another grouping by the same levels from root, and sorts. Rows that come to 0 stay. */
void group_subtract(group *root, const group *other);

/* At every level, removes the rows in which all sums are 0, and those of their own rows too. */
void group_drop_zeros(group *root);

/* The row of this name, which is from intern(); or NULL. */
const group *group_find(const group *parent, const char *name);

static inline const group *group_row(const group *parent, size_t index)
{
	return parent->rows->pdata[index];
}

static inline size_t group_row_count(const group *parent)
{
	return parent->rows ? parent->rows->len : 0;
}

/* The standard deviation of resident_bytes. */
uint64_t group_error_bytes(const group *sum);

/* At every level, replaces the rows after the first top with one GROUP_OTHERS. 0 keeps all. */
void group_keep_top(group *root, size_t top);

/* Removes the outermost rows that have no resident bytes. */
void group_drop_nonresident(group *root);
