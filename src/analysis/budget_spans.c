/* Measures the budgets of spans, from the statistics in each process's last dump. */
#include "analysis/budget.h"

#include "analysis/unseen.h"
#include "base/intern.h"
#include "ledger/profile.h"

/* The runtime counts spans under this name once it has no room for more names. */
#define OTHER_SPANS "[others]"

static void note_gap(budget *limits, const char *phrase)
{
	for (size_t i = 0; i < limits->items->len; i++) {
		budget_item *item = budget_item_at(limits, i);
		if (item->is_span) {
			item->has_gap = true;
			item->unseen = intern(phrase);
		}
	}
}

static bool has_inner_spans(const name_table *names, uint64_t context)
{
	for (uint64_t id = context + 1; names_context(names, id); id++)
		if (names_context(names, id)->parent == context)
			return true;
	return false;
}

static void measure(budget_item *item, const run *files, const dump_span *span)
{
	const named_context *named = names_context(files->names, span->context);
	g_autofree char *path = names_context_path(files->names, span->context);
	int64_t peak_bytes = (int64_t)MIN(span->peak_heap_bytes, DUMP_SUM_LIMIT);
	if (!named)
		return;
	if (g_str_equal(named->label, item->name) || g_str_equal(path, item->name)) {
		if (item->context && peak_bytes <= item->used_bytes)
			return;
		item->used_bytes = item->held_bytes = peak_bytes;
		item->context = intern(path);
		item->dump_path = intern(run_dump_at(files, files->chosen)->path);
		item->has_inner_spans = has_inner_spans(files->names, span->context);
		item->process = intern(files->choice.process->label);
	} else if (g_str_equal(path, OTHER_SPANS) && peak_bytes > item->allowed_bytes) {
		item->has_gap = true;
		item->unseen = intern("the spans that came after its limit on names");
	}
}

static bool measure_process(budget *limits, const process *one, GError **error)
{
	g_autoptr(run) files = run_open_process(one, error);
	g_autoptr(dump) last = files ? run_load_dump(files, files->chosen, error) : NULL;
	if (!last)
		return false;
	if (one->status.lacks_last_dump) {
		g_autofree char *phrase =
			g_strdup_printf("the spans of %s after its last dump", one->label);
		note_gap(limits, phrase);
	}
	if (last->meta.unrecorded_seconds > 0 && last->spans->len > 0)
		note_gap(limits, "what spans allocated while recording was paused");
	for (size_t i = 0; i < limits->items->len; i++) {
		budget_item *item = budget_item_at(limits, i);
		for (size_t k = 0; item->is_span && k < last->spans->len; k++) {
			const dump_span *span = &g_array_index(last->spans, dump_span, k);
			if (!span->has_peak_heap)
				return json_file_fail(
					limits->file, item->line, error,
					"%s is from a release that did not measure the peaks of spans; record it again",
					last->path);
			measure(item, files, span);
		}
	}
	return true;
}

/* What is older than an attach is in no span, but what was missed during a pause may be. */
static GArray *find_unseen(const memory_ledger *ledger)
{
	const dump_meta *first =
		&process_dump_at(profile_run(ledger->profile)->choice.process, 0)->meta;
	bool is_attached = g_strcmp0(first->reason, "attach") == 0;
	return unseen_find(ledger, ledger->value,
			   CLAIM_OWNERS & ~(is_attached ? UNSEEN(UNSEEN_UNRECORDED) : 0));
}

bool budget_apply_spans(budget *limits, const memory_ledger *ledger, GError **error)
{
	const GPtrArray *processes = profile_run(ledger->profile)->choice.processes;
	for (size_t i = 0; i < processes->len; i++)
		if (!measure_process(limits, processes->pdata[i], error))
			return false;
	g_autoptr(GArray) parts = find_unseen(ledger);
	g_autofree char *unseen = parts->len ? unseen_describe(parts) : NULL;
	for (size_t i = 0; i < limits->items->len; i++) {
		budget_item *item = budget_item_at(limits, i);
		if (!item->is_span)
			continue;
		if (!item->context)
			return json_file_fail(
				limits->file, item->line, error,
				"no span or task \"%s\" ended in this run; dmprof phases lists those that did",
				item->name);
		if (processes->len == 1)
			item->process = NULL;
		if (unseen && !item->has_gap) {
			item->unseen_bytes = unseen_sum(parts);
			item->unseen = intern(unseen);
		}
	}
	return true;
}
