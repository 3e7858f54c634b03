#include "report/text/growth.h"

#include "base/duration.h"
#include "report/amount.h"
#include "report/json.h"
#include "report/text/diff.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"
#include "report/trend_text.h"

enum {
	SPARKLINE_WIDTH = 20,
};

static void add_line(text_table *table, const growth *found, const growth_row *row, int level)
{
	g_autofree char *sparkline =
		trend_text_sparkline(found->times.seconds, row->bytes, found->times.count,
				     row->trend.verdict == TREND_FLAT, SPARKLINE_WIDTH);
	table_add(table, trend_verdict_name(row->trend.verdict));
	value_id value = found->last->value;
	table_add(table, trend_text_rate(row->trend, value).text);
	table_add(table, sparkline);
	int64_t gained_bytes = amount_round(row->trend.gained_bytes);
	table_add(table, gained_bytes ? amount_format(value, gained_bytes, true).text : "");
	table_add(
		table,
		amount_format(value, amount_round(row->bytes[found->times.count - 1]), false).text);
	table_add(table, amount_format(value, amount_round(row->highest_bytes), false).text);
	table_add(table, row->name && row->highest_bytes > 0 && row->kind < KIND_COUNT
				 ? kind_name(row->kind)
				 : "");
	table_add_printf(table, "%*s%s", 2 * level, "", row->name ? row->name : "total");
	table_add(table, group_table_caller(row->caller, row->name));
}

static void add_rows(text_table *table, const growth *found, const growth_row *parent, int level)
{
	for (size_t i = 0; i < parent->rows->len; i++) {
		const growth_row *row = parent->rows->pdata[i];
		add_line(table, found, row, level);
		/* A lone bracketed row only says that there is no finer name. */
		if (row->rows->len != 1 || ((growth_row *)row->rows->pdata[0])->name[0] != '[')
			add_rows(table, found, row, level + 1);
	}
}

/* Returns the time that was left out in judging the first row that had any left out, or 0. */
static double first_idle_seconds(const growth_row *row)
{
	for (size_t i = 0; i < row->rows->len; i++) {
		double seconds = first_idle_seconds(row->rows->pdata[i]);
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

static void print_kernel_notes(FILE *out, const growth *found)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
	const GPtrArray *outside = found->outside->rows;
	bool is_rising = false;
	for (size_t i = 0; i < outside->len; i++)
		is_rising |= trend_is_rising(((const growth_row *)outside->pdata[i])->trend);
	if (outside->len > 0)
		g_ptr_array_add(
			notes,
			g_strconcat(
				"The rows under the total are in no RSS, but the machine and a container pay for them.",
				is_rising
					? " Growing page tables mean a leak of address space: try --value virtual. Growing open files are memfd or tmpfs files that are never closed or truncated."
					: "",
				NULL));
	uint64_t lazy_free_bytes = found->last->dump->meta.pages.lazy_free_bytes;
	if (lazy_free_bytes > 0 && value_counts_pages(found->last->value))
		g_ptr_array_add(
			notes,
			g_strdup_printf(
				"Pages that were given back with MADV_FREE, %s at the end, are left out. They stay in RSS until the kernel needs them, and are no leak.",
				size_format((int64_t)lazy_free_bytes).text));
	paragraph_print_all(out, notes, "\n");
}

void growth_print_table(FILE *out, const growth *found, const nesting *levels)
{
	value_id value = found->last->value;
	g_autofree char *title = g_strdup_printf(
		"%s: %zu %s from %s to %s, %s%swithout the profiler's memory",
		profile_label(found->last->profile), found->times.count,
		profile_run(found->last->profile)->choice.service ? "moments" : "dumps",
		duration_format(found->times.seconds[0]).text,
		duration_format(found->times.seconds[found->times.count - 1]).text,
		value == VALUE_RESIDENT ? "" : value_name(value),
		value == VALUE_RESIDENT ? "" : ", ");
	g_autofree char *heading = group_table_heading(levels);
	g_autoptr(text_table) table = table_new("lrlrrrlll");
	table_add_several(table, "VERDICT\tRATE\tOVER TIME\tGAINED\tLAST\tHIGHEST\tMOSTLY");
	table_add(table, heading);
	table_add(table, GROUP_TABLE_CALLER);
	add_rows(table, found, found->total, 0);
	add_line(table, found, found->total, 0);
	add_rows(table, found, found->outside, 0);

	paragraph_print(out, title);
	fputc('\n', out);
	table_print(out, table);
	print_kernel_notes(out, found);
	print_idle_note(out, found);
	diff_print_caveats(out, NULL, found->last);
}

static void set_trend(json_t *object, const growth *found, const growth_row *row)
{
	json_t *series = json_array(), *rows = json_array();
	for (size_t time = 0; time < found->times.count; time++)
		json_array_append_new(series, json_integer(amount_round(row->bytes[time])));
	for (size_t i = 0; i < row->rows->len; i++) {
		const growth_row *inner = row->rows->pdata[i];
		json_t *item = json_pack("{so ss? sI}", "name", json_text(inner->name), "kind",
					 inner->kind < KIND_COUNT ? kind_name(inner->kind) : NULL,
					 "resident", (json_int_t)inner->resident_bytes);
		json_object_set_new(
			item, value_name(found->last->value),
			json_integer(amount_round(inner->bytes[found->times.count - 1])));
		if (inner->caller)
			json_object_set_new(item, "caller", json_text(inner->caller));
		set_trend(item, found, inner);
		json_array_append_new(rows, item);
	}
	json_object_set_new(object, "verdict", json_string(trend_verdict_name(row->trend.verdict)));
	json_object_set_new(object, "bytes_per_second", json_real(row->trend.bytes_per_second));
	json_object_set_new(object, "gained", json_integer(amount_round(row->trend.gained_bytes)));
	json_object_set_new(object, "idle_seconds", json_real(row->trend.idle_seconds));
	json_object_set_new(object, "series", series);
	if (row->rows->len > 0 || !row->name)
		json_object_set(object, "rows", rows);
	json_decref(rows);
}

void growth_print_json(FILE *out, const growth *found)
{
	json_t *document = json_ledger_head(found->last), *times = json_array();
	for (size_t time = 0; time < found->times.count; time++)
		json_array_append_new(times, json_real(found->times.seconds[time]));
	json_object_set_new(document, "times", times);
	json_object_set_new(
		document, "total",
		json_integer(amount_round(found->total->bytes[found->times.count - 1])));
	set_trend(document, found, found->total);
	json_t *outside = json_object();
	set_trend(outside, found, found->outside);
	json_object_set(document, "outside", json_object_get(outside, "rows"));
	json_decref(outside);
	json_print(out, document, 0);
}
