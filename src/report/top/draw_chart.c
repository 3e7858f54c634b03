/* The total over time, as bars that are several lines high. */
#include "base/duration.h"
#include "query/amount.h"
#include "report/top/draw.h"
#include "report/trend_text.h"

enum {
	LABEL_WIDTH = 10,
	LEAST_WIDTH = 8,
	/* The scale spans at least this part of the highest amount, so that noise stays flat. */
	LEAST_RANGE_DIVISOR = 50,
};

typedef struct {
	double floor, top;
} chart_scale;

/* The scale starts at zero, unless that would squeeze the changes into its upper half. */
static chart_scale choose_scale(const double *amounts, size_t count)
{
	double lowest = amounts[0], highest = lowest;
	for (size_t i = 1; i < count; i++) {
		lowest = MIN(lowest, amounts[i]);
		highest = MAX(highest, amounts[i]);
	}
	if (lowest <= highest / 2)
		return (chart_scale){ 0, MAX(highest, 1) };
	return (chart_scale){ MIN(lowest, highest - highest / LEAST_RANGE_DIVISOR), highest };
}

static void draw_label(int line, value_id value, double amount)
{
	canvas_put_right(&(text_pen){ line, 0, LABEL_WIDTH }, STYLE_FAINT,
			 amount_format(value, amount_round(amount), false).text);
}

static void draw_axis(const live_session *session, const growth *trends, text_pen pen)
{
	int left = pen.column, width = pen.end - pen.column;
	double first_seconds = trends->seconds[0],
	       last_seconds = trends->seconds[trends->count - 1];
	size_text first = duration_format(first_seconds), last = duration_format(last_seconds);
	bool has_length = last_seconds > first_seconds;
	int mark = -1;
	if (session->is_pinned && has_length) {
		double seconds = run_age_seconds(profile_run(session->profile),
						 &session->ledger->dump->meta);
		double share =
			CLAMP((seconds - first_seconds) / (last_seconds - first_seconds), 0, 1);
		mark = left + (int)ceil(share * (width - 1));
		canvas_put(&(text_pen){ pen.line, mark, COLS }, STYLE_ALARM, "^");
	}
	if (mark < left || mark > left + canvas_width(first.text))
		canvas_put(&pen, STYLE_FAINT, first.text);
	if (has_length && mark < pen.end - canvas_width(last.text) - 1)
		canvas_put_right(&pen, STYLE_FAINT, last.text);
}

void draw_chart(const live_session *session, screen_lines place)
{
	const growth *trends = session_trends(session);
	int left = LABEL_WIDTH + 1, width = COLS - left, height = place.count - 1;
	if (!trends || trends->count == 0 || width < LEAST_WIDTH)
		return;
	g_autofree double *cells = g_new(double, width),
			  *amounts = growth_amounts(trends, trends->total);
	trend_text_resample(trends->seconds, amounts, trends->count, cells, width);
	chart_scale scale = choose_scale(amounts, trends->count);
	for (int line = 0; line < height; line++) {
		g_autoptr(GString) bars = g_string_new(NULL);
		for (int cell = 0; cell < width; cell++) {
			double share = (cells[cell] - scale.floor) / (scale.top - scale.floor);
			long level =
				lround(share * (height * BAR_LEVELS - 1)) - (long)line * BAR_LEVELS;
			g_string_append(
				bars, level < 0 ? " " : trend_text_bar(MIN(level, BAR_LEVELS - 1)));
		}
		canvas_put(&(text_pen){ place.first + height - 1 - line, left, COLS }, STYLE_CHART,
			   bars->str);
	}
	draw_label(place.first, session->value, scale.top);
	draw_label(place.first + height - 1, session->value, scale.floor);
	draw_axis(session, trends, (text_pen){ place.first + height, left, COLS });
}
