#include "report/text/summary.h"

#include "analysis/cgroup.h"
#include "base/size.h"
#include "base/terminal.h"
#include "ledger/profile.h"
#include "query/amount.h"
#include "report/json.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/text/processes.h"
#include "report/text/table.h"
#include "report/words.h"

enum {
	BRIEF_NAME_WIDTH = 40,
	BRIEF_PROCESS_COUNT = 6,
	/* These change how the tables are to be read, and so come before them. */
	LEADING_FINDINGS = FINDINGS_OF_RUN | FINDINGS_OF_KERNEL,
};

static void print_fitted(FILE *out, const char *text)
{
	g_autofree char *safe = terminal_cut(text, SCREEN_WIDTH);
	paragraph_print_line(out, "%s", safe);
}

/* As in: all: 160 MiB proportional in 5 processes at its peak, 1.42 s in (moment 15 of 17) */
static void print_service_headline(FILE *out, const service *all, size_t index, bool is_peak,
				   value_id value, int64_t amount)
{
	const dump_meta *meta = &process_dump_at(all->whole, index)->meta;
	unsigned count = timeline_moment(all->line, index)->parts->len,
		 moment_count = all->line->moments->len;
	fprintf(out, SERVICE_LABEL ": %s %s in %u process%s",
		amount_format(value, amount, false).text, value_name(value), count,
		count == 1 ? "" : "es");
	if (moment_count > 1)
		fprintf(out, "%s, %.2f s in (moment %zu of %u)", is_peak ? " at the peak" : "",
			meta->age_seconds, index + 1, moment_count);
	fputc('\n', out);
	if (value != VALUE_PROPORTIONAL)
		return;
	fprintf(out, "Shared pages count once; the processes' RSS adds up to %s.",
		size_format((int64_t)dump_meta_footprint(meta, VALUE_RESIDENT)).text);
	if (meta->profiler_proportional_bytes > 0)
		fprintf(out, " dmprof adds %s.",
			size_format((int64_t)meta->profiler_proportional_bytes).text);
	fputc('\n', out);
}

