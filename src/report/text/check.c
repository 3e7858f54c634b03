#include "report/text/check.h"

#include "analysis/diff.h"
#include "base/size.h"
#include "ledger/profile.h"
#include "report/json.h"
#include "report/text/diff.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"
#include "report/text/tree.h"
#include "report/words.h"

static size_text format_for(const budget_item *item, int64_t size_bytes)
{
	return item->is_increase ? size_format_change(size_bytes) : size_format(size_bytes);
}

static void add_item(text_table *table, const budget_item *item)
{
	table_add(table, budget_item_is_broken(item)   ? "BROKEN"
			 : budget_item_is_judged(item) ? "ok"
						       : "unsure");
	table_add(table, format_for(item, item->used_bytes).text);
	table_add(table, format_for(item, item->allowed_bytes).text);
	if (item->allowed_bytes > 0)
		table_add_printf(table, "%.0f%%",
				 100 * (double)MAX(item->used_bytes, 0) /
					 (double)item->allowed_bytes);
	else
		table_add(table, "");
	size_text base = size_format(item->base_bytes);
	if (item->is_percent)
		table_add_printf(table, "%s: increase of %g%% over %s", item->name, item->percent,
				 base.text);
	else if (item->is_increase)
		table_add_printf(table, "%s: increase over %s", item->name, base.text);
	else if (item->is_span)
		table_add_printf(table, "%s: span%s%s", item->name, item->process ? ", in " : "",
				 item->process ?: "");
	else if (item->process)
		table_add_printf(table, "%s: limit, against %s", item->name, item->process);
	else
		table_add_printf(table, "%s: limit%s", item->name,
				 item->is_highest_rss ? ", against the highest RSS" : "");
}

static void print_functions(FILE *out, const budget_item *item)
{
	g_autofree char *title =
		g_strdup_printf("%s is %s over its %s.", item->name,
				size_format(item->used_bytes - item->allowed_bytes).text,
				item->is_increase ? "allowed increase" : "limit");
	g_autoptr(text_table) table = table_new("rll");
	table_add_several(table, item->is_increase ? "GAINED\tFUNCTION"
				 : item->is_lost   ? "LOST\tFUNCTION"
						   : "HOLDS\tFUNCTION");
	table_add(table, TREE_CALLER_HEADING);
	for (size_t i = 0; i < item->function_count; i++) {
		table_add(table, format_for(item, item->functions[i]->amount).text);
		table_add(table, item->functions[i]->name);
		table_add(table, tree_caller_text(item->functions[i]));
	}
	fputc('\n', out);
	paragraph_print(out, title);
	table_print(out, table);
}

/* No dump need have been taken at a span's peak, but the run has all that the span allocated. */
static void print_span(FILE *out, const budget_item *item)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s is %s over its limit. This shows what it allocates:", item->name,
			size_format(item->used_bytes - item->allowed_bytes).text);
	g_autofree char *where = g_strconcat("context=", item->context, NULL);
	g_autofree char *rows = g_shell_quote(where), *path = g_shell_quote(item->dump_path);
	g_autoptr(GPtrArray) next = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(
		next, g_strdup_printf("dmprof summary --value allocated --by %s%s %s",
				      item->has_inner_spans ? "context,source" : "source --where ",
				      item->has_inner_spans ? "" : rows, path));
	fputc('\n', out);
	paragraph_print_finding(out, &(finding){ .text = text, .next = next }, NULL);
}

static void print_unseen(FILE *out, const budget_item *item)
{
	g_autofree char *text =
		g_strdup_printf("%s may be over its budget: dmprof could not look into %s.",
				item->name, item->unseen);
	fputc('\n', out);
	paragraph_print(out, text);
}

static void explain(FILE *out, const budget_item *item)
{
	if (!budget_item_is_judged(item))
		print_unseen(out, item);
	else if (budget_item_is_broken(item) && item->is_span)
		print_span(out, item);
	else if (budget_item_is_broken(item))
		print_functions(out, item);
}

/* Counts the folder's processes that the budget was not held against. An exec makes no new one. */
static unsigned count_unchecked(const memory_ledger *ledger)
{
	const choice *made = &profile_run(ledger->profile)->choice;
	return made->service ? 0 : process_count_pids(made->folder.processes) - 1;
}

