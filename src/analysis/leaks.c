#include "analysis/leaks.h"

#include "base/intern.h"
#include "ledger/holders.h"

enum {
	/* A smaller process, such as a shell, needs no scan. */
	LEAST_PROCESS_BYTES = 8 << 20,
};

static void free_optional_ledger(void *ledger)
{
	if (ledger)
		ledger_free(ledger);
}

void leaks_free(leaks *found)
{
	g_ptr_array_unref(found->holding);
	g_ptr_array_unref(found->lost);
	g_ptr_array_unref(found->ledgers);
	g_ptr_array_unref(found->profiles);
	g_ptr_array_unref(found->gaps);
	g_free(found);
}

static uint64_t held_bytes(const process_dump *scan)
{
	return scan->meta.heap_bytes - MIN(scan->meta.lost_bytes, scan->meta.heap_bytes);
}

const process_dump *leaks_live_scan(const process *one)
{
	const process_dump *last = choice_last_scan(one);
	if (!last || g_strcmp0(last->meta.reason, "exit") != 0)
		return NULL;
	for (size_t i = (size_t)(last - process_dump_at(one, 0)); i-- > 0;) {
		const process_dump *file = process_dump_at(one, i);
		if (!file->meta.is_scanned)
			continue;
		/* Only a graph has an interpreter's variables, and the scan at exit has none. */
		bool is_better = file->meta.graph ? held_bytes(file) > held_bytes(last) / 10 * 9
						  : held_bytes(file) / 2 > held_bytes(last);
		return is_better ? file : NULL;
	}
	return NULL;
}

static bool add_scan(leaks *found, run_profile *profile, const policy *rules, leaks_scope scope,
		     GError **error)
{
	memory_ledger *ledger = profile_chosen_ledger(profile, NULL, error);
	if (!ledger)
		return false;
	g_ptr_array_add(found->ledgers, ledger);

	const run *files = profile_run(profile);
	unsigned index;
	memory_ledger *live = NULL;
	if (scope == LEAKS_WITH_LIVE_HOLDERS &&
	    g_ptr_array_find(files->dumps, leaks_live_scan(files->choice.process), &index) &&
	    !(live = profile_ledger(profile, index, ledger->value, NULL, error)))
		return false;
	g_ptr_array_add(found->holding, live);
	memory_ledger *lost = holders_lost_ledger(profile, ledger->dump);
	g_ptr_array_add(found->lost, lost);
	return !rules || profile_classify(lost, rules, FEED_LEDGER, error);
}

bool leaks_needs_scan(const process *one)
{
	return MAX(one->highest_footprint_bytes, one->status.highest_rss_bytes) >=
		       LEAST_PROCESS_BYTES ||
	       one->status.lacks_last_dump || status_has_failed(&one->status);
}

/* A small image that called exec was only a launcher. */
static void note_gap(leaks *found, const process *one)
{
	const char *refusal = choice_later_refusal(one);
	if (refusal)
		g_ptr_array_add(found->gaps,
				g_strdup_printf("the last scan of %s was not made, because %s",
						one->label, refusal));
	else if (choice_last_scan(one) && choice_last_scan(one)->meta.graph > GRAPH_WHOLE)
		g_ptr_array_add(
			found->gaps,
			g_strdup_printf(
				choice_last_scan(one)->meta.graph == GRAPH_RUNNING
					? "%s was read while it ran, so no block is called lost"
					: "not all the memory of %s could be read, so no block is called lost",
				one->label));
	else if (!choice_last_scan(one) &&
		 (one->status.ending != ENDING_EXEC || leaks_needs_scan(one)))
		g_ptr_array_add(found->gaps, g_strdup_printf("%s has no scan", one->label));
}

leaks *leaks_read(run_profile *profile, const policy *rules, leaks_scope scope, leaks_opener *open,
		  const void *data, GError **error)
{
	g_autoptr(leaks) found = g_new(leaks, 1);
	*found = (leaks){ profile_run(profile),
			  g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free),
			  g_ptr_array_new_with_free_func((GDestroyNotify)ledger_free),
			  g_ptr_array_new_with_free_func(free_optional_ledger),
			  g_ptr_array_new_with_free_func((GDestroyNotify)profile_free),
			  g_ptr_array_new_with_free_func(g_free) };
	const choice *made = &profile_run(profile)->choice;
	const process_dump *chosen = process_dump_at(made->process, made->dump_index);
	if (chosen->meta.is_scanned && !made->is_peak && chosen != choice_last_scan(made->process))
		return add_scan(found, profile, rules, LEAKS_OF_CHOICE, error)
			       ? g_steal_pointer(&found)
			       : NULL;

	for (size_t i = 0; i < made->processes->len; i++) {
		const process *one = made->processes->pdata[i];
		bool is_chosen = made->service || one == made->process;
		if (!is_chosen && scope != LEAKS_OF_EVERY_PROCESS)
			continue;
		if (is_chosen || leaks_needs_scan(one))
			note_gap(found, one);
		const process_dump *last = choice_last_scan(one);
		run_profile *scanned = profile;
		if (last && last != chosen) {
			if (!(scanned = open(data, last->path, error)))
				return NULL;
			g_ptr_array_add(found->profiles, scanned);
		}
		if (last && !add_scan(found, scanned, rules, scope, error))
			return NULL;
	}
	for (size_t i = 0; i < made->without_dumps->len; i++)
		if (made->service || (scope == LEAKS_OF_EVERY_PROCESS &&
				      leaks_needs_scan(made->without_dumps->pdata[i])))
			note_gap(found, made->without_dumps->pdata[i]);
	if (found->ledgers->len > 0)
		return g_steal_pointer(&found);
	choice_fail_unscanned(made->service ? made->processes->pdata[0] : made->process, NULL,
			      error);
	return NULL;
}

static group *group_blocks(const memory_ledger *ledger, const nesting *levels)
{
	return query_group(ledger,
			   &(query){ VALUE_VIRTUAL, *levels, KINDS(KIND_HEAP),
				     .callers = CALLERS_BY_FUNCTION, .is_selective = true });
}

/* Takes each ledger from preferred, unless that or its element is NULL. */
static group *group_all(const GPtrArray *ledgers, const GPtrArray *preferred, const nesting *levels)
{
	group *sum = NULL;
	for (size_t i = 0; i < ledgers->len; i++) {
		g_autoptr(group) part = group_blocks(
			preferred && preferred->pdata[i] ? preferred->pdata[i] : ledgers->pdata[i],
			levels);
		if (sum)
			group_add(sum, part);
		else
			sum = g_steal_pointer(&part);
	}
	return sum;
}

group *leaks_group_lost(const leaks *found, const nesting *levels)
{
	return group_all(found->lost, NULL, levels);
}

group *leaks_group_lost_by(const leaks *found, size_t index, const nesting *levels)
{
	return group_blocks(found->lost->pdata[index], levels);
}

int64_t leaks_unseen_bytes(const leaks *found, unsigned claim)
{
	int64_t sum_bytes = 0;
	for (size_t i = 0; i < found->ledgers->len; i++) {
		g_autoptr(GArray) parts = unseen_by_scan(found->ledgers->pdata[i], claim);
		sum_bytes += unseen_sum(parts);
	}
	return sum_bytes;
}

group *leaks_group_held(const leaks *found)
{
	group *held = group_all(found->ledgers, found->holding, &NESTING(DIMENSION_HOLDER));
	group_remove(held, intern(HOLDER_LOST));
	/* These blocks were freed between the dump and its scan. */
	group_remove(held, dimension_bracketed_kind(KIND_HEAP));
	return held;
}
