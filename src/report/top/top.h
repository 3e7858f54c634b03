/* The full-screen view of a run that follows it as it grows. dmprof-top(1) describes it. */
#pragma once

#include "ledger/dimension.h"
#include "ledger/profile.h"

#include <sys/types.h>

typedef struct {
	const char *path;    /* The folder or dump. */
	const char *process; /* As for --process, or NULL. */
	const char *at;      /* As for --at, or NULL to show the newest dump. */
	nesting levels;      /* The first dimension, and those that its rows open into. */
	value_id value;
	bool has_value; /* The user named the value, so it does not change with the process. */
	const policy *rules;
	/* Opens path with SYMBOLS_LINES. It is called again for each other process. */
	run_profile *(*open)(void *data, const choice_request *request, GError **error);
	/* Has a live process of this machine take a dump. */
	bool (*take_dump)(pid_t pid, GError **error);
	void *data;
} top_options;

/* Fails, and says why, unless stdin and stdout are a terminal. */
bool top_check_terminal(GError **error);

/*
 * Runs the view until the user quits, and restores the terminal. If a signal asked it to end, then
 * signal_number is that signal, whose action is the default again; and otherwise it is 0.
 */
bool top_run(const top_options *options, int *signal_number, GError **error);

/* Shows the progress of slow work on the view's last line. It is for symbols_options. */
void top_show_progress(const char *what, size_t done, size_t total);