static void print_unchecked(FILE *out, const memory_ledger *ledger)
{
	unsigned count = count_unchecked(ledger);
	if (count == 0)
		return;
	g_autofree char *text = g_strdup_printf(
		"Only %s was checked, one of %u processes. To check them together, give --process all, or put \"process\": \"all\" in the budget.",
		profile_label(ledger->profile), count + 1);
	fputc('\n', out);
	paragraph_print(out, text);
}

void check_print_table(FILE *out, const budget *limits, const memory_ledger *base,
		       const memory_ledger *ledger)
{
	g_autoptr(text_table) table = table_new("lrrrl");
	table_add_several(table, "RESULT\tUSED\tALLOWED\tUSE\tBUDGET");
	for (size_t i = 0; i < limits->items->len; i++)
		add_item(table, budget_item_at(limits, i));

	if (base)
		diff_print_side(out, "base", base);
	diff_print_side(out, base ? " run" : "run", ledger);
	fputc('\n', out);
	table_print(out, table);
	for (size_t i = 0; i < limits->items->len; i++)
		explain(out, budget_item_at(limits, i));
	/* Lost bytes and spans are judged in every process. */
	if (limits->items->len > limits->limits_lost + limits->span_count)
		print_unchecked(out, ledger);
	diff_print_caveats(out, base, ledger);
	g_autoptr(GPtrArray) findings = findings_collect(ledger, NULL, FINDINGS_OF_OTHER_DUMPS);
	findings_add_outside_rss(findings, ledger);
	paragraph_print_findings(out, findings, FINDINGS_ALL, "\n");
}

static json_t *item_to_json(const budget_item *item, value_id value)
{
	const char *amount_key = item->is_lost   ? "lost"
				 : item->is_span ? "peak_heap"
						 : value_name(value);
	json_t *functions = json_array();
	for (size_t i = 0; i < item->function_count; i++) {
		const group *sum = item->functions[i];
		const char *caller = sum->caller ? sum->caller->function : NULL;
		json_array_append_new(
			functions, json_pack("{so sI sI so*}", "name", json_text(sum->name),
					     "resident", (json_int_t)sum->amounts[VALUE_RESIDENT],
					     amount_key, (json_int_t)sum->amount, "caller",
					     caller ? json_text(caller) : NULL));
	}
	/* clang-format off */
	return json_pack("{so ss sb sI sI sI sI sb so* so* so* so* so* so* so}",
		"name", json_text(item->name),
		"budget", item->is_increase ? "increase" : item->is_lost ? "lost" : item->is_span ? "span" : "limit",
		"passed", !budget_item_is_broken(item),
		"used", (json_int_t)item->used_bytes,
		"allowed", (json_int_t)item->allowed_bytes,
		"resident", (json_int_t)item->resident_bytes,
		amount_key, (json_int_t)item->held_bytes,
		"judged", budget_item_is_judged(item),
		"unseen", item->unseen_bytes ? json_integer(item->unseen_bytes) : NULL,
		"process", item->process ? json_text(item->process) : NULL,
		"context", item->context ? json_text(item->context) : NULL,
		"base", item->is_increase ? json_integer(item->base_bytes) : NULL,
		"percent", item->is_percent ? json_real(item->percent) : NULL,
		"highest_rss", item->is_highest_rss ? json_integer(item->used_bytes) : NULL,
		"functions", functions);
	/* clang-format on */
}

/* As in a budget, the total leaves out the profiler. */
static json_t *head_of(const memory_ledger *ledger)
{
	g_autoptr(GPtrArray) findings = findings_collect(ledger, NULL, FINDINGS_CAVEATS);
	findings_add_outside_rss(findings, ledger);
	json_t *head = json_ledger_head(ledger, findings);
	json_object_set_new(head, "total",
			    json_integer(ledger_amount(ledger, ledger->value, KINDS_PROGRAM)));
	json_object_set_new(head, "unchecked_processes", json_integer(count_unchecked(ledger)));
	return head;
}

void check_print_json(FILE *out, const budget *limits, const memory_ledger *base,
		      const memory_ledger *ledger)
{
	json_t *document = head_of(ledger), *rows = json_array();
	for (size_t i = 0; i < limits->items->len; i++)
		json_array_append_new(rows, item_to_json(budget_item_at(limits, i), ledger->value));
	if (base)
		json_object_set_new(document, "base", head_of(base));
	json_object_set_new(document, "passed", json_boolean(budget_count_broken(limits) == 0));
	json_object_set_new(document, "rows", rows);
	json_print(out, document, 0);
}
