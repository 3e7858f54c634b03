/*
 * The part of a run's memory that the user asks about, with --focus, --ignore, --hide and --where.
 */
#pragma once

#include "ledger/dimension.h"
#include "policy/frame_list.h"

typedef struct row_selection {
	frame_list *focus, *ignore, *hide; /* Each may be NULL. */
	GArray *where;                     /* Private. */
	nesting dimensions;                /* Those that where has. */
	const policy
		*rules; /* Whoever opens a profile sets it, if the dimensions have components. */
	char *words;    /* The options that leave memory out, as typed; or NULL for none. */
} row_selection;

/* Each expression may be NULL, and so may where, whose items are DIM=NAME. */
row_selection *selection_parse(const char *focus, const char *ignore, const char *hide,
			       char *const *where, GError **error);
void selection_free(row_selection *chosen);

/*
 * Tells whether an entry is selected. The names that are given for one dimension are alternatives.
 */
bool selection_takes(const row_selection *chosen, const memory_ledger *ledger,
		     const ledger_entry *entry);
