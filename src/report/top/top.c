/* The loop: waits for a key or for the next look at the folder, and draws. */
#include "report/top/top.h"

#include "base/error.h"
#include "report/top/draw.h"
#include "report/top/keys.h"
#include "report/top/tty.h"

#include <unistd.h>

enum {
	LOOK_MICROSECONDS = 250000,
	/*
	 * A folder that is slow to list is looked at less often, by this factor of the time taken.
	 */
	PAUSE_TO_WORK_RATIO = 10,
	/* Old dumps are read for this long before a key gets its turn. */
	SLICE_MICROSECONDS = 100000,
};

bool top_check_terminal(GError **error)
{
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
		return true;
	g_set_error(
		error, DMPROF_ERROR, ERROR_INPUT,
		"top needs a terminal; for a file or a pipe, use dmprof summary or dmprof growth");
	return false;
}

void top_show_progress(const char *what, size_t done, size_t total)
{
	g_autofree char *text = g_strdup_printf("%s: %zu of %zu", what, done, total);
	draw_busy(text);
}

static void follow(top_view *view)
{
	int64_t next_look = 0;
	for (;;) {
		int64_t now = g_get_monotonic_time();
		if (now >= next_look) {
			session_update(view->session);
			int64_t taken = g_get_monotonic_time() - now;
			next_look = now + MAX(LOOK_MICROSECONDS, PAUSE_TO_WORK_RATIO * taken);
			/* Finding the names of a new library is slow only once. */
			next_look = MIN(next_look, now + taken + 8 * (int64_t)LOOK_MICROSECONDS);
		}
		bool has_work =
			session_work(view->session, g_get_monotonic_time() + SLICE_MICROSECONDS);
		draw_view(view);

		int key = tty_read_key(has_work ? 0 : next_look - g_get_monotonic_time());
		for (; key != TTY_NO_KEY; key = tty_read_key(0))
			if (key == TTY_CLOSED || !keys_handle(view, key))
				return;
	}
}

bool top_run(const session_options *options, int *signal_number, GError **error)
{
	*signal_number = 0;
	if (!tty_open(error))
		return false;
	g_autofree char *text = g_strconcat("reading ", options->path, NULL);
	draw_busy(text);
	top_view view = { .session = session_new(options, error) };
	bool is_started = view.session != NULL;
	if (is_started)
		follow(&view);
	*signal_number = tty_close();
	g_clear_pointer(&view.menu, menu_free);
	g_clear_pointer(&view.session, session_free);
	g_free(view.message);
	return is_started;
}
