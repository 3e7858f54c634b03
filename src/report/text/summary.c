#include "report/text/summary.h"

#include "analysis/diff.h"
#include "base/size.h"
#include "base/terminal.h"
#include "ledger/profile.h"
#include "report/advice.h"
#include "report/amount.h"
#include "report/json.h"
#include "report/run_warnings.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

enum {
	BRIEF_NAME_WIDTH = 40,
	/* What the columns PEAK, DUMPS and ENDING leave of the screen. */
	PROCESS_WIDTH = SCREEN_WIDTH - 28,
};

static void print_fitted(FILE *out, const char *text)
{
	g_autofree char *safe = terminal_cut(text, SCREEN_WIDTH);
	fprintf(out, "%s\n", safe);
}

/* As in: app.12: 50.2 MiB resident at its peak, 1.42 s in (dump 15 of 17); dmprof adds 1.5 MiB */
static void print_headline(FILE *out, const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	const process_dump *shown = run_dump_at(files, files->chosen);
	const dump_meta *meta = &ledger->dump->meta;
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *label = terminal_fit(files->choice.process->label, BRIEF_NAME_WIDTH);
	g_string_printf(
		line, "%s: %s %s", label,
		amount_format(ledger->value, ledger_amount(ledger, KINDS_PROGRAM), false).text,
		dump_has_residency(meta) || ledger->value != VALUE_RESIDENT
			? value_name(ledger->value)
			: "allocated");
	if (meta->swap_bytes > 0 && ledger->value == VALUE_RESIDENT)
		g_string_append_printf(line, " (%s in swap)",
				       size_format((int64_t)meta->swap_bytes).text);

	if (g_strcmp0(meta->reason, "snapshot") != 0) {
		bool is_peak = value_needs_sharing(ledger->value)
				       ? files->choice.is_peak
				       : shown == process_peak(files->choice.process);
		if (files->dumps->len > 1 && is_peak)
			g_string_append(line, " at its peak");
		else if (g_strcmp0(meta->reason, "exit") == 0)
			g_string_append(line, " at exit");
		g_string_append_printf(line, ", %.2f s in", run_age_seconds(files, meta));
	}
	if (files->dumps->len > 1)
		g_string_append_printf(
			line, " (dump %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT ")",
			shown->number, run_dump_at(files, files->dumps->len - 1)->number);
	g_autofree char *overhead = advice_on_overhead(ledger);
	fprintf(out, "%s%s\n", line->str, overhead);
}

static void print_title(FILE *out, const memory_ledger *ledger)
{
	print_headline(out, ledger);
	const char *command_line = ledger->dump->meta.command_line;
	if (command_line && *command_line) {
		g_autofree char *line = g_strconcat("command: ", command_line, NULL);
		print_fitted(out, line);
	}
	paragraph_print_all(out, run_warnings(profile_run(ledger->profile)), "\n");
}

static int compare_peaks(const void *a, const void *b)
{
	uint64_t left = (*(process *const *)a)->highest_footprint_bytes;
	uint64_t right = (*(process *const *)b)->highest_footprint_bytes;
	return (left < right) - (left > right);
}

