/* What filled the cgroup, if the OOM killer took a process or the cgroup came near its limit. */
#include "analysis/cgroup.h"
#include "base/duration.h"
#include "base/intern.h"
#include "findings/detector.h"

enum {
	NEAR_LIMIT_PERCENT = 80,
};

/* Returns the index of the largest row, leaving out page cache unless counts_cache. */
static size_t find_largest(const cgroup_row *rows, bool counts_cache)
{
	size_t largest = CGROUP_ANONYMOUS;
	for (size_t i = 0; i < CGROUP_ROW_COUNT; i++)
		if (rows[i].size_bytes > rows[largest].size_bytes &&
		    (counts_cache || i != CGROUP_PAGE_CACHE))
			largest = i;
	return largest;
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
		/* The kernel reclaims page cache before it kills, so that is never the culprit. */
		cgroup_row rows[CGROUP_ROW_COUNT];
		cgroup_make_rows(&last->meta.cgroup, rows);
		size_t largest = find_largest(rows, false);
		g_string_append(found->text,
				" The most that the kernel could not reclaim from the cgroup was ");
		append_row(found->text, &rows[largest]);
		if (largest != CGROUP_ANONYMOUS)
			finding_advise(found, "%s", rows[largest].advice);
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

static bool is_near(uint64_t size_bytes, const cgroup_account *account)
{
	return account->limit_bytes > 0 &&
	       size_bytes >= account->limit_bytes / 100 * NEAR_LIMIT_PERCENT;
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
	finding *found = scene_add(at, TOPIC_LIMIT, (int64_t)account->current_bytes,
				   "The container is near its limit");
	found->base = found->dump = index;
	GString *text = found->text;
	if (index != at->dump)
		g_string_append_printf(text, " with --at %" G_GUINT64_FORMAT, fullest->number);
	g_string_append_printf(text, ": its cgroup is charged %s of %s",
			       size_words(account->current_bytes).text,
			       size_words(account->limit_bytes).text);
	if (!is_near(fullest->meta.rss_bytes, account))
		g_string_append_printf(text, ", though RSS is only %s",
				       size_words(fullest->meta.rss_bytes).text);
	cgroup_row rows[CGROUP_ROW_COUNT];
	cgroup_make_rows(account, rows);
	const cgroup_row *largest = &rows[find_largest(rows, true)];
	g_string_append(text, ". The largest part is ");
	append_row(text, largest);
	finding_advise(found, "%s", largest->advice);
}

void detect_limit(scene *at)
{
	const process *victim = find_victim(&at->files->choice);
	if (victim)
		explain_kill(at, victim);
	else
		explain_fullness(at);
}
