/* The full-screen view of a run that follows it as it grows. dmprof-top(1) describes it. */
#pragma once

#include "report/live/session.h"

/* Fails, and says why, unless stdin and stdout are a terminal. */
bool top_check_terminal(GError **error);

/*
 * Runs the view until the user quits, and restores the terminal. If a signal asked it to end, then
 * signal_number is that signal, whose action is the default again; and otherwise it is 0.
 */
bool top_run(const session_options *options, int *signal_number, GError **error);

/* Shows the progress of slow work on the view's last line. It is for symbols_options. */
void top_show_progress(const char *what, size_t done, size_t total);
