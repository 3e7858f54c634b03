#include "cli/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
	BAR_WIDTH = 30,
	REDRAW_MICROSECONDS = 200000,
};

static int64_t next_draw_microseconds;
static int drawn_width;

void progress_clear(void)
{
	if (drawn_width > 0)
		fprintf(stderr, "\r%*s\r", drawn_width, "");
	drawn_width = 0;
}

void progress_show(const char *what, size_t done, size_t total)
{
	if (done >= total) {
		progress_clear();
		return;
	}
	int64_t now_microseconds = g_get_monotonic_time();
	if (now_microseconds < next_draw_microseconds)
		return;
	bool is_first_call = next_draw_microseconds == 0;
	next_draw_microseconds = now_microseconds + REDRAW_MICROSECONDS;
	if (is_first_call || !isatty(STDERR_FILENO))
		return;

	g_autofree char *filled = g_strnfill(BAR_WIDTH * done / total, '#');
	progress_clear();
	drawn_width = fprintf(stderr, "%s [%-*s] %zu/%zu", what, BAR_WIDTH, filled, done, total);
}
