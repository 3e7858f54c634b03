/* Pages that were shared after a fork, and have become private. */
#include "base/intern.h"
#include "findings/detector.h"

/*
 * Returns the number of the last dump from before a process began to free its heap for the exit.
 * That writes to every block, and needs no cure.
 */
static uint64_t last_working_number(const process *one)
{
	if (one->status.ending != ENDING_EXIT || one->dumps->len == 0)
		return UINT64_MAX;
	g_autofree const process_dump **dumps = g_new(const process_dump *, one->dumps->len);
	for (size_t i = 0; i < one->dumps->len; i++)
		dumps[i] = process_dump_at(one, i);
	return dumps[growth_times_skip_shutdown(dumps, 0, one->dumps->len) - 1]->number;
}

static bool has_shutdown(const timeline *line, size_t index)
{
	const moment *when = timeline_moment(line, index);
	for (size_t i = 0; i < when->parts->len; i++) {
		const moment_part *part = moment_part_at(when, i);
		if (part->file->number > last_working_number(line->members->pdata[part->member]))
			return true;
	}
	return false;
}

/* Finds two dumps between which only writing can have made pages private, and no process's exit. */
static bool find_forked_span(const scene *at, size_t *first, size_t *last)
{
	const service *all = at->files->choice.service;
	*first = *last = at->dump;
	if (!all) {
		*first = 0;
		*last = at->files->dumps->len - 1;
		uint64_t last_number = last_working_number(at->files->choice.process);
		while (*last > 0 && run_dump_at(at->files, *last)->number > last_number)
			--*last;
		return at->files->choice.process->status.is_forked;
	}
	while (*last > 0 && has_shutdown(all->line, *last))
		*first = --*last;
	unsigned count = timeline_moment(all->line, *last)->parts->len;
	while (*first > 0 && timeline_moment(all->line, *first - 1)->parts->len == count)
		--*first;
	return count > 1;
}

static group *group_private(const memory_ledger *ledger)
{
	return query_group(ledger,
			   &(query){ VALUE_PRIVATE, BY_CODE, KINDS_PROGRAM & ~KINDS(KIND_BINARY),
				     .drops_lazy_free = true, .callers = CALLERS_BY_FUNCTION });
}

/* Returns NULL if the dump cannot be read. */
static group *group_private_at(run_profile *profile, size_t index)
{
	g_autoptr(memory_ledger) ledger = profile_ledger(profile, index, VALUE_PRIVATE, NULL, NULL);
	return ledger ? group_private(ledger) : NULL;
}

/* Likewise for a dump of any process. */
static group *group_private_in(const scene *at, const process_dump *file)
{
	g_autoptr(run_profile) profile = profile_open_beside(at->ledger->profile, file->path, NULL);
	return profile ? group_private_at(profile, profile_run(profile)->chosen) : NULL;
}

/*
 * Returns the row of after with the most private bytes that are not new, and sets their size.
 * before is of the same process earlier, or of its parent before the fork, which shared all of its
 * pages.
 */
static const group *find_most_copied(const group *after, const group *before, bool is_parents,
				     int64_t *most_bytes)
{
	const group *most = NULL;
	*most_bytes = 0;
	for (size_t i = 0; after && before && i < group_row_count(after); i++) {
		const group *row = group_row(after, i), *old = group_find(before, row->name);
		if (!old)
			continue;
		int64_t copied_bytes =
			row->amount - (is_parents ? 0 : old->amount) -
			MAX(row->amounts[VALUE_RESIDENT] - old->amounts[VALUE_RESIDENT], 0);
		if (copied_bytes > *most_bytes) {
			most = row;
			*most_bytes = copied_bytes;
		}
	}
	return most;
}

static void blame_copied(finding *found, const group *row)
{
	finding_blame(found, row);
	finding_show(found, DIMENSION_CALLER, row->name, DIMENSION_CALLER_SOURCE);
	found->evidence.value = VALUE_PRIVATE;
	found->has_other_size = true;
	finding_advise(
		found, "%s",
		found->source && strstr(found->source, ".py:")
			? "Python writes to each object that it uses or collects. Keep such data in a few large objects, such as bytes or arrays, and call gc.freeze() before the fork."
			: "Keep what the workers write apart from what they only read.");
}

static int64_t private_bytes_at(const scene *at, size_t index)
{
	return (int64_t)dump_meta_footprint(&run_dump_at(at->files, index)->meta, VALUE_PRIVATE);
}

