#include "analysis/budget.h"

#include "analysis/diff.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/size.h"
#include "classic/reserved.h"
#include "ledger/component.h"
#include "ledger/profile.h"

enum {
	/* A peak dump with less than this share of the highest RSS has missed the peak. */
	PEAK_PERCENT = 90,
};

static const nesting by_function = { { DIMENSION_FUNCTION }, .count = 1 };
static const nesting by_component = { { DIMENSION_COMPONENT, DIMENSION_FUNCTION }, .count = 2 };

bool budget_check_base(const budget *limits, bool has_base, GError **error)
{
	for (size_t i = 0; i < limits->items->len; i++)
		if (budget_item_at(limits, i)->is_increase)
			return has_base ||
			       json_file_fail(
				       limits->file, budget_item_at(limits, i)->line, error,
				       "an increase needs a run to compare with; give --base");
	if (has_base)
		g_warning("the budget has no \"increase\", so --base changes nothing");
	return true;
}

static bool fail_incomplete(const char *what, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
		    "%s, so the run is incomplete; give --allow-incomplete to check what there is",
		    what);
	return false;
}

bool budget_check_complete(const run *files, GError **error)
{
	const process_list *folder = &files->choice.folder;
	const dump_meta *meta = &run_dump_at(files, files->chosen)->meta;
	if (meta->lacks_live_data)
		return fail_incomplete(meta->trouble, error);
	if (folder->unreadable->len > 0)
		return fail_incomplete(folder->unreadable->pdata[0], error);
	for (size_t i = 0; i < folder->processes->len; i++) {
		const process *found = folder->processes->pdata[i];
		if (found->status_damage)
			return fail_incomplete(found->status_damage->message, error);
		/* Runs from before there were status files pass as they always did. */
		if (!found->status.has_file || !status_has_failed(&found->status) ||
		    (found != files->choice.process && !files->choice.service &&
		     found->dumps->len > 0))
			continue;
		g_autofree char *ending = status_describe(&found->status);
		g_autofree char *what =
			g_strdup_printf("%s %s%s", found->prefix, ending,
					found->dumps->len || status_is_unrecorded(&found->status)
						? ""
						: " and has no dump");
		return fail_incomplete(what, error);
	}
	return true;
}

/* Whether memory could come under this name in some run, without the help of a rule's $N. */
static bool is_foreseen(const memory_ledger *ledger, const policy *rules, const char *name)
{
	/* If a kind has memory and no row, the rules take all of it. */
	for (memory_kind kind = 0; kind < KIND_COUNT; kind++)
		if (name == dimension_bracketed_kind(kind))
			return ledger_sum(ledger, KINDS(kind)).virtual_bytes == 0;
	if (policy_is_classic(rules))
		return component_has_rule(rules, name) && !policy_name_is_reserved(name) &&
		       !reserved_names_regions(name);
	return policy_spells_name(rules, name) && !policy_name_is_fixed_column(name) &&
	       !strchr(name, '$');
}

static bool fail_unknown(const budget *limits, const budget_item *item, const group *components,
			 const policy *rules, GError **error)
{
	g_autoptr(GString) names = g_string_new(BUDGET_TOTAL);
	for (size_t i = 0; i < group_row_count(components); i++)
		g_string_append_printf(names, ", %s", group_row(components, i)->name);
	return json_file_fail(limits->file, item->line, error,
			      "the policy %s has no component \"%s\"; this run has %s",
			      policy_label(rules), item->name, names->str);
}

static void find_functions(budget_item *item, const group *sum)
{
	for (size_t i = 0; sum && i < group_row_count(sum); i++)
		if (item->function_count < BUDGET_FUNCTION_LIMIT && group_row(sum, i)->amount > 0)
			item->functions[item->function_count++] = group_row(sum, i);
}

/* NULL if the item's name has no row. */
static const group *sum_for(const budget_sums *sums, const budget_item *item)
{
	return g_str_equal(item->name, BUDGET_TOTAL) ? sums->total
						     : group_find(sums->components, item->name);
}

