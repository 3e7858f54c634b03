/* The rows. Columns that matter less appear as the screen gets wider. */
#include "query/amount.h"
#include "report/top/draw.h"
#include "report/trend_text.h"

enum {
	GAP = 2,
	SPARKLINE_WIDTH = 12,
	LEAST_WIDTH_FOR_REMARK = 36,
};

typedef enum {
	COLUMN_SIZE,
	COLUMN_SHARE,
	COLUMN_RATE,
	COLUMN_VERDICT,
	COLUMN_SPARKLINE,
	COLUMN_NAME,
	COLUMN_REMARK,
	COLUMN_COUNT,
} table_column;

/* Where each column is. One that is not shown has no room. The pens' lines mean nothing. */
typedef struct {
	text_pen pens[COLUMN_COUNT];
} table_layout;

static table_layout lay_out(live_session *session, int first, int count)
{
	static const struct {
		int width, least_screen_width;
	} fixed[COLUMN_NAME] = {
		{ 11, 0 }, { 6, 100 }, { 12, 56 }, { 10, 40 }, { SPARKLINE_WIDTH, 116 },
	};
	table_layout layout = { 0 };
	int column = 0;
	for (table_column i = 0; i < COLUMN_NAME; i++)
		if (COLS >= fixed[i].least_screen_width) {
			layout.pens[i] = (text_pen){ 0, column, column + fixed[i].width };
			column += fixed[i].width + GAP;
		}

	int room = COLS - column, name_width = 16, remark_width = 0;
	for (int i = first; i < first + count; i++) {
		const live_row *row = &g_array_index(session->rows, live_row, i);
		name_width = MAX(name_width, canvas_width(row->text));
		if (row->remark)
			remark_width = MAX(remark_width, MAX(canvas_width(row->remark), 12));
	}
	bool is_stacks = scope_shows_stacks(&session->scope);
	if (remark_width == 0 || room < LEAST_WIDTH_FOR_REMARK * (1 + is_stacks))
		name_width = room;
	else
		name_width = MIN(name_width, MAX(room - GAP - remark_width,
						 is_stacks ? 2 * room / 3 : room / 2));
	layout.pens[COLUMN_NAME] = (text_pen){ 0, column, column + name_width };
	layout.pens[COLUMN_REMARK] = (text_pen){ 0, column + name_width + GAP, COLS };
	return layout;
}

static void put_cell(const table_layout *layout, table_column column, int line, text_style style,
		     const char *text)
{
	text_pen pen = layout->pens[column];
	pen.line = line;
	if (column <= COLUMN_RATE)
		canvas_put_right(&pen, style, text);
	else
		canvas_put_name(&pen, style, text);
}

static void draw_heading(live_session *session, const table_layout *layout, int line)
{
	static const table_column sorted_columns[ORDER_COUNT] = { COLUMN_SIZE, COLUMN_RATE,
								  COLUMN_NAME };
	const scope_level *level = scope_shown(&session->scope);
	g_autofree char *name = g_ascii_strup(dimension_name(level->by), -1);
	const char *headings[COLUMN_COUNT] = { value_is_count(session->value) ? "COUNT" : "SIZE",
					       "SHARE",
					       "RATE",
					       "VERDICT",
					       "OVER TIME",
					       name,
					       level->by == DIMENSION_STACK    ? "ALLOCATED IN"
					       : level->by == DIMENSION_CALLER ? "MAIN LINE"
									       : "MAIN CALLER" };
	bool is_falling = (session->order != ORDER_NAME) != session->is_reversed;
	const char *arrow =
		g_get_charset(NULL) ? (is_falling ? "▾" : "▴") : (is_falling ? "v" : "^");
	for (table_column i = 0; i < COLUMN_COUNT; i++) {
		g_autofree char *text = g_strconcat(
			headings[i], i == sorted_columns[session->order] ? " " : NULL, arrow, NULL);
		put_cell(layout, i, line, STYLE_STRONG, text);
	}
}

static void draw_row(live_session *session, const table_layout *layout, int line,
		     const live_row *row, bool is_selected)
{
	text_style styles[COLUMN_COUNT] = { [COLUMN_SPARKLINE] = STYLE_CHART };
	char *cells[COLUMN_COUNT] = { 0 };
	cells[COLUMN_SIZE] =
		g_strconcat(group_error_bytes(row->sum) ? "~" : "",
			    amount_format(session->value, row->sum->amount, false).text, NULL);
	cells[COLUMN_SHARE] = g_strdup_printf("%.1f%%", 100 * (double)row->sum->amount /
								(double)session->root->amount);
	const growth *trends = session_trends(session);
	if (row->history && trends->has_verdicts) {
		trend found = row->history->trend;
		styles[COLUMN_RATE] = styles[COLUMN_VERDICT] = draw_verdict_style(found.verdict);
		cells[COLUMN_RATE] = g_strdup(trend_text_rate(found, session->value).text);
		cells[COLUMN_VERDICT] = g_strdup(trend_verdict_name(found.verdict));
		g_autofree double *amounts =
			found.verdict != TREND_FLAT ? growth_amounts(trends, row->history) : NULL;
		if (amounts)
			cells[COLUMN_SPARKLINE] = trend_text_sparkline(
				trends->seconds, amounts, trends->count, false, SPARKLINE_WIDTH);
	}
	cells[COLUMN_REMARK] = g_strdup(row->remark);

	if (is_selected)
		canvas_fill(canvas_line(line), STYLE_BAR);
	for (table_column i = 0; i < COLUMN_COUNT; i++) {
		if (cells[i])
			put_cell(layout, i, line, is_selected ? STYLE_BAR : styles[i], cells[i]);
		g_free(cells[i]);
	}
	/* The start of a stack says the most, and the end of a name. */
	text_pen pen = layout->pens[COLUMN_NAME];
	pen.line = line;
	(scope_shows_stacks(&session->scope) ? canvas_put : canvas_put_name)(
		&pen, is_selected ? STYLE_BAR : STYLE_PLAIN, row->text);
}

void draw_table(top_view *view, screen_lines place)
{
	live_session *session = view->session;
	int total = (int)session->rows->len, selected = total ? view_selected_row(view) : 0;
	int count = CLAMP(place.count - 1, 0, total);
	view->visible_lines = count;
	view->first_row = CLAMP(view->first_row, selected - MAX(count, 1) + 1, selected);
	view->first_row = CLAMP(view->first_row, 0, total - count);

	table_layout layout = lay_out(session, view->first_row, count);
	draw_heading(session, &layout, place.first);
	for (int i = view->first_row; i < view->first_row + count; i++)
		draw_row(session, &layout, place.first + 1 + i - view->first_row,
			 &g_array_index(session->rows, live_row, i), i == selected);
}
