#include "analysis/leaks.h"

#include "base/intern.h"
#include "ledger/holders.h"

void leaks_free(leaks *found)
{
	g_ptr_array_unref(found->lost);
	g_ptr_array_unref(found->ledgers);
	g_ptr_array_unref(found->profiles);
	g_ptr_array_unref(found->gaps);
	g_free(found);
}

static bool add_scan(leaks *found, run_profile *profile, const policy *rules, GError **error)
{
	memory_ledger *ledger = profile_chosen_ledger(profile, NULL, error);
	if (!ledger)
		return false;

	g_ptr_array_add(found->ledgers, ledger);
	memory_ledger *lost = holders_lost_ledger(profile, ledger->dump);
	g_ptr_array_add(found->lost, lost);
	return !rules || profile_classify(lost, rules, FEED_LEDGER, error);
}

/* An image that called exec is never scanned, and has left no memory behind. */
static void note_gap(leaks *found, const process *one)
{
	const char *refusal = choice_later_refusal(one);
	if (refusal)
		g_ptr_array_add(found->gaps,
				g_strdup_printf("the last scan of %s was not made, because %s",
						one->label, refusal));
	else if (!choice_last_scan(one) && one->status.ending != ENDING_EXEC)
		g_ptr_array_add(found->gaps, g_strdup_printf("%s has no scan", one->label));
}

leaks *leaks_read(run_profile *profile, const policy *rules, leaks_opener *open, const void *data,
		  GError **error)
{
	g_autoptr(leaks) found = g_new(leaks, 1);
	*found = (leaks){ profile_run(profile),
			  g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free),
			  g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free),
			  g_ptr_array_new_with_free_func((GDestroyNotify)profile_free),
			  g_ptr_array_new_with_free_func(g_free) };
	const choice *made = &profile_run(profile)->choice;
	const process_dump *chosen = process_dump_at(made->process, made->dump_index);
	if (chosen->meta.is_scanned && !made->is_peak && chosen != choice_last_scan(made->process))
		return add_scan(found, profile, rules, error) ? g_steal_pointer(&found) : NULL;

	for (size_t i = 0; i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		if (!made->service && one != made->process)
			continue;
		note_gap(found, one);
		const process_dump *last = choice_last_scan(one);
		run_profile *scanned = profile;
		if (last && last != chosen) {
			if (!(scanned = open(data, last->path, error)))
				return NULL;
			g_ptr_array_add(found->profiles, scanned);
		}
		if (last && !add_scan(found, scanned, rules, error))
			return NULL;
	}
	for (size_t i = 0; made->service && i < made->without_dumps->len; i++)
		note_gap(found, made->without_dumps->pdata[i]);
	if (found->ledgers->len > 0)
		return g_steal_pointer(&found);
	choice_fail_unscanned(made->service ? made->processes->pdata[0] : made->process, NULL,
			      error);
	return NULL;
}

static group *group_all(const GPtrArray *ledgers, const nesting *levels)
{
	query asked = { VALUE_VIRTUAL, *levels, KINDS(KIND_HEAP), .callers = CALLERS_BY_FUNCTION };
	group *sum = NULL;
	for (size_t i = 0; i < ledgers->len; i++) {
		g_autoptr(group) part = query_group(ledgers->pdata[i], &asked);
		if (sum)
			group_add(sum, part);
		else
			sum = g_steal_pointer(&part);
	}
	return sum;
}

group *leaks_group_lost(const leaks *found, const nesting *levels)
{
	return group_all(found->lost, levels);
}

group *leaks_group_held(const leaks *found)
{
	group *held = group_all(found->ledgers, &(nesting){ { DIMENSION_HOLDER }, 1 });
	group_remove(held, intern(HOLDER_LOST));
	/* These blocks were freed between the dump and its scan. */
	group_remove(held, dimension_bracketed_kind(KIND_HEAP));
	return held;
}
