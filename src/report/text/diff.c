#include "report/text/diff.h"

#include "analysis/diff.h"
#include "base/duration.h"
#include "base/size.h"
#include "base/terminal.h"
#include "ledger/profile.h"
#include "query/amount.h"
#include "report/json.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/words.h"

void diff_print_side(FILE *out, const char *role, const memory_ledger *ledger)
{
	const dump *shown = ledger->dump;
	g_autofree char *path = terminal_text(shown->path);
	g_autofree char *overhead = words_of_overhead(ledger);
	paragraph_print_line(
		out, "%s: %s, %s%s at %s%s", role, path,
		amount_format(ledger->value, ledger_amount(ledger, ledger->value, KINDS_PROGRAM),
			      false)
			.text,
		amount_unit(ledger->value).text,
		duration_format(run_age_seconds(profile_run(ledger->profile), &shown->meta)).text,
		overhead);
}

void diff_print_caveats(FILE *out, const memory_ledger *before, const memory_ledger *after)
{
	g_autoptr(GPtrArray) caveats =
		words_of_findings(findings_collect(after, NULL, FINDINGS_CAVEATS));
	if (before)
		g_ptr_array_extend_and_steal(caveats, words_of_findings(findings_collect(
							      before, NULL, FINDINGS_CAVEATS)));
	if (before && before->dump->meta.coverage != after->dump->meta.coverage)
		g_ptr_array_add(caveats, g_strdup("The two were recorded in different ways, which "
						  "alone moves bytes between rows."));
	for (unsigned i = 0, first; i < caveats->len; i++) {
		g_ptr_array_find_with_equal_func(caveats, caveats->pdata[i], g_str_equal, &first);
		if (first < i)
			continue;
		fputc('\n', out);
		paragraph_print(out, caveats->pdata[i]);
	}
}

void diff_print_table(FILE *out, const memory_ledger *before, const memory_ledger *after,
		      const group *change, const nesting *levels)
{

	group_table_style style = {
		.view = { .levels = *levels, .is_change = true, .has_total = true },
		.value = after->value,
		.is_estimated = before->dump->meta.coverage == COVERAGE_SAMPLED ||
				after->dump->meta.coverage == COVERAGE_SAMPLED
	};
	diff_print_side(out, "old", before);
	diff_print_side(out, "new", after);
	tree_print_selection(out, after);
	fputc('\n', out);
	group_table_print(out, change, &style);
	diff_print_caveats(out, before, after);
}

static void subtract_member(json_t *object, const json_t *other, const char *key)
{
	json_t *value = json_object_get(object, key), *taken = json_object_get(other, key);
	if (json_is_integer(value) && json_is_integer(taken))
		json_integer_set(value, json_integer_value(value) - json_integer_value(taken));
	else
		json_object_set_new(object, key, json_null());
}

void diff_print_json(FILE *out, const memory_ledger *before, const memory_ledger *after,
		     const group *change)
{
	json_t *document = json_ledger_head(after, NULL), *old = json_ledger_head(before, NULL);
	subtract_member(document, old, "total");
	json_t *kernel = json_object_get(document, "kernel");
	for (void *member = json_object_iter(kernel); member;
	     member = json_object_iter_next(kernel, member))
		subtract_member(kernel, json_object_get(old, "kernel"),
				json_object_iter_key(member));
	/* The account of each side is under old and new. */
	json_object_del(document, "cgroup");
	json_object_set_new(document, "old", old);
	json_object_set_new(document, "new", json_ledger_head(after, NULL));
	json_object_set_new(document, "rows", group_table_to_json(change, after->value));
	json_print(out, document, 0);
}