/* As in: app.12: 50.2 MiB resident at its peak, 1.42 s in (dump 15 of 17); dmprof adds 1.5 MiB */
static void print_headline(FILE *out, const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	if (files->choice.service) {
		print_service_headline(out, files->choice.service, files->chosen,
				       files->choice.is_peak, ledger->value,
				       ledger_amount(ledger, ledger->value, KINDS_PROGRAM));
		return;
	}
	const process_dump *shown = run_dump_at(files, files->chosen);
	const dump_meta *meta = &ledger->dump->meta;
	g_autoptr(GString) line = g_string_new(NULL);
	g_autofree char *label = terminal_fit(files->choice.process->label, BRIEF_NAME_WIDTH);
	g_string_printf(line, "%s: %s %s", label,
			amount_format(ledger->value,
				      ledger_amount(ledger, ledger->value, KINDS_PROGRAM), false)
				.text,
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
	g_autofree char *overhead = words_of_overhead(ledger);
	paragraph_print_line(out, "%s%s", line->str, overhead);
}

static void print_selection(FILE *out, const memory_ledger *ledger)
{
	tree_print_selection(out, ledger);
	if (!profile_selection(ledger->profile))
		return;
	g_autoptr(group) selected = query_group(
		ledger, &(query){ ledger->value, NESTING(DIMENSION_KIND), .is_selective = true });
	if (group_row_count(selected) == 0)
		paragraph_print_line(out, "Nothing matches that in this dump.");
}

static void print_title(FILE *out, const memory_ledger *ledger)
{
	print_headline(out, ledger);
	const char *command_line = ledger->dump->meta.command_line;
	if (command_line && *command_line) {
		g_autofree char *line = g_strconcat("command: ", command_line, NULL);
		print_fitted(out, line);
	}
	print_selection(out, ledger);
}

static group_table_style style_for(const memory_ledger *ledger, tree_view view)
{
	return (group_table_style){ .view = view,
				    .value = ledger->value,
				    .whole_bytes =
					    ledger_amount(ledger, ledger->value, KINDS_PROGRAM),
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
	g_autoptr(group) root = query_group(
		ledger, &(query){ ledger->value, levels, .kinds = kinds, .is_selective = true });
	if (root->amount == 0)
		return false;
	group_drop_empty(root);
	group_keep_top(root, top);

	bool is_kinds = levels.by[0] == DIMENSION_KIND;
	group_table_style style = style_for(
		ledger, (tree_view){ .heading = dimension_name(levels.by[0]),
				     .has_total = is_kinds,
				     .is_compact = true,
				     .remark = !is_kinds                         ? describe_module
					       : value_is_history(ledger->value) ? NULL
										 : describe_kind });
	fputc('\n', out);
	group_table_print(out, root, &style);
	return true;
}

static const char *label_own_line(void *data G_GNUC_UNUSED, dimension by G_GNUC_UNUSED,
				  const memory_ledger *ledger, const ledger_entry *entry)
{
	uint32_t calling = ledger_entry_calling_bucket(entry);
	return profile_facts(ledger->profile, calling)->has_own_caller
		       ? profile_caller_site(ledger->profile, calling)->text
		       : NULL;
}

/* Prints the lines of the user's own code that hold the most, themselves or through libraries. */
static void print_own_code(FILE *out, const memory_ledger *ledger, size_t top)
{
	g_autoptr(group) root =
		query_group(ledger, &(query){ ledger->value, NESTING(DIMENSION_CALLER_SOURCE),
					      .label = label_own_line, .is_selective = true });
	if (root->amount == 0)
		return;
	group_drop_empty(root);
	group_keep_top(root, top);

	group_table_style style =
		style_for(ledger, (tree_view){ .heading = "YOUR CODE", .is_compact = true });
	fputc('\n', out);
	group_table_print(out, root, &style);
}

static void print_cgroup(FILE *out, const cgroup_account *account)
{
	if (account->current_bytes == 0)
		return;
	cgroup_row rows[CGROUP_ROW_LIMIT];
	size_t count = cgroup_make_rows(account, rows);
	g_autoptr(text_table) table = table_new("rrll");
	table_set_width(table, 0, 10, 0);
	table_set_width(table, 1, 6, 1);
	table_add_several(table, "CHARGED\tSHARE\tCGROUP\t");
	for (size_t i = 0; i < count; i++) {
		table_add(table, size_format((int64_t)rows[i].size_bytes).text);
		table_add_printf(table, "%.1f%%",
				 100 * (double)rows[i].size_bytes / (double)account->current_bytes);
		table_add(table, rows[i].name);
		table_add(table, rows[i].meaning);
	}
	table_add(table, size_format((int64_t)account->current_bytes).text);
	table_add_several(table, "100.0%\ttotal");
	g_autofree char *high =
		account->high_bytes
			? g_strconcat(", memory.high ",
				      size_format((int64_t)account->high_bytes).text, NULL)
			: g_strdup("");
	g_autofree char *limit =
		account->limit_bytes
			? g_strconcat(", and the limit ",
				      size_format((int64_t)account->limit_bytes).text, NULL)
			: g_strdup(account->high_bytes ? "" : ", and the limit is not set");
	table_add_printf(table, "the working set is %s%s%s",
			 size_format((int64_t)account->working_set_bytes).text, high, limit);
	fputc('\n', out);
	table_print(out, table);
}

/* Returns the moment that goes with the dump that --at chose of one process. */
static size_t find_moment(const service *all, const run *files)
{
	if (files->choice.is_peak)
		return all->whole->peak_index;
	size_t last = all->line->moments->len - 1, nearest = 0;
	double seconds = timeline_clock(all->line, &run_dump_at(files, files->chosen)->meta);
	for (size_t i = 1; i <= last; i++)
		if (ABS(timeline_moment(all->line, i)->clock_seconds - seconds) <
		    ABS(timeline_moment(all->line, nearest)->clock_seconds - seconds))
			nearest = i;
	return nearest;
}

/*
 * Where one process is shown because none was named, first prints the service that it is part of.
 * Returns false if there is none, or if the dumps cannot tell its total.
 */
static bool print_service_lead(FILE *out, const run *files, size_t top)
{
	const choice *made = &files->choice;
	if (made->service ||
	    made->processes->len + made->without_dumps->len < made->folder.processes->len ||
	    process_count_pids(made->folder.processes) < 2)
		return false;
	g_autoptr(service) all = service_new("", made->processes);
	if (!all || !all->line->has_sharing)
		return false;
	size_t index = find_moment(all, files);
	print_service_headline(out, all, index, made->is_peak, VALUE_PROPORTIONAL,
			       (int64_t)timeline_moment(all->line, index)->total_bytes);
	fputc('\n', out);
	processes_print_tree(out, made, all, index, top);
	fputs("\n--process all shows where that memory is. The process with the highest RSS follows.\n\n",
	      out);
	return true;
}

/* Prints the tree of a ledger of all processes. Returns false for any other ledger. */
static bool print_own_tree(FILE *out, const run *files, size_t top)
{
	const service *all = files->choice.service;
	if (!all || !all->line->has_sharing)
		return false;
	fputc('\n', out);
	processes_print_tree(out, &files->choice, all, files->chosen, top);
	return true;
}

void summary_print_overview(FILE *out, const memory_ledger *ledger, size_t top)
{
	const run *files = profile_run(ledger->profile);
	bool has_tree = print_service_lead(out, files, top);
	print_title(out, ledger);
	g_autoptr(GPtrArray) findings = findings_collect_quickly(ledger);
	paragraph_print_findings(out, findings, LEADING_FINDINGS, "\n");
	has_tree |= print_own_tree(out, files, top);
	print_cgroup(out, &ledger->dump->meta.cgroup);
	print_own_code(out, ledger, top);
	/* A heap graph has none of Go's objects. */
	if (ledger->dump->meta.graph &&
	    (!ledger->dump->meta.go.profile || ledger->dump->meta.heap_bytes)) {
		print_largest(out, ledger, NESTING(DIMENSION_HOLDER), KINDS(KIND_HEAP), top);
		print_largest(out, ledger, NESTING(DIMENSION_TYPE), KINDS(KIND_HEAP), top);
	}
	print_largest(out, ledger, NESTING(DIMENSION_KIND), KINDS_PROGRAM, 0);
	print_largest(out, ledger, NESTING(DIMENSION_COMPONENT), KINDS_PROGRAM, top);
	bool has_holders_only = ledger->dump->meta.graph &&
				ledger->dump->meta.coverage == COVERAGE_NONE &&
				!ledger->dump->go.mappings->len;
	if (!has_holders_only &&
	    !print_largest(out, ledger, NESTING(DIMENSION_FUNCTION, DIMENSION_MODULE),
			   KINDS_BLOCKS | KINDS(KIND_MMAP), top))
		print_largest(out, ledger, NESTING(DIMENSION_MAPPING), KINDS_PROGRAM, top);
	if (!has_tree)
		processes_print_list(out, &files->choice, top);
	paragraph_print_findings(out, findings, FINDINGS_ALL & ~LEADING_FINDINGS, "\n");
}

/* As many of the largest rows as fit on a line, down to a hundredth of the total. */
static void print_brief_line(FILE *out, const memory_ledger *ledger, dimension by)
{
	g_autoptr(group) root = query_group(
		ledger, &(query){ ledger->value, .by = NESTING(by), .is_selective = true });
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
	paragraph_print_line(out, "%s", line->str);
}

void summary_print_brief(FILE *out, const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	print_service_lead(out, files, BRIEF_PROCESS_COUNT);
	print_headline(out, ledger);
	print_selection(out, ledger);
	print_brief_line(out, ledger, DIMENSION_KIND);
	print_brief_line(out, ledger, DIMENSION_COMPONENT);
	print_own_tree(out, files, BRIEF_PROCESS_COUNT);
	g_autoptr(GPtrArray) findings = findings_collect_quickly(ledger);
	paragraph_print_findings(out, findings, FINDINGS_ALL, "");
}

void summary_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	g_autoptr(group) root =
		query_group(ledger, &(query){ ledger->value, .by = *levels, .is_selective = true });
	group_keep_top(root, top);
	group_table_style style =
		style_for(ledger, (tree_view){ .levels = *levels, .has_total = true });
	g_autoptr(GPtrArray) findings =
		findings_collect(ledger, NULL, FINDINGS_CAVEATS | FINDINGS_OF_KERNEL);

	print_title(out, ledger);
	paragraph_print_findings(out, findings, FINDINGS_OF_RUN, "\n");
	fputc('\n', out);
	group_table_print(out, root, &style);
	paragraph_print_findings(out, findings, FINDINGS_ALL & ~FINDINGS_OF_RUN, "\n");
}

void summary_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	g_autoptr(GPtrArray) findings = findings_collect_quickly(ledger);
	g_autoptr(group) root =
		query_group(ledger, &(query){ ledger->value, *levels, .kinds = KINDS_ALL,
					      .is_selective = true });
	group_keep_top(root, top);
	json_t *document = json_ledger_head(ledger, findings);
	json_object_set_new(document, "rows", group_table_to_json(root, ledger->value));
	json_object_set_new(document, "processes",
			    processes_to_json(&profile_run(ledger->profile)->choice));
	json_print(out, document, 0);
}
