/* Pages that were shared after a fork, and have become private. */
#include "findings/detector.h"

/* Finds two dumps between which only writing can have made pages private, and no process's exit. */
static bool find_forked_span(const scene *at, size_t *first, size_t *last)
{
	const service *all = at->files->choice.service;
	*first = *last = at->dump;
	if (!all) {
		*first = 0;
		*last = at->files->dumps->len - 1;
		return at->files->choice.process->status.is_forked;
	}
	unsigned count = timeline_moment(all->line, *last)->parts->len;
	while (*first > 0 && timeline_moment(all->line, *first - 1)->parts->len == count)
		--*first;
	return count > 1;
}

static group *group_private(const scene *at, size_t index)
{
	g_autoptr(memory_ledger) other =
		index == at->dump
			? NULL
			: profile_ledger(at->ledger->profile, index, VALUE_PRIVATE, NULL, NULL);
	if (!other && index != at->dump)
		return NULL;
	return query_group(other ? other : at->ledger,
			   &(query){ VALUE_PRIVATE, BY_CODE, KINDS_PROGRAM & ~KINDS(KIND_BINARY),
				     .drops_lazy_free = true, .callers = CALLERS_BY_FUNCTION });
}

static int64_t private_bytes_at(const scene *at, size_t index)
{
	return (int64_t)dump_meta_footprint(&run_dump_at(at->files, index)->meta, VALUE_PRIVATE);
}

void detect_copied(scene *at)
{
	size_t first, last;
	if (!at->meta->has_sharing || !find_forked_span(at, &first, &last) ||
	    !scene_is_notable(at, private_bytes_at(at, last) - private_bytes_at(at, first)))
		return;
	g_autoptr(group) change = group_private(at, last), before = group_private(at, first);
	if (!change || !before)
		return;
	group_subtract(change, before);
	const group *most = NULL;
	int64_t most_bytes = 0;
	for (size_t i = 0; i < group_row_count(change); i++) {
		const group *row = group_row(change, i);
		int64_t copied_bytes = row->amount - MAX(row->amounts[VALUE_RESIDENT], 0);
		if (copied_bytes > most_bytes) {
			most = row;
			most_bytes = copied_bytes;
		}
	}
	if (!most || !scene_is_notable(at, most_bytes))
		return;
	finding *found = scene_add(
		at, TOPIC_COPIED, most_bytes,
		"%s from %s was shared after fork, and has become private, as pages do when a process writes to them or the others end.",
		size_format(most_bytes).text, name_largest_code(most));
	finding_blame(found, most);
	finding_show(found, DIMENSION_CALLER, most->name, DIMENSION_CALLER_SOURCE);
	found->evidence.value = VALUE_PRIVATE;
	found->base = first;
	found->dump = last;
	scene_suggest(at, found, "summary --value private --by process,caller-source", last);
}
