/* What filled the cgroup, if the OOM killer took a process or the cgroup came near its limit. */
#include "analysis/cgroup.h"
#include "base/duration.h"
#include "base/intern.h"
#include "findings/detector.h"

enum {
	NEAR_LIMIT_PERCENT = 80,
};

/* Returns the largest row, of all or of those that the kernel cannot reclaim. */
static cgroup_row find_largest(const cgroup_account *account, bool counts_reclaimable,
			       bool *is_anonymous)
{
	cgroup_row rows[CGROUP_ROW_LIMIT];
	size_t largest = CGROUP_ANONYMOUS;
	for (size_t i = 0, count = cgroup_make_rows(account, rows); i < count; i++)
		if (rows[i].size_bytes > rows[largest].size_bytes &&
		    (counts_reclaimable || !rows[i].is_reclaimable))
			largest = i;
	if (is_anonymous)
		*is_anonymous = largest == CGROUP_ANONYMOUS;
	return rows[largest];
}

static void append_row(GString *text, const cgroup_row *row)
{
	g_string_append_printf(text, "%s of %s memory (%s).",
			       size_format((int64_t)row->size_bytes).text, row->name, row->meaning);
}

/* Names the function that held the most in the last dump of the process that is being read. */
static void blame_function(const scene *at, finding *found)
{
	found->base = found->dump = at->files->dumps->len - 1;
	g_autoptr(memory_ledger) last =
		profile_ledger(at->ledger->profile, found->dump, VALUE_RESIDENT, NULL, NULL);
	if (!last)
		return;
	g_autoptr(group) root =
		query_group(last, &(query){ VALUE_RESIDENT, NESTING(DIMENSION_FUNCTION),
					    KINDS_BLOCKS | KINDS(KIND_MMAP),
					    .drops_lazy_free = true, .callers = CALLERS_BY_LINE });
	if (root->amount == 0)
		return;
	const group *most = group_row(root, 0);
	g_string_append_printf(found->text, " In the process, %s held the most: %s.",
			       name_briefly(most->name), size_format(most->amount).text);
	found->function = most->caller ? most->caller->function : NULL;
	found->source = most->caller ? most->caller->source : NULL;
}

static void explain_kill(scene *at, const process *victim)
{
	const process_dump *last = process_dump_at(victim, victim->dumps->len - 1);
	uint64_t size_bytes = process_dump_footprint(last);
	finding *found = scene_add(at, TOPIC_LIMIT, (int64_t)size_bytes,
				   "At its last dump, %s in, %s had %s resident.",
				   duration_format(last->meta.age_seconds).text, victim->label,
				   size_words(size_bytes).text);
	found->process = intern(victim->label);
	if (last->meta.cgroup.current_bytes > 0) {
		/* The kernel reclaims its caches before it kills, so they are never the culprit. */
		bool is_anonymous;
		cgroup_row largest = find_largest(&last->meta.cgroup, false, &is_anonymous);
		g_string_append(found->text,
				" The most that the kernel could not reclaim from the cgroup was ");
		append_row(found->text, &largest);
		if (!is_anonymous)
			finding_advise(found, "%s", largest.advice);
	}
	if (victim == at->files->choice.process)
		blame_function(at, found);
	finding_suggest(found, "summary --by caller-source", last);
}

/* Returns the process that is being read if the OOM killer took it, or else the largest it took. */
static const process *find_victim(const choice *made)
{
	const process *victim = NULL;
	for (size_t i = 0; i < made->processes->len; i++) {
		const process *found = made->processes->pdata[i];
		if (found->status.oom == OOM_NO ||
		    process_dump_at(found, found->dumps->len - 1)->damage)
			continue;
		if (found == made->process)
			return found;
		if (!victim || found->highest_footprint_bytes > victim->highest_footprint_bytes)
			victim = found;
	}
	return victim;
}

static bool is_throttled_first(const cgroup_account *account)
{
	return account->high_bytes > 0 &&
	       (account->limit_bytes == 0 || account->high_bytes < account->limit_bytes);
}

static uint64_t lowest_limit_bytes(const cgroup_account *account)
{
	return is_throttled_first(account) ? account->high_bytes : account->limit_bytes;
}

static bool is_near(uint64_t size_bytes, const cgroup_account *account)
{
	uint64_t limit_bytes = lowest_limit_bytes(account);
	return limit_bytes > 0 && size_bytes >= limit_bytes / 100 * NEAR_LIMIT_PERCENT;
}

/* Page cache and tmpfs files can fill a cgroup long after the process's own peak. */
static size_t find_fullest(const scene *at)
{
	size_t fullest = at->dump;
	if (is_near(at->meta->cgroup.current_bytes, &at->meta->cgroup))
		return fullest;
	for (size_t i = 0; i < at->files->dumps->len; i++)
		if (run_dump_at(at->files, i)->meta.cgroup.current_bytes >
		    run_dump_at(at->files, fullest)->meta.cgroup.current_bytes)
			fullest = i;
	return fullest;
}

static void explain_fullness(scene *at)
{
	size_t index = find_fullest(at);
	const process_dump *fullest = run_dump_at(at->files, index);
	const cgroup_account *account = &fullest->meta.cgroup;
	if (!is_near(account->current_bytes, account))
		return;
	finding *found = scene_add(
		at, TOPIC_LIMIT, (int64_t)account->current_bytes, "The container is near %s",
		is_throttled_first(account) ? "its memory.high, where the kernel throttles it"
					    : "its limit");
	found->base = found->dump = index;
	GString *text = found->text;
	if (index != at->dump)
		g_string_append_printf(text, " with --at %" G_GUINT64_FORMAT, fullest->number);
	g_string_append_printf(text, ": its cgroup is charged %s of %s",
			       size_words(account->current_bytes).text,
			       size_words(lowest_limit_bytes(account)).text);
	if (!is_near(fullest->meta.rss_bytes, account))
		g_string_append_printf(text, ", though RSS is only %s",
				       size_words(fullest->meta.rss_bytes).text);
	cgroup_row largest = find_largest(account, true, NULL);
	g_string_append(text, ". The largest part is ");
	append_row(text, &largest);
	finding_advise(found, "%s", largest.advice);
}

void detect_limit(scene *at)
{
	const process *victim = find_victim(&at->files->choice);
	if (victim)
		explain_kill(at, victim);
	else
		explain_fullness(at);
}
