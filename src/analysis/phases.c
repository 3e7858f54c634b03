#include "analysis/phases.h"

#include "base/error.h"

static void phase_free(phase *row)
{
	g_ptr_array_unref(row->waits);
	g_free(row->name);
	g_free(row);
}

void phases_free(phases *found)
{
	g_ptr_array_unref(found->rows);
	g_array_unref(found->checkpoints);
	g_clear_pointer(&found->events, events_free);
	g_clear_pointer(&found->dump, dump_free);
	g_free(found);
}

static phase *row_of(phases *found, index_map *by_context, uint64_t context, GError **error)
{
	static const dump_span never_ended;
	uint32_t index = index_map_get(by_context, context);
	if (index != INDEX_NONE)
		return found->rows->pdata[index];

	const named_context *named = names_context(found->run->names, context);
	if (!named) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: context %" G_GUINT64_FORMAT " is in no .names file",
			    found->dump->path, context);
		return NULL;
	}
	phase *row = g_new(phase, 1);
	*row = (phase){ names_context_path(found->run->names, context), named->is_task,
			&never_ended, g_ptr_array_new() };
	index_map_set(by_context, context, found->rows->len);
	g_ptr_array_add(found->rows, row);
	return row;
}

static int compare_phases(const void *a, const void *b)
{
	const phase *left = *(phase *const *)a, *right = *(phase *const *)b;
	if (left->span->total_nanoseconds != right->span->total_nanoseconds)
		return left->span->total_nanoseconds > right->span->total_nanoseconds ? -1 : 1;
	return strcmp(left->name, right->name);
}

static int compare_waits(const void *a, const void *b)
{
	const dump_wait *left = *(dump_wait *const *)a, *right = *(dump_wait *const *)b;
	if (left->waiting_nanoseconds != right->waiting_nanoseconds)
		return left->waiting_nanoseconds > right->waiting_nanoseconds ? -1 : 1;
	return strcmp(left->cause, right->cause);
}

static bool gather_rows(phases *found, GError **error)
{
	g_auto(index_map) by_context = { 0 };
	for (size_t i = 0; i < found->dump->spans->len; i++) {
		const dump_span *span = &g_array_index(found->dump->spans, dump_span, i);
		phase *row = row_of(found, &by_context, span->context, error);
		if (!row)
			return false;
		row->span = span;
	}
	for (size_t i = 0; i < found->dump->waits->len; i++) {
		dump_wait *wait = &g_array_index(found->dump->waits, dump_wait, i);
		phase *row = row_of(found, &by_context, wait->context, error);
		if (!row)
			return false;
		g_ptr_array_add(row->waits, wait);
	}
	g_ptr_array_sort(found->rows, compare_phases);
	for (size_t i = 0; i < found->rows->len; i++)
		g_ptr_array_sort(((phase *)found->rows->pdata[i])->waits, compare_waits);
	return true;
}

static void gather_checkpoints(phases *found)
{
	const GArray *all = found->events->checkpoints;
	uint64_t call = 0;
	for (size_t i = 0; i < all->len; i++) {
		const event_checkpoint *event = &g_array_index(all, event_checkpoint, i);
		const event_checkpoint *before = i > 0 ? event - 1 : event;
		call += g_str_equal(event->label, "start");
		phase_checkpoint step = { event, call,
					  (int64_t)(event->heap_bytes - before->heap_bytes),
					  (int64_t)(event->rss_bytes - before->rss_bytes) };
		g_array_append_val(found->checkpoints, step);
	}
}

static bool load(phases *found, GError **error)
{
	found->dump = run_load_dump(found->run, found->run->chosen, error);
	if (!found->dump || !gather_rows(found, error))
		return false;
	found->events = events_load(found->run, error);
	if (!found->events)
		return false;
	gather_checkpoints(found);
	return true;
}

phases *phases_read(const run *files, GError **error)
{
	const dump_meta *last = &run_dump_at(files, files->dumps->len - 1)->meta;
	phases *found = g_new(phases, 1);
	*found = (phases){ .run = files,
			   .rows = g_ptr_array_new_with_free_func((GDestroyNotify)phase_free),
			   .checkpoints = g_array_new(FALSE, FALSE, sizeof(phase_checkpoint)),
			   .dropped_slices = last->dropped_slices,
			   .dropped_checkpoints = last->dropped_checkpoints };
	if (!load(found, error))
		g_clear_pointer(&found, phases_free);
	return found;
}
