#include "report/text/tree.h"

#include "base/terminal.h"
#include "query/amount.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

#include <unistd.h>

typedef struct {
	text_table *table;
	const tree_view *view;
	size_t name_width; /* Longer names are shortened. */
	bool has_remarks;
	int64_t least_opened; /* A smaller row of a stack is shown without its callers. */
} builder;

char *tree_amount_text(const tree_view *view, const tree_column *column, const group *row)
{
	return g_strdup(
		amount_format(column->value, row->amounts[column->value], view->is_change).text);
}

json_t *tree_amount_json(const tree_view *view G_GNUC_UNUSED, const tree_column *column,
			 const group *row)
{
	return json_integer(row->amounts[column->value]);
}

static void add_line(const builder *build, const group *row, int level)
{
	const tree_view *view = build->view;
	for (const tree_column *column = view->columns; column < view->columns + view->column_count;
	     column++) {
		g_autofree char *cell = column->text ? column->text(view, column, row) : NULL;
		table_add(build->table, cell ? cell : "");
	}
	g_autofree char *name = terminal_fit(row->name ? row->name : "total", build->name_width);
	table_add_printf(build->table, "%*s%s", 2 * level, "", name);
	const char *remark = row->name && build->has_remarks ? view->remark(row) : NULL;
	table_add(build->table, remark ? remark : "");
	table_add(build->table,
		  view->hides_callers || view->levels.unfolds_stack ? "" : tree_caller_text(row));
}

/* Whether a row's only nested row repeats its name, as [heap-free] does under heap-free. */
static bool has_only_echo(const group *row)
{
	if (group_row_count(row) != 1)
		return false;
	const group *only = group_row(row, 0);
	g_autofree char *bracketed = g_strdup_printf("[%s]", row->name);
	return (only->name == row->name || g_str_equal(only->name, bracketed)) &&
	       (!only->rows || has_only_echo(only));
}

static void add_rows(const builder *build, const group *parent, int level)
{
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *row = group_row(parent, i);
		add_line(build, row, level);
		bool is_small = (size_t)level + 1 >= build->view->levels.count &&
				ABS(row->amount) < build->least_opened;
		if (!build->view->is_compact && !is_small && !has_only_echo(row))
			add_rows(build, row, level + 1);
	}
}

static size_t text_width(const char *text)
{
	g_autofree char *safe = terminal_text(text ? text : "");
	return terminal_width(safe);
}

/* Names come first: remarks are left out unless they all fit beside them. */
static void fit_to_screen(builder *build, const group *root, size_t room)
{
	size_t names = strlen("total"), remarks = 0;
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *row = group_row(root, i);
		names = MAX(names, text_width(row->name));
		if (build->view->remark)
			remarks = MAX(remarks, text_width(build->view->remark(row)));
	}
	build->name_width = room;
	build->has_remarks = remarks > 0 && names + 2 + remarks <= room;
}

static void add_headings(text_table *table, const tree_view *view)
{
	for (size_t i = 0; i < view->column_count; i++) {
		const tree_column *column = &view->columns[i];
		g_autofree char *heading =
			g_ascii_strup(column->heading ?: value_name(column->value), -1);
		table_add(table, heading);
	}
	g_autoptr(GString) names = g_string_new(view->heading);
	for (size_t i = 0; !view->heading && i < view->levels.count; i++)
		g_string_append_printf(names, "%s%s", i ? " / " : "",
				       dimension_name(view->levels.by[i]));
	table_add(table, g_string_ascii_up(names)->str);
	table_add_several(table, "\t" TREE_CALLER_HEADING);
}

void tree_print(FILE *out, const group *root, const tree_view *view)
{
	g_autoptr(GString) alignments = g_string_new(NULL);
	for (size_t i = 0; i < view->column_count; i++)
		g_string_append_c(alignments, view->columns[i].is_left_aligned ? 'l' : 'r');
	g_autoptr(text_table) table = table_new(g_string_append(alignments, "lll")->str);
	size_t room = SCREEN_WIDTH - 2;
	for (size_t i = 0; i < view->column_count; i++) {
		const tree_column *column = &view->columns[i];
		if (!column->text || !column->width)
			continue;
		table_set_width(table, i, column->width, column->gap);
		room -= column->width + column->gap;
	}
	/* The names keep their heading even if there is no row. */
	table_set_width(table, view->column_count, 1, 2);
	builder build = { table, view, .name_width = SIZE_MAX };
	if (view->is_compact)
		fit_to_screen(&build, root, room);
	if (!isatty(fileno(out)))
		build.name_width = SIZE_MAX;
	for (size_t i = 0; view->levels.unfolds_stack && i < group_row_count(root); i++)
		build.least_opened += ABS(group_row(root, i)->amount) / 100;

	add_headings(table, view);
	add_rows(&build, root, 0);
	if (view->has_total)
		add_line(&build, root, 0);
	if (view->after_total)
		add_rows(&build, view->after_total, 0);
	table_print(out, table);
}

void tree_print_selection(FILE *out, const memory_ledger *ledger)
{
	const row_selection *chosen = profile_selection(ledger->profile);
	if (!chosen)
		return;
	g_autofree char *words = terminal_text(chosen->words);
	fprintf(out, "Rows count only what is selected by %s.\n", words);
}

void tree_set_members(json_t *object, const group *sum, const tree_view *view)
{
	for (const tree_column *column = view->columns; column < view->columns + view->column_count;
	     column++) {
		json_t *cell = column->json ? column->json(view, column, sum) : NULL;
		if (cell)
			json_object_set_new(object, column->key ?: value_name(column->value), cell);
	}
	if (sum->caller)
		json_object_set_new(object, "caller", json_text(sum->caller->function));
	if (sum->rows || !sum->name)
		json_object_set_new(object, "rows", tree_rows_to_json(sum, view));
}

json_t *tree_rows_to_json(const group *parent, const tree_view *view)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < group_row_count(parent); i++) {
		json_t *row = json_pack("{so}", "name", json_text(group_row(parent, i)->name));
		tree_set_members(row, group_row(parent, i), view);
		json_array_append_new(rows, row);
	}
	return rows;
}
