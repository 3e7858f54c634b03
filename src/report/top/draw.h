/* Draws the screen. draw.c lays it out, and each part has a file. */
#pragma once

#include "report/top/canvas.h"
#include "report/top/view.h"

void draw_view(top_view *view);

/* Says at once, on the last line, what is keeping the view from answering. */
void draw_busy(const char *text);

/* The rest is for draw.c. All but the title and the pages need a session that has a ledger. */

enum {
	HEADLINE_LINES = 2,
};

/* The process, how it ended, and which dump is shown. */
void draw_title(const live_session *session, int line);

/* The total with its trend, and under it the opened rows or the row that is growing most. */
void draw_headline(live_session *session, int line);

/* The scope's total over time. The last of the lines is the time axis. */
void draw_chart(const live_session *session, screen_lines place);

void draw_table(top_view *view, screen_lines place);

/* The selected stack, or the largest of the selected row, from its owner frame on. */
void draw_stack_pane(const top_view *view, screen_lines place);

/* Any page other than PAGE_TABLE. */
void draw_page(top_view *view, screen_lines place);

static inline text_style draw_verdict_style(trend_verdict verdict)
{
	return verdict == TREND_GROWING     ? STYLE_ALARM
	       : verdict == TREND_UNSETTLED ? STYLE_WARNING
	       : verdict == TREND_SHRINKING ? STYLE_GOOD
	       : verdict == TREND_FLAT      ? STYLE_FAINT
					    : STYLE_PLAIN;
}
