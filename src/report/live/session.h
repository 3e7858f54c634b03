/*
 * A run that is followed as it grows, for top and serve: its newest dump, rows, trends and notes.
 */
#pragma once

#include "findings/findings.h"
#include "report/live/rows.h"

#include <sys/types.h>

typedef struct {
	const char *path;    /* The folder or dump. */
	const char *process; /* As for --process, or NULL. */
	const char *at;      /* As for --at, or NULL to show the newest dump. */
	nesting levels;      /* The first dimension, and those that its rows open into. */
	value_id value;
	bool has_value; /* The user named the value, so it does not change with the process. */
	const policy *rules;
	/*
	 * With no process named, it takes a service as one, and goes on from an ended process to
	 * the latest.
	 */
	bool is_unattended;
	/* Opens path with SYMBOLS_LINES. It is called again for each other process. */
	run_profile *(*open)(void *data, const choice_request *request, GError **error);
	/* Has a live process of this machine take a dump. Only top needs it. */
	bool (*take_dump)(pid_t pid, GError **error);
	void *data;
} session_options;

/* Read its members freely, and change them only through the functions, unless noted. */
typedef struct {
	const session_options *options;
	/*
	 * NULL while the run cannot be opened. Then, and if the dump cannot be read, the members
	 * from ledger to rows are NULL too, and problem says why.
	 */
	run_profile *profile;
	char *problem;
	memory_ledger *ledger; /* Of the dump that is shown. */
	group *root;           /* Its part in the scope. */
	/* The last result of session_stacks_of(), or NULL; and its row. */
	group *stacks;
	const char *stacks_row;
	GArray *rows;       /* Of live_row. */
	char *service_text; /* From processes_describe_service. */
	/*
	 * Paragraphs. The first warning_count say what the run lacks, and the rest why its numbers
	 * are rough.
	 */
	GPtrArray *notes;
	size_t warning_count;
	size_t shown; /* The index of the dump that is shown. */

	live_scope scope; /* Call session_regroup after changing its levels. */
	row_order order;  /* Call session_sort after changing these two. */
	bool is_reversed;
	value_id value;
	bool is_pinned; /* The dump stays, and is not the newest. */

	/* The rest is private. */
	char *process; /* What the run is opened with. */
	bool has_user_process, has_user_value;
	uint64_t pinned_key;
	double pinned_seconds;
	/*
	 * The rows over time, of the table and for the findings; and the latest verdicts on them.
	 */
	time_series *table_sums, *finding_sums;
	growth *table_trends, *finding_trends;
	GArray *wanted; /* The dumps that those are to have, or NULL once they have been judged. */
	GHashTable *unreadable; /* From a dump's key to the reason. */
	char *trend_problem;
	GPtrArray *all_notes; /* NULL until they are asked for. */
	GPtrArray *logged;
	unsigned log_handler;
} live_session;

/*
 * Opens the run, and borrows options. It fails unless the run can be shown, or is a folder to which
 * dumps may still come. While it exists, warnings become notes and are not printed.
 */
live_session *session_new(const session_options *options, GError **error);
void session_free(live_session *session);

/* Takes in what is new in the folder, or tries again to open it. */
void session_update(live_session *session);

/* Reads earlier dumps for the trends until about the deadline, and tells whether more are left. */
bool session_work(live_session *session, int64_t deadline_microseconds);

/* Returns the trends of the rows, or NULL while they are being read for the first time. */
const growth *session_trends(const live_session *session);

/* Returns a new array of the findings of these sorts, about a dump that could be read. */
GPtrArray *session_findings(const live_session *session, unsigned sorts);

/* Returns the notes with all the findings, which may take reading other dumps. */
const GPtrArray *session_all_notes(live_session *session);

/* Returns a row's stacks. Each redraw asks for them, so they are kept until the rows change. */
const group *session_stacks_of(live_session *session, const char *row);

void session_regroup(live_session *session);
void session_sort(live_session *session);
void session_set_value(live_session *session, value_id value);

/* Shows the process with this label, or SERVICE_LABEL. On failure, the old one stays. */
bool session_set_process(live_session *session, const char *label, GError **error);

/* Keeps to the dump at this index of the run, or with SIZE_MAX goes back to showing the newest. */
void session_pin(live_session *session, size_t index);
