#include "report/top/draw.h"

enum {
	/* A screen of fewer lines than these has no chart, or no stack under the table. */
	LEAST_LINES_FOR_CHART = 14,
	LEAST_LINES_FOR_PANE = 22,
	TALLEST_CHART = 11,
	TALLEST_PANE = 12,
};

void draw_busy(const char *text)
{
	text_pen pen = canvas_line(LINES - 1);
	canvas_fill(pen, STYLE_PLAIN);
	canvas_printf(&pen, STYLE_STRONG, "%s...", text);
	refresh();
}

/* Shows the notes as far as they fit, with only one line for each caveat. */
static int draw_notes(const live_session *session, screen_lines place)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < session->warning_count; i++)
		canvas_wrap(lines, session->notes->pdata[i], COLS);
	int warning_lines = (int)lines->len;
	for (size_t i = session->warning_count; i < session->notes->len; i++)
		g_ptr_array_add(lines, g_strdup(session->notes->pdata[i]));

	int count = MIN((int)lines->len, place.count);
	for (int i = 0; i < count; i++)
		canvas_printf(&(text_pen){ place.first + i, 0, COLS },
			      i < warning_lines ? STYLE_WARNING : STYLE_FAINT, "%s%s",
			      (char *)lines->pdata[i],
			      i + 1 == count && count < (int)lines->len ? " ..." : "");
	return count;
}

static void draw_problem(const live_session *session, screen_lines place)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	canvas_wrap(lines, session->problem, COLS);
	int count = MIN((int)lines->len, place.count - 1);
	for (int i = 0; i < count; i++)
		canvas_put(&(text_pen){ place.first + 1 + i, 0, COLS }, STYLE_STRONG,
			   lines->pdata[i]);
	draw_notes(session, (screen_lines){ place.first + count + 2, place.count - count - 2 });
}

static void draw_main_page(top_view *view, screen_lines place)
{
	int line = place.first, end = place.first + place.count;
	draw_headline(view->session, line);
	line += HEADLINE_LINES;
	line += draw_notes(view->session, (screen_lines){ line, MAX(LINES / 8, 1) });
	if (LINES >= LEAST_LINES_FOR_CHART) {
		screen_lines chart = { line, MIN(LINES / 4, TALLEST_CHART) };
		draw_chart(view->session, chart);
		line += chart.count;
	}
	int pane_lines = LINES >= LEAST_LINES_FOR_PANE ? MIN(LINES / 5, TALLEST_PANE) : 0;
	draw_table(view, (screen_lines){ line, end - pane_lines - line });
	if (pane_lines > 0)
		draw_stack_pane(view, (screen_lines){ end - pane_lines, pane_lines });
}

/* Each key is followed by its meaning. Those that do not fit are left off the end. */
static const char *const *keys_of(const top_view *view)
{
	static const char *const in_menu[] = { "Enter", "choose", "Esc", "cancel", NULL };
	static const char *const on_page[] = {
		"q", "quit", "Esc", "back", "Up Down", "scroll", NULL
	};
	static const char *const at_top[] = { "q", "quit",     "?", "help",      "Enter", "open",
					      "s", "sort",     "d", "dimension", "v",     "value",
					      "p", "process",  "a", "all",       "< >",   "time",
					      "n", "dump now", NULL };
	static const char *const inside[] = { "q",   "quit",  "?",   "help", "Enter", "open",
					      "Esc", "back",  "s",   "sort", "d",     "dimension",
					      "v",   "value", "< >", "time", NULL };
	if (view->menu)
		return in_menu;
	return view->page != PAGE_TABLE ? on_page : view->session->scope.depth ? inside : at_top;
}

static void draw_last_line(const top_view *view)
{
	text_pen pen = canvas_line(LINES - 1);
	canvas_fill(pen, STYLE_PLAIN);
	if (view->message) {
		canvas_put(&pen, STYLE_WARNING, view->message);
		return;
	}
	if (view->page == PAGE_TABLE && !view->menu && COLS >= 40)
		canvas_put_right(&pen, STYLE_WARNING, "w findings");
	for (const char *const *key = keys_of(view);
	     *key && pen.column + canvas_width(key[0]) + canvas_width(key[1]) < pen.end; key += 2) {
		canvas_put(&pen, STYLE_STRONG, key[0]);
		canvas_printf(&pen, STYLE_PLAIN, " %s", key[1]);
		pen.column += 2;
	}
}

void draw_view(top_view *view)
{
	live_session *session = view->session;
	/* The names of stacks do not outlive the run's being opened again. */
	if (view->page == PAGE_STACK &&
	    (!session->ledger || !scope_shown(&session->scope)->selected ||
	     !scope_shows_stacks(&session->scope)))
		view->page = PAGE_TABLE;
	erase();
	draw_title(session, 0);
	screen_lines body = { 1, LINES - 2 };
	if (view->page != PAGE_TABLE)
		draw_page(view, body);
	else if (session->ledger)
		draw_main_page(view, body);
	else
		draw_problem(session, body);
	if (view->menu)
		menu_draw(view->menu);
	draw_last_line(view);
	refresh();
}
