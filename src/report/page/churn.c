#include "report/page/churn.h"

#include "base/size.h"
#include "query/group.h"
#include "report/json.h"

enum {
	LISTED_CALLERS = 5
};

static const char *label_line(void *data G_GNUC_UNUSED, dimension by, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	const code_site *site = profile_caller_site(ledger->profile, entry->bucket);
	return site ? site->text : dimension_label(by, ledger, entry);
}

static json_t *describe(const group *row, int64_t all, const memory_ledger *ledger)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "%s: %s%s allocations (%.0f%%), of %s on average", row->name,
			ledger->dump->meta.coverage == COVERAGE_SAMPLED ? "about " : "",
			size_format_count(row->amount, false).text,
			100 * (double)row->amount / (double)all,
			size_format(row->amounts[VALUE_ALLOCATED] / row->amount).text);
	if (profile_has_temporary(ledger->profile))
		g_string_append_printf(text, "; %.0f%% are temporary",
				       100 * (double)row->amounts[VALUE_TEMPORARY] /
					       (double)row->amount);
	return json_text(g_string_append_c(text, '.')->str);
}

static void add_callers(json_t *list, run_profile *profile)
{
	size_t last = profile_run(profile)->dumps->len - 1;
	g_autoptr(memory_ledger) ledger =
		profile_ledger(profile, last, VALUE_ALLOCATIONS, NULL, NULL);
	if (!ledger)
		return;
	g_autoptr(group) root =
		query_group(ledger, &(query){ VALUE_ALLOCATIONS, NESTING(DIMENSION_CALLER),
					      .label = label_line });
	for (size_t i = 0; i < MIN(group_row_count(root), LISTED_CALLERS); i++)
		if (group_row(root, i)->amount > 0)
			json_array_append_new(list,
					      describe(group_row(root, i), root->amount, ledger));
}

json_t *page_churn(run_profile *profile)
{
	g_autoptr(GError) cause = NULL;
	json_t *list = json_array();

	if (profile_run(profile)->choice.service)
		return list;
	if (profile_load_history(profile, &cause))
		add_callers(list, profile);
	else
		g_warning("%s; the most frequent allocations are left out", cause->message);
	profile_drop_history(profile);
	return list;
}
