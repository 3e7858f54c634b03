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

static json_t *kinds_to_json(unsigned kinds)
{
	json_t *names = json_array();
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++)
		if (kinds & KINDS(kind))
			json_array_append_new(names, json_string(kind_name(kind)));
	return names;
}

static json_t *evidence_to_json(const finding *found)
{
	if (!found->location.process)
		return json_null();
	const query *shown = &found->evidence;
	const query_condition *within = shown->where.count ? &shown->where.all[0] : NULL;
	uint64_t shown_number = found->location.dump_number, base = found->location.base_number;
	return json_pack("{so sf so ss ss? so so so ss sb}", "process",
			 json_text(found->location.process), "moment", (double)shown_number, "base",
			 base != shown_number ? json_real((double)base) : json_null(), "value",
			 value_name(shown->value), "withinBy",
			 within ? dimension_name(within->by) : NULL, "within",
			 json_text(within ? within->name : NULL), "kinds",
			 kinds_to_json(shown->kinds), "through", json_text(found->through), "by",
			 dimension_name(shown->by.by[0]), "hasOtherSize", found->has_other_size);
}

static json_t *findings_to_json(const GPtrArray *findings)
{
	json_t *list = json_findings(findings);
	for (size_t i = 0; i < findings->len; i++)
		json_object_set_new(json_array_get(list, i), "evidence",
				    evidence_to_json(findings->pdata[i]));
	return list;
}

/* The recording of these stopped or never began, and they may well be alive. */
static json_t *list_stopped(const GPtrArray *processes)
{
	json_t *labels = json_array();
	for (size_t i = 0; i < processes->len; i++) {
		const process *one = processes->pdata[i];
		if (one->status.ending == ENDING_STOPPED)
			json_array_append_new(labels, json_text(one->label));
	}
	return labels;
}

void page_set_findings(json_t *head, run_profile *profile, size_t dump_index,
		       const GPtrArray *answer)
{
	g_autoptr(GPtrArray) findings = collect(profile, dump_index);
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < findings->len; i++) {
		finding *found = findings->pdata[i];
		finding_locate(found, profile_run(profile));
		if (found->sort & FINDINGS_CAVEATS)
			g_ptr_array_add(warnings, finding_paragraph(found, true));
	}
	json_object_set_new(head, "answer", answer ? findings_to_json(answer) : json_array());
	json_object_set_new(head, "findings", findings_to_json(findings));
	json_object_set_new(head, "stopped",
			    list_stopped(profile_run(profile)->choice.folder.processes));
	json_object_set_new(head, "warnings", json_paragraphs(warnings));
}
