/* What top shows, apart from how it is drawn: the run, the dump, the rows and the notes. */
#pragma once

#include "report/top/rows.h"
#include "report/top/top.h"

/* Read its members freely, and change them only through the functions, unless noted. */
typedef struct {
	const top_options *options;
	/* NULL while the run cannot be opened. Then, and if the dump cannot be read, the members
	 * from ledger to rows are NULL too, and problem says why. */
	run_profile *profile;
	char *problem;
	memory_ledger *ledger; /* Of the run's chosen dump. */
	group *root;           /* Its part in the scope. */
	GArray *rows;          /* Of top_row. */
	char *service_text;    /* From processes_describe_service. */
	/* Paragraphs. The first warning_count say what the run lacks, those up to caveat_count why
	 * its numbers are rough, and the rest are advice. */
	GPtrArray *notes;
	size_t warning_count, caveat_count;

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
	live_growth *follower;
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
const live_result *session_trends(const top_session *session);

void session_regroup(top_session *session);
void session_sort(top_session *session);
void session_set_value(top_session *session, value_id value);

/* Shows the process with this label, or SERVICE_LABEL. On failure, the old one stays. */
bool session_set_process(top_session *session, const char *label, GError **error);

/* Keeps to the dump at this index of the run, or with SIZE_MAX goes back to showing the newest. */
void session_pin(top_session *session, size_t index);
