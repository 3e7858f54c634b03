/* The lines above the chart. */

#include "base/duration.h"
#include "query/amount.h"
#include "report/top/draw.h"
#include "report/trend_text.h"
#include "report/words.h"

enum {
	/* The age of a running process's newest dump is shown from this on. */
	STALE_SECONDS = 3,
};

/* As in: dump 15, 1.42 s in */
static char *describe_dump(const live_session *session, const run *files)
{
	const process_dump *shown = run_dump_at(files, session->shown);
	GString *text = g_string_new(NULL);
	g_string_printf(text, "%s%s %" G_GUINT64_FORMAT, session->is_pinned ? "held at " : "",
			files->choice.service ? "moment" : "dump", shown->number);
	if (session->is_pinned)
		g_string_append_printf(text, " of %" G_GUINT64_FORMAT,
				       run_dump_at(files, files->dumps->len - 1)->number);
	g_string_append_printf(text, ", %s in",
			       duration_format(run_age_seconds(files, &shown->meta)).text);
	double ago_seconds = (double)g_get_real_time() / G_USEC_PER_SEC - shown->meta.time_seconds;
	if (session->is_pinned || files->choice.process->status.ending != ENDING_RUNNING ||
	    ago_seconds < STALE_SECONDS)
		return g_string_free(text, FALSE);
	if (ago_seconds < 100)
		g_string_append_printf(text, ", %d s ago", (int)ago_seconds);
	else
		g_string_append_printf(text, ", %.0f min ago", ago_seconds / 60);
	return g_string_free(text, FALSE);
}

void draw_title(const live_session *session, int line)
{
	text_pen pen = canvas_line(line);
	if (!session->profile) {
		canvas_put(&pen, STYLE_PLAIN, "Waiting for a dump in ");
		canvas_put_name(&pen, STYLE_STRONG, session->options->path);
		return;
	}
	const run *files = profile_run(session->profile);
	const process *found = files->choice.process;
	g_autofree char *dump_text = describe_dump(session, files);
	if (canvas_width(dump_text) < 2 * COLS / 3)
		canvas_put_right(&pen, session->is_pinned ? STYLE_WARNING : STYLE_PLAIN, dump_text);
	canvas_put_name(&pen, STYLE_STRONG, files->choice.service ? "all processes" : found->label);

	process_ending ending = found->status.ending;
	g_autofree char *state =
		ending == ENDING_RUNNING ? g_strdup("running") : status_describe(&found->status);
	if (ending != ENDING_UNKNOWN)
		canvas_printf(&pen,
			      ending == ENDING_RUNNING                             ? STYLE_GOOD
			      : ending == ENDING_SIGNAL || ending == ENDING_KILLED ? STYLE_ALARM
										   : STYLE_WARNING,
			      " %s", state);
	const char *title = process_title(found);
	if (title && pen.end - pen.column > 10)
		canvas_printf(&pen, STYLE_FAINT, "  %s", title);
}

static void put_trend(text_pen *pen, trend found, value_id value)
{
	size_text rate = trend_text_rate(found, value);
	canvas_put(pen, STYLE_PLAIN, ", ");
	canvas_printf(pen, draw_verdict_style(found.verdict), "%s%s%s",
		      trend_verdict_name(found.verdict), *rate.text ? " " : "", rate.text);
}

static void draw_total(const live_session *session, text_pen pen)
{
	const memory_ledger *ledger = session->ledger;
	const run *files = profile_run(session->profile);
	bool is_as_allocated =
		ledger->value == VALUE_RESIDENT && !dump_has_residency(&ledger->dump->meta);
	canvas_printf(
		&pen, STYLE_STRONG, "%s %s",
		amount_format(ledger->value, query_selected_amount(ledger, KINDS_PROGRAM), false)
			.text,
		is_as_allocated ? "allocated" : value_name(ledger->value));
	if (profile_selection(session->profile))
		canvas_printf(&pen, STYLE_PLAIN, " with %s",
			      profile_selection(session->profile)->words);
	if (files->choice.service) {
		unsigned count =
			timeline_moment(files->choice.service->line, session->shown)->parts->len;
		canvas_printf(&pen, STYLE_PLAIN, " in %u process%s", count, count == 1 ? "" : "es");
	}
	const growth *trends = session_trends(session);
	if (trends && trends->has_verdicts && session->scope.depth == 0)
		put_trend(&pen, trends->total->trend, ledger->value);
	if (session->service_text &&
	    canvas_width(session->service_text) + 2 <= pen.end - pen.column)
		canvas_put_right(&pen, STYLE_PLAIN, session->service_text);
	g_autofree char *overhead = words_of_overhead(ledger);
	if (canvas_width(overhead) <= pen.end - pen.column)
		canvas_put(&pen, STYLE_PLAIN, overhead);
}

static void draw_opened_rows(const live_session *session, text_pen pen)
{
	g_autoptr(GString) path = g_string_new(NULL);
	for (size_t i = 0; i < session->scope.depth; i++)
		g_string_append_printf(path, "%s%s %s", i ? " > " : "In ",
				       dimension_name(session->scope.levels[i].by),
				       session->scope.levels[i].opened);
	/* The size and the trend need about this much. */
	text_pen part = { pen.line, 0, MAX(pen.end - 36, pen.end / 2) };
	canvas_put_name(&part, STYLE_STRONG, path->str);
	pen.column = part.column;
	canvas_printf(&pen, STYLE_PLAIN, ": %s",
		      amount_format(session->value, session->root->amount, false).text);
	const growth *trends = session_trends(session);
	if (trends && trends->has_verdicts)
		put_trend(&pen, trends->total->trend, session->value);
}

static void draw_finding(live_session *session, text_pen pen)
{
	const growth *trends = session_trends(session);
	const live_row *row = rows_find_rising(session->rows);
	if (!row) {
		if (!trends)
			canvas_put(&pen, STYLE_FAINT, "Reading the earlier dumps...");
		else if (!trends->has_verdicts)
			canvas_printf(&pen, STYLE_FAINT,
				      "Verdicts take %d dumps at different times.",
				      TREND_FEWEST_MOMENTS);
		else
			canvas_printf(&pen, STYLE_PLAIN, "No %s in this dump is growing.",
				      dimension_name(scope_shown(&session->scope)->by));
		return;
	}
	bool has_caller = row->caller && !scope_shows_stacks(&session->scope);
	g_autofree char *name = has_caller && !row->is_own_caller
					? g_strconcat(row->caller->text, ", in ", row->text, NULL)
					: g_strdup(has_caller ? row->caller->text : row->text);
	canvas_put(&pen, STYLE_PLAIN, "Rising most: ");
	text_pen part = { pen.line, pen.column, MAX(pen.end - 25, pen.end / 2) };
	(row->is_own_caller || !row->caller ? canvas_put_name : canvas_put)(&part, STYLE_STRONG,
									    name);
	pen.column = part.column;
	put_trend(&pen, row->history->trend, session->value);
}

void draw_headline(live_session *session, int line)
{
	draw_total(session, canvas_line(line));
	if (session->scope.depth > 0)
		draw_opened_rows(session, canvas_line(line + 1));
	else
		draw_finding(session, canvas_line(line + 1));
}