/* Returns the highest RSS of a chosen process that was killed, or 0 if none was. */
static int64_t highest_killed_bytes(const choice *made)
{
	uint64_t highest_bytes = 0;
	for (size_t i = 0; i < made->folder.processes->len; i++) {
		const process *found = made->folder.processes->pdata[i];
		if ((made->service || found == made->process) && found->status.lacks_last_dump)
			highest_bytes = MAX(highest_bytes, found->status.highest_rss_bytes);
	}
	return (int64_t)highest_bytes;
}

static void measure(const budget *limits, budget_item *item, int64_t killed_bytes)
{
	const group *held = sum_for(&limits->held, item);
	const group *used = item->is_increase ? sum_for(&limits->gained, item) : held;
	item->resident_bytes = held ? held->amounts[VALUE_RESIDENT] : 0;
	item->held_bytes = held ? held->amount : 0;
	item->used_bytes = used ? used->amount : 0;
	item->base_bytes = item->held_bytes - item->used_bytes;
	if (item->is_percent)
		item->allowed_bytes = (int64_t)MIN((double)item->base_bytes * item->percent / 100,
						   (double)DUMP_SUM_LIMIT);
	/* A process that was killed may have grown past its last dump. */
	item->is_highest_rss = killed_bytes > 0 && !item->is_increase &&
			       g_str_equal(item->name, BUDGET_TOTAL) &&
			       killed_bytes > item->used_bytes;
	if (item->is_highest_rss)
		item->used_bytes = killed_bytes;
	if (budget_item_is_broken(item))
		find_functions(item, used);
}

static void set_unseen(budget_item *item, const GArray *parts, int64_t size_bytes)
{
	if (size_bytes <= item->unseen_bytes)
		return;
	g_autofree char *phrase = unseen_describe(parts);
	item->unseen_bytes = size_bytes;
	item->unseen = intern(phrase);
}

/* Returns the parts that could be a component's, other than those that it is charged with. */
static GArray *find_unowned(const memory_ledger *ledger, const char *component)
{
	GArray *parts = unseen_find(ledger, ledger->value, CLAIM_OWNERS);
	for (unsigned i = parts->len; i-- > 0;)
		if (unseen_at(parts, i)->component == component)
			g_array_remove_index(parts, i);
	return parts;
}

/* A total counts every page, but only of the moments at which there was a dump. */
static void measure_missed_peak(budget_item *item, const choice *made)
{
	int64_t highest_bytes =
		(int64_t)MIN(made->process->status.highest_rss_bytes, DUMP_SUM_LIMIT);
	if (item->is_increase || made->service || !made->is_peak ||
	    item->used_bytes >= highest_bytes / 100 * PEAK_PERCENT)
		return;
	item->unseen_bytes = highest_bytes - item->used_bytes;
	g_autofree char *phrase = g_strdup_printf("%s of the highest RSS, which no dump caught",
						  size_format(item->unseen_bytes).text);
	item->unseen = intern(phrase);
}

/* A kind, or a component that is told by its mappings, is whole whatever was recorded. */
static bool needs_stacks(const policy *rules, const char *component)
{
	if (component[0] == '[' || (policy_is_classic(rules) && policy_name_is_reserved(component)))
		return false;
	for (rule_key key = 0; key < KEY_COUNT; key++)
		if (key != KEY_KIND && key != KEY_MAPPEDPATHNAME && key != KEY_MAPPEDPERMISSION &&
		    key != KEY_PROCESS && policy_has_key(rules, key))
			return true;
	return false;
}

static void measure_unseen(budget_item *item, const memory_ledger *base,
			   const memory_ledger *ledger, const policy *rules)
{
	if (g_str_equal(item->name, BUDGET_TOTAL)) {
		measure_missed_peak(item, &profile_run(ledger->profile)->choice);
		return;
	}
	bool is_by_stacks = needs_stacks(rules, item->name);
	g_autoptr(GArray) parts =
		unseen_by_bound(ledger, item->name, item->held_bytes, is_by_stacks);
	if (item->is_increase && base) {
		g_autoptr(GArray) of_base =
			unseen_by_bound(base, NULL, item->base_bytes, is_by_stacks);
		g_array_append_vals(parts, of_base->data, of_base->len);
	}
	int64_t size_bytes = unseen_sum(parts);
	if (is_by_stacks) {
		g_autoptr(GArray) unowned = find_unowned(ledger, item->name);
		g_autoptr(GArray) before =
			item->is_increase && base ? find_unowned(base, item->name) : NULL;
		int64_t unowned_bytes = unseen_sum(unowned) - (before ? unseen_sum(before) : 0);
		if (!before || unowned_bytes >= UNSEEN_LEAST_BYTES) {
			g_array_prepend_vals(parts, unowned->data, unowned->len);
			size_bytes += unowned_bytes;
		}
	}
	set_unseen(item, parts, size_bytes);
}