/* Lists the processes with the highest first, and those that have no dump last. */
static GPtrArray *sorted_processes(const memory_ledger *ledger)
{
	const choice *made = &profile_run(ledger->profile)->choice;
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

static void print_processes(FILE *out, const memory_ledger *ledger)
{
	g_autoptr(GPtrArray) sorted = sorted_processes(ledger);
	if (sorted->len < 2)
		return;
	g_autoptr(text_table) table = table_new("rrll");
	table_set_width(table, 0, 10, 0);
	table_set_width(table, 1, 6, 1);
	table_add_several(table, "PEAK\tDUMPS\tENDING\tPROCESS (choose with --process)");
	for (size_t i = 0; i < sorted->len; i++) {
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
	fputc('\n', out);
	table_print(out, table);
}

static group_table_style style_for(const memory_ledger *ledger, const char *heading)
{
	return (group_table_style){ .heading = heading,
				    .value = ledger->value,
				    .whole_bytes = ledger_amount(ledger, KINDS_ALL),
				    .is_estimated =
					    ledger->dump->meta.coverage == COVERAGE_SAMPLED };
}

static const char *describe_kind(const group *row)
{
	static const char *const meanings[KIND_COUNT] = {
		[KIND_HEAP] = "live blocks, as requested",
		[KIND_HEAP_SLACK] = "the rest of their pages",
		[KIND_HEAP_FREE] = "free pages the allocator keeps",
		[KIND_HEAP_OTHER] = "the rest of the allocator's",
		[KIND_MMAP] = "mapped by the program",
		[KIND_FILE] = "mapped files",
		[KIND_BINARY] = "code, data and bss",
		[KIND_STACK] = "thread stacks",
		[KIND_PROFILER] = "the profiler's own",
		[KIND_UNKNOWN] = "mappings with no known owner",
	};
	return meanings[__builtin_ctz(row->kinds)];
}

/* An unnamed function is called after its module already. */
static const char *describe_module(const group *row)
{
	const char *module = group_row_count(row) == 1 ? group_row(row, 0)->name : NULL;
	bool is_known = module && module[0] != '[';
	return is_known && !(g_str_has_prefix(row->name, module) &&
			     row->name[strlen(module)] == '+')
		       ? module
		       : NULL;
}

/* Returns false if these kinds hold none of the value. */
static bool print_largest(FILE *out, const memory_ledger *ledger, nesting levels, unsigned kinds,
			  size_t top)
{
	g_autoptr(group) root = group_ledger_kinds(ledger, &levels, kinds);
	if (root->amount == 0)
		return false;
	group_drop_empty(root);
	group_keep_top(root, top);

	g_autofree char *heading = g_ascii_strup(dimension_name(levels.by[0]), -1);
	group_table_style style = style_for(ledger, heading);
	style.is_compact = true;
	style.has_total = levels.by[0] == DIMENSION_KIND;
	style.remark = style.has_total ? describe_kind : describe_module;
	fputc('\n', out);
	group_table_print(out, root, &style);
	return true;
}

void summary_print_overview(FILE *out, const memory_ledger *ledger, size_t top)
{
	print_title(out, ledger);
	print_largest(out, ledger, (nesting){ { DIMENSION_KIND }, 1 }, KINDS_ALL, 0);
	print_largest(out, ledger, (nesting){ { DIMENSION_COMPONENT }, 1 }, KINDS_ALL, top);
	if (!print_largest(out, ledger, (nesting){ { DIMENSION_FUNCTION, DIMENSION_MODULE }, 2 },
			   KINDS_BLOCKS | KINDS(KIND_MMAP), top))
		print_largest(out, ledger, (nesting){ { DIMENSION_MAPPING }, 1 }, KINDS_ALL, top);
	print_processes(out, ledger);
	paragraph_print_all(out, advice_caveats(ledger), "\n");
	paragraph_print_all(out, advice_suggestions(ledger), "\n");
}

/* As many of the largest rows as fit on a line, down to a hundredth of the total. */
static void print_brief_line(FILE *out, const memory_ledger *ledger, dimension by)
{
	g_autoptr(group) root = group_ledger(ledger, &(nesting){ { by }, 1 });
	g_autoptr(GString) line = g_string_new(NULL);
	g_string_printf(line, "  by %s:%*s", dimension_name(by),
			9 - (int)strlen(dimension_name(by)), "");
	for (size_t i = 0; i < group_row_count(root); i++) {
		const group *row = group_row(root, i);
		g_autofree char *name = terminal_fit(row->name, BRIEF_NAME_WIDTH);
		g_autofree char *item = g_strdup_printf(
			"%s %s %s%s", i ? "," : "", name, group_error_bytes(row) ? "~" : "",
			amount_format(ledger->value, row->amount, false).text);
		if (row->amount <= root->amount / 100 && i > 0)
			break;
		if (terminal_width(line->str) + terminal_width(item) > SCREEN_WIDTH)
			break;
		g_string_append(line, item);
	}
	fprintf(out, "%s\n", line->str);
}

void summary_print_brief(FILE *out, const memory_ledger *ledger)
{
	print_headline(out, ledger);
	print_brief_line(out, ledger, DIMENSION_KIND);
	print_brief_line(out, ledger, DIMENSION_COMPONENT);
	GPtrArray *paragraphs = run_warnings(profile_run(ledger->profile));
	g_ptr_array_extend_and_steal(paragraphs, advice_caveats(ledger));
	char *pointer = advice_on_largest_heap(ledger);
	if (pointer)
		g_ptr_array_add(paragraphs, pointer);
	paragraph_print_all(out, paragraphs, "");
}

void summary_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	g_autoptr(group) root = group_ledger(ledger, levels);
	group_keep_top(root, top);
	g_autofree char *heading = group_table_heading(levels);
	group_table_style style = style_for(ledger, heading);
	style.has_total = true;

	print_title(out, ledger);
	fputc('\n', out);
	group_table_print(out, root, &style);
	paragraph_print_all(out, advice_caveats(ledger), "\n");
}

static json_t *processes_to_json(const memory_ledger *ledger)
{
	g_autoptr(GPtrArray) sorted = sorted_processes(ledger);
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
		json_array_append_new(list, item);
	}
	return list;
}

void summary_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	g_autoptr(group) root = group_ledger(ledger, levels);
	group_keep_top(root, top);
	json_t *document = json_ledger_head(ledger);
	json_object_set_new(document, "rows", json_rows(root, ledger->value));
	json_object_set_new(document, "processes", processes_to_json(ledger));
	json_print(out, document, 0);
}
