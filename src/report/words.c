#include "report/words.h"

#include "base/size.h"

GPtrArray *words_of_findings(GPtrArray *findings)
{
	GPtrArray *paragraphs = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < findings->len; i++)
		g_ptr_array_add(paragraphs, finding_paragraph(findings->pdata[i], true));
	g_ptr_array_unref(findings);
	return paragraphs;
}

GPtrArray *words_of_run(const run *files)
{
	return words_of_findings(findings_of_heads(files, VALUE_RESIDENT, FINDINGS_OF_RUN));
}

char *words_of_overhead(const memory_ledger *ledger)
{
	int64_t size_bytes = ledger_amount(ledger, ledger->value, KINDS(KIND_PROFILER));
	if (size_bytes == 0 || value_is_count(ledger->value))
		return g_strdup("");
	return g_strdup_printf("; %s adds %s",
			       ledger->dump->meta.format ? "dmprof" : "its profiler",
			       size_format(size_bytes).text);
}
