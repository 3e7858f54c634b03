/* csv, json and list. */
#include "base/terminal.h"
#include "report/classic/classic.h"
#include "report/json.h"

#include <time.h>

/* A spreadsheet runs a cell that starts with =, +, - or @, quoted or not, but not after a '. */
static void print_csv_name(FILE *out, const char *name)
{
	g_autofree char *safe = terminal_text(name);
	g_autoptr(GString) cell = g_string_new(safe);
	char first = safe[strspn(safe, " ")];
	if (first && strchr("=+-@", first))
		g_string_prepend_c(cell, '\'');
	g_string_replace(cell, "\"", "\"\"", 0);
	fprintf(out, strpbrk(safe, ",;\"") ? "\"%s\"" : "%s", cell->str);
}

static void print_csv_commas(FILE *out, size_t printed, size_t width)
{
	for (size_t i = MAX(printed, 1); i < width; i++)
		fputc(',', out);
	fputc('\n', out);
}

void classic_print_csv(FILE *out, const GPtrArray *tables)
{
	size_t width = 0;
	for (size_t i = 0; i < tables->len; i++)
		width = MAX(width, ((const classic_table *)tables->pdata[i])->columns->len);

	for (size_t i = 0; i < tables->len; i++) {
		const classic_table *table = tables->pdata[i];
		if (tables->len > 1) {
			print_csv_name(out, policy_label(table->rules));
			print_csv_commas(out, 1, width);
		}
		for (size_t column = 0; column < table->columns->len; column++) {
			fputs(column ? "," : "", out);
			print_csv_name(out, classic_column_at(table, column)->name);
		}
		print_csv_commas(out, table->columns->len, width);
		for (size_t row = 0; row < table->rows->len; row++) {
			for (size_t column = 0; column < table->columns->len; column++)
				fprintf(out, "%s%.5f", column ? "," : "",
					classic_value(table, classic_row_at(table, row),
						      classic_column_at(table, column)));
			print_csv_commas(out, table->columns->len, width);
		}
	}
}

static json_t *local_time_to_json(double time_seconds)
{
	time_t whole_seconds = (time_t)time_seconds;
	struct tm fields;
	char text[64] = "";
	if (localtime_r(&whole_seconds, &fields))
		strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &fields);
	return json_string(text);
}

static json_t *series_to_json(const classic_table *table)
{
	json_t *legends = json_array(), *snapshots = json_array();
	for (size_t i = 0; i < table->columns->len; i++)
		json_array_append_new(legends, json_text(classic_column_at(table, i)->name));

	for (size_t index = 0; index < table->rows->len; index++) {
		const classic_row *row = classic_row_at(table, index);
		json_t *snapshot = json_object();
		for (size_t i = 0; i < table->columns->len; i++) {
			const classic_column *column = classic_column_at(table, i);
			json_object_set_new(snapshot, json_string_value(json_array_get(legends, i)),
					    column->time_unit_seconds
						    ? json_real(classic_value(table, row, column))
						    : json_integer(classic_bytes(row, column)));
		}
		for (size_t i = 0; i < table->unlisted->len; i++) {
			const classic_column *column =
				&g_array_index(table->unlisted, classic_column, i);
			json_object_set_new(snapshot, column->name,
					    json_integer(classic_bytes(row, column)));
		}
		json_object_set_new(snapshot, "dump_path", json_text(row->dump_path));
		json_object_set_new(snapshot, "dump_time", local_time_to_json(row->time_seconds));
		json_array_append_new(snapshots, snapshot);
	}
	return json_pack("{so so}", "legends", legends, "snapshots", snapshots);
}

void classic_print_json(FILE *out, const GPtrArray *tables)
{
	json_t *policies = json_object();
	for (size_t i = 0; i < tables->len; i++) {
		const classic_table *table = tables->pdata[i];
		g_autofree char *label = g_utf8_make_valid(policy_label(table->rules), -1);
		json_object_set_new(policies, label, series_to_json(table));
	}
	json_print(out, json_pack("{so ss}", "policies", policies, "version", "JSON_DEEP_2"),
		   JSON_SORT_KEYS);
}

void classic_print_list(FILE *out, const GPtrArray *tables)
{
	for (size_t i = 0; i < tables->len; i++) {
		const classic_table *table = tables->pdata[i];
		g_autofree char *label = terminal_text(policy_label(table->rules));
		fprintf(out, "%s:\n", label);
		for (size_t k = 0; k < table->columns->len; k++) {
			const classic_column *column = classic_column_at(table, k);
			g_autofree char *name = terminal_text(column->name);
			fprintf(out, "%*s%s %10.3f\n", MAX(30 - (int)terminal_width(name), 0), "",
				name, classic_value(table, classic_row_at(table, 0), column));
		}
	}
}
