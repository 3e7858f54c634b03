#include "report/cgroup.h"

#include "base/duration.h"
#include "base/terminal.h"
#include "ledger/group.h"
#include "ledger/profile.h"

enum {
	NEAR_LIMIT_PERCENT = 80,
	FUNCTION_WIDTH = 60,
};

void cgroup_make_rows(const cgroup_account *account, cgroup_row rows[CGROUP_ROW_COUNT])
{
	const cgroup_row all[CGROUP_ROW_COUNT] = {
		{ "anonymous", "the processes' heaps and stacks",
		  "Only the processes can free that; dmprof snapshot --cgroup shows all of them.",
		  account->anonymous_bytes },
		{ "page-cache", "files that were read or written",
		  "The kernel takes that back when it needs room, so it seldom causes an OOM kill, but its active part counts in the working set. posix_fadvise(POSIX_FADV_DONTNEED) drops it.",
		  account->page_cache_bytes },
		{ "shared", "shared memory and tmpfs files",
		  "Without swap the kernel cannot take that back, and a tmpfs file outlives its process. Look in /dev/shm, /tmp and /run, and at ipcs -m.",
		  account->shared_bytes },
		{ "kernel", "page tables, inodes and the like",
		  "Look for a leak of address space, threads or open files.",
		  account->kernel_bytes },
		{ "other", "socket buffers and the rest",
		  "Look for sockets with full queues, as ss -m shows them.", UINT64_MAX },
	};
	uint64_t left_bytes = account->current_bytes;
	for (size_t i = 0; i < CGROUP_ROW_COUNT; i++) {
		rows[i] = all[i];
		rows[i].size_bytes = MIN(all[i].size_bytes, left_bytes);
		left_bytes -= rows[i].size_bytes;
	}
}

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
	g_string_append_printf(text, "%s of %s memory (%s)",
			       size_format((int64_t)row->size_bytes).text, row->name, row->meaning);
}

/* Names the function that held the most in the last dump of the process that is being read. */
static void append_function(GString *text, run_profile *profile)
{
	g_autoptr(memory_ledger) last =
		profile_ledger(profile, profile_run(profile)->dumps->len - 1, NULL, NULL);
	if (!last)
		return;
	last->value = VALUE_RESIDENT;
	g_autoptr(group) root = group_ledger_kinds(last, &(nesting){ { DIMENSION_FUNCTION }, 1 },
						   KINDS_BLOCKS | KINDS(KIND_MMAP));
	if (root->amount == 0)
		return;
	g_autofree char *function = terminal_fit(group_row(root, 0)->name, FUNCTION_WIDTH);
	g_string_append_printf(text, " In the process, %s held the most: %s.", function,
			       size_format(group_row(root, 0)->amount).text);
}

static char *explain_kill(const memory_ledger *ledger, const process *victim)
{
	const dump_meta *meta = &process_dump_at(victim, victim->dumps->len - 1)->meta;
	GString *text = g_string_new(NULL);
	g_string_printf(text, "At its last dump, %s in, %s had %s resident.",
			duration_format(meta->age_seconds).text, victim->label,
			size_format((int64_t)dump_meta_footprint(meta, VALUE_RESIDENT)).text);
	if (meta->cgroup.current_bytes > 0) {
		/* The kernel reclaims page cache before it kills, so that is never the culprit. */
		cgroup_row rows[CGROUP_ROW_COUNT];
		cgroup_make_rows(&meta->cgroup, rows);
		size_t largest = find_largest(rows, false);
		g_string_append(text,
				" The most that the kernel could not reclaim from the cgroup was ");
		append_row(text, &rows[largest]);
		g_string_append_c(text, '.');
		if (largest != CGROUP_ANONYMOUS)
			g_string_append_printf(text, " %s", rows[largest].advice);
	}
	if (victim == profile_run(ledger->profile)->choice.process)
		append_function(text, ledger->profile);
	else
		g_string_append_printf(text, " To see who held it, give --process %s --at last.",
				       victim->label);
	return g_string_free(text, FALSE);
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
static const process_dump *find_fullest(const run *files)
{
	const process_dump *fullest = run_dump_at(files, files->chosen);
	if (is_near(fullest->meta.cgroup.current_bytes, &fullest->meta.cgroup))
		return fullest;
	for (size_t i = 0; i < files->dumps->len; i++)
		if (run_dump_at(files, i)->meta.cgroup.current_bytes >
		    fullest->meta.cgroup.current_bytes)
			fullest = run_dump_at(files, i);
	return fullest;
}

static char *explain_fullness(const run *files)
{
	const process_dump *fullest = find_fullest(files);
	const cgroup_account *account = &fullest->meta.cgroup;
	if (!is_near(account->current_bytes, account))
		return NULL;
	GString *text = g_string_new("The container is near its limit");
	if (fullest != run_dump_at(files, files->chosen))
		g_string_append_printf(text, " with --at %" G_GUINT64_FORMAT, fullest->number);
	g_string_append_printf(text, ": its cgroup is charged %s of %s",
			       size_format((int64_t)account->current_bytes).text,
			       size_format((int64_t)account->limit_bytes).text);
	if (!is_near(fullest->meta.rss_bytes, account))
		g_string_append_printf(text, ", though RSS is only %s",
				       size_format((int64_t)fullest->meta.rss_bytes).text);
	cgroup_row rows[CGROUP_ROW_COUNT];
	cgroup_make_rows(account, rows);
	const cgroup_row *largest = &rows[find_largest(rows, true)];
	g_string_append(text, ". The largest part is ");
	append_row(text, largest);
	g_string_append_printf(text, ". %s", largest->advice);
	return g_string_free(text, FALSE);
}

GPtrArray *cgroup_advice(const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	const process *victim = find_victim(&files->choice);
	GPtrArray *paragraphs = g_ptr_array_new_with_free_func(g_free);
	char *text = victim ? explain_kill(ledger, victim) : explain_fullness(files);
	if (text)
		g_ptr_array_add(paragraphs, text);
	return paragraphs;
}
