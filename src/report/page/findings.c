#include "report/page/findings.h"

#include "report/json.h"

static GPtrArray *collect(run_profile *profile, size_t dump_index)
{
	const run *files = profile_run(profile);
	g_autoptr(time_series) sums = findings_series_new(files, profile_value(profile));
	g_autoptr(memory_ledger) ledger = NULL;
	g_autoptr(GArray) indexes = growth_read(profile, 0, NULL, &sums, 1, &ledger, NULL, NULL);
	g_autoptr(growth) trends = indexes ? findings_judge(sums, files, indexes) : NULL;
	if (!ledger || ledger->dump_index != dump_index) {
		g_clear_pointer(&ledger, ledger_free);
		ledger = profile_ledger(profile, dump_index, profile_value(profile), NULL, NULL);
	}
	/* The page tells of each dump's coverage when that dump is shown. */
	return ledger ? findings_collect(ledger, trends, FINDINGS_ALL & ~FINDINGS_OF_COVERAGE)
		      : g_ptr_array_new();
}

static json_t *evidence_to_json(const finding *found)
{
	const query *shown = &found->evidence;
	const query_condition *within = shown->where.count ? &shown->where.all[0] : NULL;
	return json_pack(
		"{sI so ss ss? so ss}", "moment", (json_int_t)found->dump, "base",
		found->base != found->dump ? json_integer((json_int_t)found->base) : json_null(),
		"value", value_name(shown->value), "withinBy",
		within ? dimension_name(within->by) : NULL, "within",
		json_text(within ? within->name : NULL), "by", dimension_name(shown->by.by[0]));
}

void page_set_findings(json_t *head, run_profile *profile, size_t dump_index)
{
	g_autoptr(GPtrArray) findings = collect(profile, dump_index);
	json_t *list = json_findings(findings);
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < findings->len; i++) {
		const finding *found = findings->pdata[i];
		json_object_set_new(json_array_get(list, i), "evidence", evidence_to_json(found));
		if (found->sort & FINDINGS_CAVEATS)
			g_ptr_array_add(warnings, finding_paragraph(found, true));
	}
	json_object_set_new(head, "findings", list);
	json_object_set_new(head, "warnings", json_paragraphs(warnings));
}
