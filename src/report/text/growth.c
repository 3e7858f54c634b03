#include "report/text/growth.h"

#include "base/duration.h"
#include "query/amount.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/tree.h"
#include "report/trend_text.h"

enum {
	SPARKLINE_WIDTH = 20,
};

typedef enum {
	COLUMN_VERDICT,
	COLUMN_RATE,
	COLUMN_SERIES,
	COLUMN_GAINED,
	COLUMN_LAST,
	COLUMN_HIGHEST,
	COLUMN_KIND,
	COLUMN_IDLE,
	COLUMN_RESIDENT,
	COLUMN_COUNT,
} growth_column;

static char *cell_text(const tree_view *view, const tree_column *column, const group *sum)
{
	const growth *found = view->data;
	const growth_row *row = (const growth_row *)sum;
	value_id value = series_query(found->sums)->value;
	int64_t gained_bytes = amount_round(row->trend.gained_bytes);
	switch (column - view->columns) {
	case COLUMN_VERDICT:
		return g_strdup(trend_verdict_name(row->trend.verdict));
	case COLUMN_RATE:
		return g_strdup(trend_text_rate(row->trend, value).text);
	case COLUMN_SERIES: {
		g_autofree double *amounts = growth_amounts(found, row);
		return trend_text_sparkline(found->seconds, amounts, found->count,
					    row->trend.verdict == TREND_FLAT, SPARKLINE_WIDTH);
	}
	case COLUMN_GAINED:
		return gained_bytes ? g_strdup(amount_format(value, gained_bytes, true).text)
				    : NULL;
	case COLUMN_LAST:
		return g_strdup(amount_format(value, sum->amount, false).text);
	case COLUMN_HIGHEST:
		return g_strdup(amount_format(value, amount_round(row->highest_bytes), false).text);
	default:
		return sum->name && row->highest_bytes > 0 && row->kind < KIND_COUNT
			       ? g_strdup(kind_name(row->kind))
			       : NULL;
	}
}

static json_t *series_to_json(const growth *found, const growth_row *row)
{
	g_autofree double *amounts = growth_amounts(found, row);
	json_t *list = json_array();
	for (size_t time = 0; time < found->count; time++)
		json_array_append_new(list, json_integer(amount_round(amounts[time])));
	return list;
}

static json_t *cell_json(const tree_view *view, const tree_column *column, const group *sum)
{
	const growth_row *row = (const growth_row *)sum;
	switch (column - view->columns) {
	case COLUMN_VERDICT:
		return json_string(trend_verdict_name(row->trend.verdict));
	case COLUMN_RATE:
		return json_real(row->trend.bytes_per_second);
	case COLUMN_SERIES:
		return series_to_json(view->data, row);
	case COLUMN_GAINED:
		return json_integer(amount_round(row->trend.gained_bytes));
	case COLUMN_IDLE:
		return json_real(row->trend.idle_seconds);
	case COLUMN_KIND:
		return sum->name ? json_text(row->kind < KIND_COUNT ? kind_name(row->kind) : NULL)
				 : NULL;
	case COLUMN_LAST:
		return sum->name ? json_integer(sum->amount) : NULL;
	default:
		/* It must not replace the amount of a row that is outside the ledger. */
		return sum->name && series_query(((const growth *)view->data)->sums)->value !=
					       VALUE_RESIDENT
			       ? json_integer(sum->amounts[VALUE_RESIDENT])
			       : NULL;
	}
}

/* Fills in columns, which the result borrows. */
static tree_view view_of(const growth *found, tree_column *columns)
{
	const query *asked = series_query(found->sums);
	const tree_column all[COLUMN_COUNT] = {
		[COLUMN_VERDICT] = { "VERDICT", cell_text, "verdict", cell_json,
				     .is_left_aligned = true },
		[COLUMN_RATE] = { "RATE", cell_text, "bytes_per_second", .json = cell_json },
		[COLUMN_SERIES] = { "OVER TIME", cell_text, "series", cell_json,
				    .is_left_aligned = true },
		[COLUMN_GAINED] = { "GAINED", cell_text, "gained", .json = cell_json },
		[COLUMN_LAST] = { "LAST", cell_text, NULL, cell_json, .value = asked->value },
		[COLUMN_HIGHEST] = { "HIGHEST", .text = cell_text },
		[COLUMN_KIND] = { "MOSTLY", cell_text, "kind", cell_json, .is_left_aligned = true },
		[COLUMN_IDLE] = { .key = "idle_seconds", .json = cell_json },
		[COLUMN_RESIDENT] = { .key = "resident", .json = cell_json },
	};
	return (tree_view){ memcpy(columns, all, sizeof(all)),
			    COLUMN_COUNT,
			    .levels = asked->by,
			    .has_total = true,
			    .after_total = &found->outside->sum,
			    .data = found };
}

