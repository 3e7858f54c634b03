#include "report/text/churn.h"

#include "base/duration.h"
#include "base/terminal.h"
#include "ledger/profile.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/tree.h"
#include "report/words.h"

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
static const char *label_calls(void *data G_GNUC_UNUSED, dimension by, const memory_ledger *ledger,
			       const ledger_entry *entry)
{
	return entry->amounts[VALUE_ALLOCATIONS] > 0 ? dimension_label(by, ledger, entry) : NULL;
}

static group *add_up(const memory_ledger *ledger, const nesting *levels, size_t top)
{
	group *root = query_group(ledger, &(query){ VALUE_ALLOCATIONS, *levels,
						    .callers = CALLERS_BY_FUNCTION,
						    .label = label_calls, .is_selective = true });
	group_keep_top(root, top);
	return root;
}

static GPtrArray *caveats_of(const memory_ledger *ledger, churn_facts facts)
{
	GPtrArray *caveats =
		words_of_findings(findings_collect(ledger, NULL, FINDINGS_OF_COVERAGE));
	if (!facts.has_temporary)
		g_ptr_array_add(caveats, g_strdup("This run does not say which allocations were "
						  "temporary. Record it again with this dmprof."));
	return caveats;
}

static char *calls_text(const tree_view *view, const tree_column *column G_GNUC_UNUSED,
			const group *row)
{
	const churn_facts *facts = view->data;
	return g_strconcat(facts->mark, size_format_count(row->amount, false).text, NULL);
}

static char *rate_text(const tree_view *view, const tree_column *column G_GNUC_UNUSED,
		       const group *row)
{
	const churn_facts *facts = view->data;
	if (facts->seconds <= 0)
		return NULL;
	double rate = MIN((double)row->amount / facts->seconds, 0x1p62);
	return rate >= 10 ? g_strdup(size_format_count(llround(rate), false).text)
			  : g_strdup_printf("%.2g", rate);
}

static char *mean_text(const tree_view *view G_GNUC_UNUSED, const tree_column *column,
		       const group *row)
{
	return g_strdup(size_format(row->amounts[column->value] / MAX(row->amount, 1)).text);
}

static char *temporary_text(const tree_view *view, const tree_column *column, const group *row)
{
	double share = (double)row->amounts[column->value] / (double)MAX(row->amount, 1);
	return ((const churn_facts *)view->data)->has_temporary
		       ? g_strdup_printf("%.1f%%", 100 * share)
		       : NULL;
}

static json_t *temporary_json(const tree_view *view, const tree_column *column, const group *row)
{
	return ((const churn_facts *)view->data)->has_temporary
		       ? tree_amount_json(view, column, row)
		       : json_null();
}

static const tree_column columns[] = {
	{ .text = calls_text, .json = tree_amount_json, .value = VALUE_ALLOCATIONS },
	{ "PER SECOND", .text = rate_text },
	{ .text = tree_amount_text, .json = tree_amount_json, .value = VALUE_ALLOCATED },
	{ "MEAN SIZE", mean_text, .value = VALUE_ALLOCATED },
	{ .text = temporary_text, .json = temporary_json, .value = VALUE_TEMPORARY },
};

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
	tree_print_selection(out, ledger);
	paragraph_print_all(out, words_of_run(files), "\n");

	fputc('\n', out);
	tree_print(out, root,
		   &(tree_view){ columns, G_N_ELEMENTS(columns), .levels = *levels,
				 .has_total = true, .data = &facts });
	paragraph_print_all(out, caveats_of(ledger, facts), "\n");
}

void churn_print_json(FILE *out, const memory_ledger *ledger, const nesting *levels, size_t top)
{
	churn_facts facts = facts_of(ledger);
	g_autoptr(group) root = add_up(ledger, levels, top);
	json_t *document = json_ledger_head(ledger, NULL);
	json_object_set_new(document, "recorded_seconds",
			    facts.seconds > 0 ? json_real(facts.seconds) : json_null());
	tree_set_members(document, root,
			 &(tree_view){ columns, G_N_ELEMENTS(columns), .data = &facts });
	json_print(out, document, 0);
}
