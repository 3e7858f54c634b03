/*
 * A query says which memory is asked about, and how it is to be added up. group.h answers one for a
 * single dump, and series.h for many. Every table, chart and finding starts from one.
 */
#pragma once

#include "ledger/dimension.h"
#include "ledger/profile.h"

/* Only the entries that have this name, from intern(), as dimension_lasting_label gives it. */
typedef struct {
	dimension by;
	const char *name;
} query_condition;

/* An entry must meet all the conditions. */
typedef struct {
	query_condition all[DIMENSION_COUNT];
	size_t count;
} query_filter;

/* Whether each row is to know its main caller in the user's own code. */
typedef enum {
	CALLERS_NONE,
	CALLERS_BY_FUNCTION,
	CALLERS_BY_LINE,
} query_callers;

/* Names an entry's row, from intern(). At the outermost level, NULL leaves the entry out. */
typedef const char *query_label(void *data, dimension by, const memory_ledger *ledger,
				const ledger_entry *entry);

/* All zeros ask for the total of the program's resident bytes. */
typedef struct {
	value_id value;
	nesting by;
	/* A mask of KINDS. 0 stands for KINDS_PROGRAM, which is what people are shown. */
	unsigned kinds;
	query_filter where;
	bool is_selective;      /* Leave out what the user did not select; see profile_selection. */
	bool drops_lazy_free;   /* Leave out the pages that were given back with MADV_FREE. */
	bool has_lasting_names; /* Name rows by dimension_lasting_label. */
	query_callers callers;
	query_label *label; /* If set, it names the rows, and is given data. */
	void *data;
} query;

/*
 * Returns the value that is added up where the user names none, for a process as --process gives
 * it, or NULL. A service's is proportional, so that a shared page counts once.
 */
value_id query_usual_value(const char *wanted);

/* Tells whether a filter or the user's selection may leave out some of the query's kinds. */
bool query_is_filtered(const query *asked, const memory_ledger *ledger);

/*
 * Fills in an entry's name at each of nesting_depth levels, and NULL past the end of its stack.
 * Returns false if the query leaves the entry out.
 */
bool query_name_entry(const query *asked, const memory_ledger *ledger, const ledger_entry *entry,
		      const char **names);

/* Returns an entry's caller if that is in the user's own code and was asked for, or else NULL. */
const code_site *query_caller(const query *asked, const memory_ledger *ledger,
			      const ledger_entry *entry);
