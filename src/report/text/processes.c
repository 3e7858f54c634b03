#include "report/text/processes.h"

#include "base/size.h"
#include "base/terminal.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

enum {
	/* What the columns PEAK, DUMPS and ENDING leave of the screen. */
	PROCESS_WIDTH = SCREEN_WIDTH - 28,
};

static int compare_peaks(const void *a, const void *b)
{
	uint64_t left = (*(process *const *)a)->highest_footprint_bytes;
	uint64_t right = (*(process *const *)b)->highest_footprint_bytes;
	return (left < right) - (left > right);
}

/* Lists the processes with the highest first, and those that have no dump last. */
static GPtrArray *sorted_processes(const choice *made)
{
	GPtrArray *sorted = g_ptr_array_new();
	g_ptr_array_extend(sorted, made->processes, NULL, NULL);
	g_ptr_array_sort(sorted, compare_peaks);
	g_ptr_array_extend(sorted, made->without_dumps, NULL, NULL);
	return sorted;
}

static const char *command_line_of(const process *listed)
{
	return listed->dumps->len ? process_peak(listed)->meta.command_line
				  : listed->status.command_line;
}

void processes_print_list(FILE *out, const choice *made, size_t top)
{
	g_autoptr(GPtrArray) sorted = sorted_processes(made);
	if (sorted->len < 2)
		return;
	g_autoptr(text_table) table = table_new("rrll");
	table_set_width(table, 0, 10, 0);
	table_set_width(table, 1, 6, 1);
	table_add_several(table, "PEAK\tDUMPS\tENDING\tPROCESS (choose with --process)");
	size_t shown = top ? MIN(top, sorted->len) : sorted->len;
	for (size_t i = 0; i < shown; i++) {
		const process *listed = sorted->pdata[i];
		const char *ending = ending_name(listed->status.ending),
			   *command_line = command_line_of(listed);
		table_add(table, listed->dumps->len ? size_format((int64_t)process_dump_footprint(
									  process_peak(listed)))
							      .text
						    : "-");
		table_add_printf(table, "%u", listed->dumps->len);
		table_add(table, ending ? ending : "");
		g_autofree char *text = g_strdup_printf("%-20s  %s", listed->label,
							command_line ? command_line : "");
		g_autofree char *fitted = terminal_cut(g_strchomp(text), PROCESS_WIDTH);
		table_add(table, fitted);
	}
	if (shown < sorted->len) {
		table_add_several(table, "\t\t");
		table_add_printf(table, "[%zu more; see --top]", sorted->len - shown);
	}
	fputc('\n', out);
	table_print(out, table);
}

json_t *processes_to_json(const choice *made)
{
	g_autoptr(GPtrArray) sorted = sorted_processes(made);
	json_t *list = json_array();
	for (size_t i = 0; i < sorted->len; i++) {
		const process *listed = sorted->pdata[i];
		json_t *peak =
			listed->dumps->len
				? json_integer((json_int_t)process_peak(listed)->meta.total_bytes)
				: json_null();
		json_t *item = json_pack("{so sI sI so so}", "process", json_text(listed->label),
					 "pid", (json_int_t)MIN(listed->pid, INT64_MAX), "dumps",
					 (json_int_t)listed->dumps->len, "peak", peak, "command",
					 json_text(command_line_of(listed)));
		json_set_ending(item, &listed->status);
		uint64_t parent = MIN(process_parent_pid(listed), INT64_MAX);
		json_object_set_new(item, "parent",
				    parent ? json_integer((json_int_t)parent) : json_null());
		json_object_set_new(item, "title", json_text(process_title(listed)));
		json_array_append_new(list, item);
	}
	return list;
}
