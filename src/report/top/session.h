/* What top shows, apart from how it is drawn: the run, the dump, the rows and the notes. */
#pragma once

#include "findings/findings.h"
#include "report/top/rows.h"
#include "report/top/top.h"

/* Read its members freely, and change them only through the functions, unless noted. */
typedef struct {
	const top_options *options;
	/* NULL while the run cannot be opened. Then, and if the dump cannot be read, the members
	 * from ledger to rows are NULL too, and problem says why. */
	run_profile *profile;
	char *problem;
	memory_ledger *ledger; /* Of the dump that is shown. */
	group *root;           /* Its part in the scope. */
	/* The last result of session_stacks_of(), or NULL; and its row. */
	group *stacks;
	const char *stacks_row;
	GArray *rows;       /* Of top_row. */
	char *service_text; /* From processes_describe_service. */
	/* Paragraphs. The first warning_count say what the run lacks, and the rest why its numbers
	 * are rough. */
	GPtrArray *notes;
	size_t warning_count;
	size_t shown; /* The index of the dump that is shown. */

	top_scope scope; /* Call session_regroup after changing its levels. */
	row_order order; /* Call session_sort after changing these two. */
	bool is_reversed;
	value_id value;
	bool is_pinned; /* The dump stays, and is not the newest. */

	/* The rest is private. */
	char *process; /* What the run is opened with. */
	bool has_user_process, has_user_value;
	uint64_t pinned_key;
	double pinned_seconds;
	/* The rows over time, of the table and for the findings; and the latest verdicts on them.
	 */
	time_series *table_sums, *finding_sums;
	growth *table_trends, *finding_trends;
	GArray *wanted; /* The dumps that those are to have, or NULL once they have been judged. */
	GHashTable *unreadable; /* From a dump's key to the reason. */
	char *trend_problem;
	GPtrArray *all_notes; /* NULL until they are asked for. */
	GPtrArray *logged;
	unsigned log_handler;
} top_session;

/*
 * Opens the run, and borrows options. It fails unless the run can be shown, or is a folder to which
 * dumps may still come. While it exists, warnings become notes and are not printed.
 */
top_session *session_new(const top_options *options, GError **error);
void session_free(top_session *session);

/* Takes in what is new in the folder, or tries again to open it. */
void session_update(top_session *session);

/* Reads earlier dumps for the trends until about the deadline, and tells whether more are left. */
bool session_work(top_session *session, int64_t deadline_microseconds);

/* Returns the trends of the rows, or NULL while they are being read for the first time. */
const growth *session_trends(const top_session *session);

/* Returns the notes with all the findings, which may take reading other dumps. */
const GPtrArray *session_all_notes(top_session *session);

/* Returns a row's stacks. Each redraw asks for them, so they are kept until the rows change. */
const group *session_stacks_of(top_session *session, const char *row);

void session_regroup(top_session *session);
void session_sort(top_session *session);
void session_set_value(top_session *session, value_id value);

/* Shows the process with this label, or SERVICE_LABEL. On failure, the old one stays. */
bool session_set_process(top_session *session, const char *label, GError **error);

/* Keeps to the dump at this index of the run, or with SIZE_MAX goes back to showing the newest. */
void session_pin(top_session *session, size_t index);