/* Looks between two dumps of the process or service that is being read. */
static bool detect_in_series(scene *at)
{
	size_t first, last;
	if (!find_forked_span(at, &first, &last) ||
	    !scene_is_notable(at, private_bytes_at(at, last) - private_bytes_at(at, first)))
		return false;
	g_autoptr(group) after = group_private_at(at->ledger->profile, last);
	g_autoptr(group) before = group_private_at(at->ledger->profile, first);
	int64_t most_bytes;
	const group *most = find_most_copied(after, before, false, &most_bytes);
	if (!most || !scene_is_notable(at, most_bytes))
		return false;
	finding *found = scene_add(
		at, TOPIC_COPIED, most_bytes,
		"%s from %s was shared after fork, and has become private, as pages do when a process writes to them or the others end.",
		size_format(most_bytes).text, name_largest_code(most));
	blame_copied(found, most);
	found->base = first;
	found->dump = last;
	scene_suggest(at, found, "summary --value private --by process,caller-source", last);
	return true;
}

/* Two dumps between which a worker may have copied pages, and how many at most. */
typedef struct {
	const process *worker;
	const process_dump *before, *after;
	bool is_parents; /* before is its parent's. */
	int64_t size_bytes;
} copying;

static copying compare_dumps(const process *worker, const process_dump *before,
			     const process_dump *after, bool is_parents)
{
	copying found = { worker, before, after, is_parents, 0 };
	if (!before || !before->meta.has_sharing || !after->meta.has_sharing)
		return found;
	int64_t new_bytes =
		(int64_t)process_dump_footprint(after) - (int64_t)process_dump_footprint(before);
	found.size_bytes =
		(int64_t)dump_meta_footprint(&after->meta, VALUE_PRIVATE) - MAX(new_bytes, 0) -
		(is_parents ? 0 : (int64_t)dump_meta_footprint(&before->meta, VALUE_PRIVATE));
	return found;
}

/* Returns the last dump from before a time, and from before the process shut down; or NULL. */
static const process_dump *last_dump_by(const process *one, double clock_seconds)
{
	uint64_t last_number = last_working_number(one);
	for (size_t i = one->dumps->len; i-- > 0;)
		if (!process_dump_at(one, i)->damage &&
		    process_dump_at(one, i)->number <= last_number &&
		    process_dump_at(one, i)->meta.clock_seconds <= clock_seconds)
			return process_dump_at(one, i);
	return NULL;
}

/* Only the time in which the parent lived counts, since its exit makes pages private too. */
static copying measure_worker(const process *worker, const GPtrArray *all)
{
	for (size_t i = 0; i < all->len; i++) {
		const process *parent = all->pdata[i];
		if (parent->pid != process_parent_pid(worker))
			continue;
		const process_dump *end = last_dump_by(parent, G_MAXDOUBLE);
		const process_dump *after =
			end ? last_dump_by(worker, end->meta.clock_seconds) : NULL;
		if (!after)
			continue;
		copying own = compare_dumps(worker, process_dump_at(worker, 0), after, false);
		copying inherited = compare_dumps(
			worker,
			worker->status.is_forked
				? last_dump_by(parent, worker->status.start_clock_seconds)
				: NULL,
			after, true);
		return own.size_bytes >= inherited.size_bytes ? own : inherited;
	}
	return (copying){ 0 };
}

/* Looks at every worker, whichever process is being read. */
static void detect_in_workers(scene *at)
{
	const GPtrArray *all = at->files->choice.processes;
	copying worst = { 0 };
	for (size_t i = 0; i < all->len; i++) {
		copying one = measure_worker(all->pdata[i], all);
		if (one.size_bytes > worst.size_bytes)
			worst = one;
	}
	int64_t least_bytes =
		worst.after ? notable_bytes((int64_t)process_dump_footprint(worst.after)) : 0;
	if (!worst.after || worst.size_bytes < least_bytes)
		return;
	g_autoptr(group) after = group_private_in(at, worst.after);
	g_autoptr(group) before = group_private_in(at, worst.before);
	int64_t most_bytes;
	const group *most = find_most_copied(after, before, worst.is_parents, &most_bytes);
	if (!most || most_bytes < least_bytes)
		return;
	finding *found = scene_add(
		at, TOPIC_COPIED, most_bytes,
		"%s from %s was shared after fork, and has become private in %s, as pages do when a worker or its parent writes to them.",
		size_format(most_bytes).text, name_largest_code(most), worst.worker->label);
	found->process = intern(worst.worker->label);
	blame_copied(found, most);
	finding_locate_in(found, worst.worker, worst.is_parents ? worst.after : worst.before,
			  worst.after);
	finding_suggest(found, "summary --value private --by caller-source", worst.after);
}

void detect_copied(scene *at)
{
	if (at->meta->has_sharing && !detect_in_series(at))
		detect_in_workers(at);
}
