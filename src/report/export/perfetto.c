/* Every dump as a heap profile of the whole ledger, with counters, slices and checkpoints. */
#include "ledger/dimension.h"
#include "query/change_log.h"
#include "report/export/data.h"
#include "report/export/perfetto_trace.h"

typedef struct {
	uint64_t track;
	int64_t bytes;
} counter;

typedef struct {
	export_request *request;
	perfetto_trace *trace;
	stack_tree *tree;
	change_log *changes;
	GArray *times;            /* Of uint64_t, by dump. */
	GHashTable *by_component; /* Of counter. */
	GPtrArray *counters;      /* The same, in the order of their tracks. */
	uint64_t rss_track, swap_track;
} reader;

static counter *counter_of(reader *from, const char *component)
{
	counter *found = g_hash_table_lookup(from->by_component, component);
	if (!found) {
		found = g_new(counter, 1);
		*found = (counter){ .track = perfetto_trace_counter(from->trace, component) };
		g_hash_table_insert(from->by_component, (char *)component, found);
		g_ptr_array_add(from->counters, found);
	}
	return found;
}

static void read_ledger(reader *from, const memory_ledger *ledger, uint64_t time)
{
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (!export_wants(from->request, ledger, entry))
			continue;
		uint64_t bytes = ledger_entry_amount(entry, from->request->value);
		change_log_add(
			from->changes, stack_tree_place(from->tree, TREE_ROOT, entry),
			(row_sum){ .bytes = (int64_t)bytes, .blocks = (int64_t)entry->blocks });
		counter_of(from, dimension_label(DIMENSION_COMPONENT, ledger, entry))->bytes +=
			(int64_t)bytes;
	}
	change_log_end_dump(from->changes);

	for (size_t i = 0; i < from->counters->len; i++) {
		counter *sum = from->counters->pdata[i];
		perfetto_trace_count(from->trace, sum->track, time, sum->bytes);
		sum->bytes = 0;
	}
	const dump_meta *meta = &ledger->dump->meta;
	perfetto_trace_count(from->trace, from->rss_track, time,
			     (int64_t)(meta->format ? meta->rss_bytes : meta->total_bytes));
	if (meta->swap_bytes > 0 && !from->swap_track)
		from->swap_track = perfetto_trace_counter(from->trace, "Swap");
	if (from->swap_track)
		perfetto_trace_count(from->trace, from->swap_track, time,
				     (int64_t)meta->swap_bytes);
}

static bool read_dumps(reader *from, GError **error)
{
	const export_request *request = from->request;
	const run *files = profile_run(request->profile);
	uint64_t time = 0;
	for (size_t i = 0; i < files->dumps->len; i++) {
		if (i + 1 < files->dumps->len)
			run_expect_dump(files, i + 1);
		g_autoptr(memory_ledger) ledger =
			profile_ledger(request->profile, i, request->value, request->rules, error);
		if (!ledger)
			return false;
		/* Dumps of one time would show as one, and Chromium's times can be just mtimes. */
		time = MAX(time + 1,
			   export_nanoseconds(run_age_seconds(files, &ledger->dump->meta)));
		g_array_append_val(from->times, time);
		read_ledger(from, ledger, time);
		request->progress("reading dumps", i + 1, files->dumps->len);
	}
	return export_check_component(request, error);
}

/* Folds the nodes that never held least bytes, and returns the changes of those that are left. */
static change_log *fold(stack_tree *tree, const change_log *changes, uint64_t least)
{
	uint64_t *held = g_new0(uint64_t, tree->nodes->len);
	change_reader replay = change_log_read(changes);
	for (size_t index = 0; index < changes->dump_count; index++) {
		for (row_change change; change_reader_next(&replay, &change);) {
			uint64_t *highest = stack_tree_own(tree, change.row);
			held[change.row] += change.bytes;
			*highest = MAX(*highest, held[change.row]);
		}
	}
	g_free(held);
	g_autofree uint32_t *moved = export_fold(tree, least);
	return change_log_merge_rows(changes, moved);
}

/* Perfetto drops a frame that has no mapping. */
static uint64_t intern_mapping(perfetto_trace *trace, GHashTable *ids, const char *module)
{
	unsigned id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, module));
	if (id)
		return id;
	id = g_hash_table_size(ids) + 1;
	g_hash_table_insert(ids, (char *)module, GUINT_TO_POINTER(id));

	g_autofree char *text = export_text(module ? module : "[none]");
	Perfetto__String path = PERFETTO__STRING__INIT, build_id = PERFETTO__STRING__INIT;
	Perfetto__Mapping mapping = PERFETTO__MAPPING__INIT;
	path.iid = build_id.iid = mapping.iid = mapping.build_id = mapping.path_string_ids = id;
	path.str = text;
	build_id.str = "";
	Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
	data.n_mappings = data.n_mapping_paths = data.n_build_ids = 1;
	data.mappings = &(Perfetto__Mapping *){ &mapping };
	data.mapping_paths = &(Perfetto__String *){ &path };
	data.build_ids = &(Perfetto__String *){ &build_id };
	perfetto_trace_add(trace, (Perfetto__Packet){ .interned_data = &data });
	return id;
}

