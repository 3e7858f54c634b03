#include "report/text/churn.h"

#include "base/duration.h"
#include "base/terminal.h"
#include "ledger/profile.h"
#include "report/advice.h"
#include "report/json.h"
#include "report/run_warnings.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

#include <math.h>

enum {
	LABEL_WIDTH = 40
};

typedef struct {
	const char *mark; /* Comes before each estimate. */
	double seconds;   /* The time in which the calls were made, or 0 if it is not known. */
	bool has_temporary;
} churn_facts;

static churn_facts facts_of(const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	const dump_meta *meta = &ledger->dump->meta;
	bool has_time = meta->format && !run_inherits_history(files);
	return (churn_facts){
		.mark = meta->coverage == COVERAGE_SAMPLED ? "~" : "",
		.seconds = has_time ? MAX(meta->age_seconds - meta->unrecorded_seconds, 0) : 0,
		.has_temporary = profile_has_temporary(ledger->profile),
	};
}

/* Live memory would make rows of what never passed malloc, such as binaries. */
static const char *label_calls(void *data, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry)
{
	return entry->ever.blocks > 0 ? group_usual_label(data, by, ledger, entry) : NULL;
}

static group *add_up(const memory_ledger *ledger, const nesting *levels, size_t top)
{
	group *root = group_ledger_labelled(ledger, levels, KINDS_ALL, label_calls, NULL);
	group_keep_top(root, top);
	return root;
}

static GPtrArray *caveats_of(const memory_ledger *ledger, churn_facts facts)
{
	GPtrArray *caveats = advice_on_coverage(ledger);
	if (!facts.has_temporary)
		g_ptr_array_add(caveats, g_strdup("This run does not say which allocations were "
						  "temporary. Record it again with this dmprof."));
	return caveats;
}

static void add_line(text_table *table, const group *row, churn_facts facts, int level)
{
	double calls = (double)row->amount;
	table_add_printf(table, "%s%s", facts.mark, size_format_count(row->amount, false).text);
	double rate = facts.seconds > 0 ? MIN(calls / facts.seconds, 0x1p62) : 0;
	if (rate >= 10)
		table_add(table, size_format_count(llround(rate), false).text);
	else if (facts.seconds > 0)
		table_add_printf(table, "%.2g", rate);
	else
		table_add(table, "");
	table_add(table, size_format(row->allocated_bytes).text);
	table_add(table, size_format(row->allocated_bytes / MAX(row->amount, 1)).text);
	if (facts.has_temporary)
		table_add_printf(table, "%.1f%%", 100 * (double)row->temporary / MAX(calls, 1));
	else
		table_add(table, "");
	table_add_printf(table, "%*s%s", 2 * level, "", row->name ? row->name : "total");
	table_add(table, group_table_caller(group_main_caller(row), row->name));
}

static void add_rows(text_table *table, const group *parent, churn_facts facts, int level)
{
	for (size_t i = 0; i < group_row_count(parent); i++) {
		add_line(table, group_row(parent, i), facts, level);
		add_rows(table, group_row(parent, i), facts, level + 1);
	}
}

void churn_print_table(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	const run *files = profile_run(ledger->profile);
	churn_facts facts = facts_of(ledger);
	g_autoptr(group) root = add_up(ledger, levels, top);
	g_autofree char *label = terminal_fit(files->choice.process->label, LABEL_WIDTH);
	fprintf(out, "%s: %s%s allocations", label, facts.mark,
		size_format_count(root->amount, false).text);
	if (facts.seconds > 0)
		fprintf(out, " in %s", duration_format(facts.seconds).text);
	fputs(facts.has_temporary ? "; a temporary one is freed before its thread's next\n" : "\n",
	      out);
	paragraph_print_all(out, run_warnings(files), "\n");

	g_autoptr(text_table) table = table_new("rrrrrll");
	g_autofree char *heading = group_table_heading(levels);
	table_add_several(table, "ALLOCATIONS\tPER SECOND\tALLOCATED\tMEAN SIZE\tTEMPORARY");
	table_add(table, heading);
	table_add(table, GROUP_TABLE_CALLER);
	add_rows(table, root, facts, 0);
	add_line(table, root, facts, 0);
	fputc('\n', out);
	table_print(out, table);
	paragraph_print_all(out, caveats_of(ledger, facts), "\n");
}

static void set_sums(json_t *object, const group *sum, churn_facts facts)
{
	json_object_set_new(object, value_name(VALUE_ALLOCATIONS), json_integer(sum->amount));
	json_object_set_new(object, value_name(VALUE_ALLOCATED),
			    json_integer(sum->allocated_bytes));
	json_object_set_new(object, value_name(VALUE_TEMPORARY),
			    facts.has_temporary ? json_integer(sum->temporary) : json_null());
	if (group_main_caller(sum))
		json_object_set_new(object, "caller", json_text(group_main_caller(sum)));
	if (!sum->rows)
		return;
	json_t *rows = json_array();
	for (size_t i = 0; i < group_row_count(sum); i++) {
		json_t *row = json_pack("{so}", "name", json_text(group_row(sum, i)->name));
		set_sums(row, group_row(sum, i), facts);
		json_array_append_new(rows, row);
	}
	json_object_set_new(object, "rows", rows);
}

void churn_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	churn_facts facts = facts_of(ledger);
	g_autoptr(group) root = add_up(ledger, levels, top);
	json_t *document = json_ledger_head(ledger);
	json_object_set_new(document, "recorded_seconds",
			    facts.seconds > 0 ? json_real(facts.seconds) : json_null());
	set_sums(document, root, facts);
	json_print(out, document, 0);
}