bool budget_apply(budget *limits, const memory_ledger *base, const memory_ledger *ledger,
		  const policy *rules, GError **error)
{
	const memory_ledger *unscanned = base && !base->dump->meta.is_scanned ? base : ledger;
	if (policy_needs_scan(rules) && !unscanned->dump->meta.is_scanned) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: the policy %s looks at holders, types or paths, which only a dump with a scan has",
			unscanned->dump->path, policy_label(rules));
		return false;
	}
	query asked = { ledger->value, by_function, .callers = CALLERS_BY_FUNCTION };
	limits->held.total = query_group(ledger, &asked);
	asked.by = by_component;
	asked.kinds = KINDS_ALL;
	limits->held.components = query_group(ledger, &asked);
	if (base) {
		limits->gained.total = diff_ledgers(base, ledger, &by_function, KINDS_PROGRAM);
		limits->gained.components = diff_ledgers(base, ledger, &by_component, KINDS_ALL);
	}
	for (size_t i = 0; i < limits->items->len; i++) {
		budget_item *item = budget_item_at(limits, i);
		if (item->is_lost || item->is_span)
			continue;
		bool occurs =
			sum_for(&limits->held, item) || (base && sum_for(&limits->gained, item));
		if (!occurs && !is_foreseen(ledger, rules, item->name))
			return fail_unknown(limits, item, limits->held.components, rules, error);
		if (!occurs)
			g_warning("%s: no memory is in \"%s\"", ledger->dump->path, item->name);
		measure(limits, item, highest_killed_bytes(&profile_run(ledger->profile)->choice));
		measure_unseen(item, base, ledger, rules);
	}
	return true;
}

static uint64_t lost_bytes_of(const leaks *found, size_t index)
{
	return ((const memory_ledger *)found->ledgers->pdata[index])->dump->meta.lost_bytes;
}

bool budget_apply_lost(budget *limits, const leaks *found, bool allows_incomplete, GError **error)
{
	budget_item *item = budget_item_at(limits, limits->items->len - 1);
	const choice *made = &found->asked->choice;
	size_t worst = 0;
	for (size_t i = 0; i < found->ledgers->len; i++) {
		if (lost_bytes_of(found, i) > lost_bytes_of(found, worst))
			worst = i;
		g_autoptr(GArray) parts =
			unseen_by_scan(found->ledgers->pdata[i], CLAIM_NO_LOST_BLOCKS);
		if (parts->len > 0)
			set_unseen(item, parts,
				   unseen_sum(parts) + (made->service ? item->unseen_bytes : 0));
	}
	limits->lost = made->service ? leaks_group_lost(found, &by_function)
				     : leaks_group_lost_by(found, worst, &by_function);
	item->used_bytes = item->held_bytes = limits->lost->amount;
	const char *label =
		profile_label(((const memory_ledger *)found->ledgers->pdata[worst])->profile);
	if (!made->service && item->used_bytes > 0 && !g_str_equal(label, made->process->label))
		item->process = label;
	if (budget_item_is_broken(item))
		find_functions(item, limits->lost);
	return found->gaps->len == 0 || allows_incomplete ||
	       fail_incomplete(found->gaps->pdata[0], error);
}

bool budget_check_judged(const budget *limits, GError **error)
{
	for (size_t i = 0; i < limits->items->len && !budget_count_broken(limits); i++) {
		const budget_item *item = budget_item_at(limits, i);
		if (!budget_item_is_judged(item))
			return json_file_fail(
				limits->file, item->line, error,
				"\"%s\" cannot be judged, because dmprof could not look into %s; give --allow-incomplete to check the rest",
				item->name, item->unseen);
	}
	return true;
}

size_t budget_count_broken(const budget *limits)
{
	size_t count = 0;
	for (size_t i = 0; i < limits->items->len; i++)
		count += budget_item_is_broken(budget_item_at(limits, i));
	return count;
}