/* Returns the time that was left out in judging the first row that had any left out, or 0. */
static double first_idle_seconds(const growth_row *row)
{
	for (size_t i = 0; i < group_row_count(&row->sum); i++) {
		double seconds = first_idle_seconds(growth_row_at(row, i));
		if (seconds > 0)
			return seconds;
	}
	return row->trend.idle_seconds;
}

static void print_idle_note(FILE *out, const growth *found)
{
	double idle_seconds = first_idle_seconds(found->total);
	if (idle_seconds == 0)
		return;
	g_autofree char *note = g_strdup_printf(
		"The process allocated next to nothing for about %s. Rows that rose whenever it did "
		"allocate are judged without that time, and their rates are per second of work. A "
		"cache or a table that was still being filled when the work ended looks the same.",
		duration_format(idle_seconds).text);
	fputc('\n', out);
	paragraph_print(out, note);
}

static double resolution_of(const growth *found)
{
	return growth_times_resolution(&found->times, series_query(found->sums)->value);
}

/* Where nothing rises, says what the verdicts cover, so that they do not pass for an all-clear. */
static void print_scope(FILE *out, const growth *found, const memory_ledger *last)
{
	if (trend_is_rising(found->total->trend) || found->total->holds_rise)
		return;
	const dump_meta *meta = &last->dump->meta;
	g_autofree char *note = g_strdup_printf(
		"The verdicts cover %s of %s for %s, and %s. A row is flat if it moved by less than %s%s.",
		dump_has_residency(meta) ? "the memory" : "only the profiled blocks",
		profile_run(last->profile)->choice.service ? "the recorded processes"
							   : profile_label(last->profile),
		duration_format(found->seconds[found->count - 1] - found->seconds[0]).text,
		profile_run(last->profile)->choice.service ? "no other process"
							   : "no child or other process",
		amount_format(last->value, amount_round(resolution_of(found)), false).text,
		meta->coverage == COVERAGE_SAMPLED ? ", or than sampling can show"
						   : ", or only wobbled");
	fputc('\n', out);
	paragraph_print(out, note);
}

void growth_print_table(FILE *out, const growth *found, const memory_ledger *last,
			const GPtrArray *findings)
{
	value_id value = last->value;
	bool has_lazy_free =
		last->dump->meta.pages.lazy_free_bytes > 0 && value_counts_pages(value);
	g_autofree char *title = g_strdup_printf(
		"%s: %zu %s from %s to %s, %s%swithout the profiler's memory%s",
		profile_label(last->profile), found->count,
		profile_run(last->profile)->choice.service ? "moments" : "dumps",
		duration_format(found->seconds[0]).text,
		duration_format(found->seconds[found->count - 1]).text,
		value == VALUE_RESIDENT ? "" : value_name(value),
		value == VALUE_RESIDENT ? "" : ", ",
		has_lazy_free ? " or the pages that were given back with MADV_FREE" : "");
	paragraph_print(out, title);
	tree_print_selection(out, last);
	fputc('\n', out);
	if (profile_selection(last->profile) && group_row_count(&found->total->sum) == 0) {
		paragraph_print(out, "Nothing matches that in any dump, so there are no verdicts.");
		paragraph_print_findings(out, findings, FINDINGS_ALL, "\n");
		return;
	}
	tree_column columns[COLUMN_COUNT];
	tree_view view = view_of(found, columns);
	tree_print(out, &found->total->sum, &view);
	if (group_row_count(&found->outside->sum) > 0)
		fputs("\nThe rows under the total are in no RSS, but the machine and a container pay for them.\n",
		      out);
	print_idle_note(out, found);
	print_scope(out, found, last);
	paragraph_print_findings(out, findings, FINDINGS_ALL, "\n");
}

void growth_print_json(FILE *out, const growth *found, const memory_ledger *last,
		       const GPtrArray *findings)
{
	json_t *document = json_ledger_head(last, findings), *times = json_array();
	for (size_t time = 0; time < found->count; time++)
		json_array_append_new(times, json_real(found->seconds[time]));
	json_object_set_new(document, "times", times);
	json_object_set_new(document, "resolution",
			    json_integer(amount_round(resolution_of(found))));
	json_object_set_new(document, "total", json_integer(found->total->sum.amount));
	tree_column columns[COLUMN_COUNT];
	tree_view view = view_of(found, columns);
	tree_set_members(document, &found->total->sum, &view);
	json_object_set_new(document, "outside", tree_rows_to_json(&found->outside->sum, &view));
	json_print(out, document, 0);
}