static void intern_frames(perfetto_trace *trace, const stack_tree *tree)
{
	g_autoptr(GHashTable) mapping_ids = g_hash_table_new(NULL, NULL);
	for (uint32_t i = 0; i < tree->frames->len; i++) {
		g_autofree char *text = export_text(stack_tree_frame_at(tree, i)->name);
		Perfetto__String name = PERFETTO__STRING__INIT;
		Perfetto__Frame frame = PERFETTO__FRAME__INIT;
		/* Frames merged by name have no address, but Perfetto tells them apart by one. */
		name.iid = frame.iid = frame.function_name_id = frame.rel_pc = i + 1;
		name.str = text;
		frame.mapping_id =
			intern_mapping(trace, mapping_ids, stack_tree_frame_at(tree, i)->module);
		Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
		data.n_function_names = data.n_frames = 1;
		data.function_names = &(Perfetto__String *){ &name };
		data.frames = &(Perfetto__Frame *){ &frame };
		perfetto_trace_add(trace, (Perfetto__Packet){ .interned_data = &data });
	}
}

static void intern_stack(perfetto_trace *trace, const stack_tree *tree, uint32_t node)
{
	Perfetto__Callstack stack = PERFETTO__CALLSTACK__INIT;
	stack.iid = node;
	for (uint32_t at = node; at != TREE_ROOT; at = stack_tree_node(tree, at)->parent)
		stack.n_frame_ids++;
	g_autofree uint64_t *frame_ids = stack.frame_ids = g_new(uint64_t, stack.n_frame_ids);
	for (size_t i = stack.n_frame_ids; i-- > 0; node = stack_tree_node(tree, node)->parent)
		frame_ids[i] = stack_tree_node(tree, node)->frame + 1;

	Perfetto__InternedData data = PERFETTO__INTERNED_DATA__INIT;
	data.n_callstacks = 1;
	data.callstacks = &(Perfetto__Callstack *){ &stack };
	perfetto_trace_add(trace, (Perfetto__Packet){ .interned_data = &data });
}

/* Perfetto's numbers only grow: what is live is what was gained less what was lost. */
static void apply(Perfetto__HeapSample *sample, row_change change)
{
	sample->self_allocated += MAX(change.bytes, 0);
	sample->self_freed += MAX(-change.bytes, 0);
	sample->alloc_count += MAX(change.blocks, 0);
	sample->free_count += MAX(-change.blocks, 0);
}

static void add_profiles(const reader *from)
{
	intern_frames(from->trace, from->tree);
	g_autoptr(GHashTable) samples = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	change_reader replay = change_log_read(from->changes);
	for (size_t index = 0; index < from->changes->dump_count; index++) {
		g_autoptr(GPtrArray) changed = g_ptr_array_new();
		for (row_change change; change_reader_next(&replay, &change);) {
			Perfetto__HeapSample *sample =
				g_hash_table_lookup(samples, GUINT_TO_POINTER(change.row));
			if (!sample) {
				sample = g_new(Perfetto__HeapSample, 1);
				perfetto__heap_sample__init(sample);
				sample->callstack_id = change.row;
				g_hash_table_insert(samples, GUINT_TO_POINTER(change.row), sample);
				intern_stack(from->trace, from->tree, change.row);
			}
			apply(sample, change);
			g_ptr_array_add(changed, sample);
		}

		Perfetto__HeapDump heap = PERFETTO__HEAP_DUMP__INIT;
		heap.pid = from->trace->pid;
		heap.timestamp = g_array_index(from->times, uint64_t, index);
		heap.heap_name = (char *)value_name(from->request->value);
		heap.n_samples = changed->len;
		heap.samples = (Perfetto__HeapSample **)changed->pdata;
		Perfetto__ProfilePacket packet = PERFETTO__PROFILE_PACKET__INIT;
		packet.process_dumps = &heap;
		packet.index = index;
		perfetto_trace_add(from->trace, (Perfetto__Packet){ .timestamp = heap.timestamp,
								    .profile_packet = &packet });
	}
}

bool export_perfetto(FILE *out, export_request *request, GError **error)
{
	const run *files = profile_run(request->profile);
	g_autoptr(events) log = events_load(files, error);
	if (!log)
		return false;
	g_autoptr(perfetto_trace) trace = perfetto_trace_new(files);
	g_autoptr(stack_tree) tree = stack_tree_new(request->profile, TREE_BY_FUNCTION, 1);
	g_autoptr(change_log) changes = change_log_new();
	g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(GHashTable) by_component = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) counters = g_ptr_array_new_with_free_func(g_free);
	reader from = { request,  trace,
			tree,     changes,
			times,    by_component,
			counters, .rss_track = perfetto_trace_counter(trace, "RSS") };
	if (!read_dumps(&from, error))
		return false;
	if (request->least > 0) {
		g_autoptr(change_log) unfolded = changes;
		changes = fold(tree, unfolded, request->least);
		from.changes = changes;
	}
	add_profiles(&from);
	perfetto_trace_add_events(trace, log, files->names);

	const process_dump *last = run_dump_at(files, files->dumps->len - 1);
	if (last->meta.dropped_slices > 0)
		g_warning("%s: %" G_GUINT64_FORMAT " later slices were not recorded", last->path,
			  last->meta.dropped_slices);
	fwrite(trace->bytes->str, 1, trace->bytes->len, out);
	return true;
}
