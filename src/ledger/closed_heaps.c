#include "ledger/closed_heaps.h"

#include "base/intern.h"
#include "ledger/apportion.h"

enum {
	/* An allocator's own functions that map memory are among this many innermost frames. */
	MAPPER_DEPTH = 4,
	/* An allocator maps no less than this at a time. */
	LEAST_CHUNK_BYTES = 2 << 20,
};

static void take_rise(memory_ledger *ledger, size_t index, uint64_t size_bytes, uint32_t waiter)
{
	ledger_entry *rest = ledger_entry_at(ledger, index), whole = *rest;
	ledger_entry part = { whole.kind, whole.bucket, whole.details,
			      .resident_bytes = size_bytes };
	part.virtual_bytes = MIN(size_bytes, whole.virtual_bytes);
	part.lazy_free_bytes =
		ledger_pro_rata(whole.lazy_free_bytes, size_bytes, whole.resident_bytes);
	part.sharing = apportion_part(whole.sharing, size_bytes, whole.resident_bytes);
	rest->resident_bytes -= size_bytes;
	rest->virtual_bytes -= part.virtual_bytes;
	rest->lazy_free_bytes -= part.lazy_free_bytes;
	rest->sharing.shared_bytes -= part.sharing.shared_bytes;
	rest->sharing.share_bytes = MIN(rest->sharing.share_bytes - part.sharing.share_bytes,
					rest->sharing.shared_bytes);
	entry_details details = *whole.details;
	details.creator = waiter + 1;
	ledger_set_details(ledger, &part, details);
	g_array_append_val(ledger->entries, part);
}

static bool is_mapped(const ledger_entry *entry)
{
	return entry->kind == KIND_MMAP && entry->details->mapped_path &&
	       entry->details->mapped_path[0] != '/';
}

void closed_heaps_divide(memory_ledger *ledger, const buckets *table)
{
	const GArray *rises = ledger->dump->rises;
	uint32_t count = rises->len ? ledger->entries->len : 0;
	/* Each bucket's entries form a list, of those that have bytes left. */
	g_auto(index_map) first = { 0 };
	g_autofree uint32_t *next = g_new(uint32_t, count);
	for (uint32_t i = 0; i < count; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (!is_mapped(entry) || !ledger_entry_has_stack(entry) || !entry->resident_bytes)
			continue;
		next[i] = index_map_get(&first, entry->bucket);
		index_map_set(&first, entry->bucket, i);
	}
	for (size_t i = 0; i < rises->len; i++) {
		dump_rise rise = g_array_index(rises, dump_rise, i);
		uint32_t mapper = buckets_find(table, rise.bucket_id);
		uint32_t waiter = buckets_find(table, rise.waiter_bucket_id);
		if (mapper == INDEX_NONE || waiter == INDEX_NONE)
			continue;
		for (uint32_t k = index_map_get(&first, mapper); k != INDEX_NONE && rise.size_bytes;
		     k = next[k]) {
			uint64_t size_bytes =
				MIN(rise.size_bytes, ledger_entry_at(ledger, k)->resident_bytes);
			if (size_bytes)
				take_rise(ledger, k, size_bytes, waiter);
			rise.size_bytes -= size_bytes;
			index_map_set(&first, mapper, k);
		}
	}
}

static const closed_heap *intern_heap(closed_heap wanted)
{
	static GMutex lock;
	static GPtrArray *all;
	g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&lock);
	all = all ?: g_ptr_array_new();
	for (size_t i = 0; i < all->len; i++) {
		const closed_heap *known = all->pdata[i];
		if (known->name == wanted.name && known->module == wanted.module &&
		    known->file.is_stripped == wanted.file.is_stripped &&
		    known->file.profile_variable == wanted.file.profile_variable)
			return known;
	}
	g_ptr_array_add(all, g_memdup2(&wanted, sizeof(wanted)));
	return all->pdata[all->len - 1];
}

static built_in_allocators search(const memory_ledger *ledger, const char *path)
{
	return path ? built_in_search(profile_run(ledger->profile)->choice.process->prefix, path)
		    : (built_in_allocators){ 0 };
}

/* families has a bit for each that the heap may be of. The path may be NULL. */
static const closed_heap *heap_of(const memory_ledger *ledger, unsigned families, const char *path)
{
	if (!families)
		return NULL;
	g_autoptr(GString) names = g_string_new(NULL);
	for (family_id id = 0; id < FAMILY_COUNT; id++)
		if (families & 1U << id)
			g_string_append_printf(names, "%s%s", names->len ? " or " : "",
					       allocator_families[id].name);
	g_autofree char *name = g_strdup_printf("[%s heap]", names->str);
	g_autofree char *module = path ? g_path_get_basename(path) : NULL;
	closed_heap heap = { intern(name), intern(names->str), intern(module),
			     .file = search(ledger, path) };
	if (!(families & 1U << FAMILY_JEMALLOC))
		heap.file.profile_variable = NULL;
	return intern_heap(heap);
}

/* Returns the bits of the families that map their heaps with MAP_NORESERVE. */
static unsigned unreserved_families(void)
{
	unsigned families = 0;
	for (family_id id = 0; id < FAMILY_COUNT; id++)
		families |= (unsigned)allocator_families[id].maps_unreserved << id;
	return families;
}

static const symbol *innermost_frame(const memory_ledger *ledger, const ledger_entry *entry)
{
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	const symbol *frame = stack.depth ? call_stack_symbol(stack, 0) : NULL;
	return frame && frame->module && !frame->is_script ? frame : NULL;
}

/* Returns the name of the mapped module that holds an area's runtime, or NULL. */
static const char *module_of_area(const memory_ledger *ledger, const runtime_area *area)
{
	const GArray *mappings = ledger->dump->mappings;
	for (size_t i = 0; i < mappings->len; i++) {
		const char *slash = strrchr(g_array_index(mappings, dump_mapping, i).path, '/');
		const language_runtime *runtime = slash ? runtime_of_module(slash + 1) : NULL;
		for (size_t k = 0; runtime && runtime->areas[k].name; k++)
			if (&runtime->areas[k] == area)
				return slash + 1;
	}
	return NULL;
}

const closed_heap *closed_heap_of_area(const runtime_area *area, const char *module)
{
	return intern_heap(
		(closed_heap){ intern(area->name), .module = intern(module), .area = area });
}

/* Returns the heap that an entry's own name gives away, or NULL. */
static const closed_heap *find_by_name(const memory_ledger *ledger, const ledger_entry *entry)
{
	const symbol *frame = innermost_frame(ledger, entry);
	const runtime_area *area = runtime_area_of_mapping(entry->details->mapped_path);
	if (area)
		return closed_heap_of_area(area, frame ? frame->module : NULL);
	family_id id = built_in_family_of_mapping(entry->details->mapped_path);
	return id < FAMILY_COUNT ? heap_of(ledger, 1U << id, frame ? frame->module_path : NULL)
				 : NULL;
}

/*
 * In a stripped file, the program's own calls of mmap look like its allocator's, but for their
 * flags. Where the system does not overcommit, no call has the flag, and only the size tells.
 * unreserving has the modules, from intern(), that made a mapping with it.
 */
static const closed_heap *find_by_stack(const memory_ledger *ledger, const ledger_entry *entry,
					GHashTable *unreserving)
{
	call_stack stack = profile_stack(ledger->profile, entry->bucket);
	if (profile_facts(ledger->profile, entry->bucket)->area)
		return NULL;
	for (uint32_t depth = 0; depth < MIN(stack.depth, MAPPER_DEPTH); depth++) {
		const symbol *frame = call_stack_symbol(stack, depth);
		family_id id = frame->named && frame->module && !frame->is_script
				       ? built_in_family_of_function(frame->name)
				       : FAMILY_COUNT;
		if (id < FAMILY_COUNT)
			return heap_of(ledger, 1U << id, frame->module_path ?: frame->module);
	}
	const symbol *frame = innermost_frame(ledger, entry);
	const language_runtime *runtime = frame ? runtime_of_module(frame->module) : NULL;
	if (runtime && runtime->areas->chunk_bytes && !*entry->details->mapped_path &&
	    entry->virtual_bytes % runtime->areas->chunk_bytes == 0)
		return closed_heap_of_area(runtime->areas, frame->module);
	if (!frame || frame->named || *entry->details->mapped_path)
		return NULL;
	unsigned families = search(ledger, frame->module_path).families;
	if (!entry->details->is_unreserved &&
	    (entry->virtual_bytes < LEAST_CHUNK_BYTES ||
	     g_hash_table_contains(unreserving, intern(frame->module))))
		families &= ~unreserved_families();
	return heap_of(ledger, families, frame->module_path);
}

/*
 * Returns the heap that mappings with no stack are of, judged by the allocators that the process
 * has loaded; or NULL. Without the flag, only the program's own malloc is sure to be in use.
 */
static const closed_heap *find_by_files(const memory_ledger *ledger, bool is_unreserved)
{
	const GArray *mappings = ledger->dump->mappings;
	for (size_t i = 0; i < mappings->len; i++) {
		const dump_mapping *mapping = &g_array_index(mappings, dump_mapping, i);
		if (ledger->dump->meta.go.profile ||
		    runtime_of_mapping(mapping->path, mapping->start) ||
		    (!is_unreserved && strstr(mapping->path, "python")))
			return NULL;
	}
	unsigned families = 0, file_count = 0;
	const char *holder = NULL;
	for (size_t i = 0; i < mappings->len; i++) {
		const dump_mapping *mapping = &g_array_index(mappings, dump_mapping, i);
		if (mapping->path[0] != '/' || mapping->permissions[2] != 'x')
			continue;
		bool is_program = file_count++ == 0;
		unsigned wanted = is_unreserved ? unreserved_families() : 1U << FAMILY_TCMALLOC;
		if (!is_unreserved && !is_program && !strstr(mapping->path, "/libtcmalloc"))
			continue;
		unsigned held = search(ledger, mapping->path).families & wanted;
		if (held)
			holder = !families || g_strcmp0(holder, mapping->path) == 0 ? mapping->path
										    : NULL;
		families |= held;
	}
	return heap_of(ledger, families, holder);
}

typedef struct {
	const memory_ledger *ledger;
	GHashTable *unreserving;
	bool has_missed_start;
	/* The answers of find_by_files(), without the flag and with it. */
	bool has_searched[2];
	const closed_heap *of_files[2];
	const closed_heap *last_area; /* The last for which no stack gave the module. */
} finder;

static const closed_heap *find_heap(finder *state, const ledger_entry *entry)
{
	const entry_details *details = entry->details;
	if (details->heap || !details->mapped_path ||
	    (entry->kind != KIND_MMAP && entry->kind != KIND_UNKNOWN))
		return NULL;
	const closed_heap *named = find_by_name(state->ledger, entry);
	if (named && named->area && !named->module) {
		if (!state->last_area || state->last_area->area != named->area)
			state->last_area = closed_heap_of_area(
				named->area, module_of_area(state->ledger, named->area));
		return state->last_area;
	}
	if (named || details->mapped_path[0] == '/' ||
	    g_str_has_prefix(details->mapped_path, "[anon"))
		return named;
	if (entry->kind == KIND_MMAP)
		return find_by_stack(state->ledger, entry, state->unreserving);
	if (!state->has_missed_start || *details->mapped_path ||
	    details->mapped_permission[1] != 'w' || !entry->resident_bytes)
		return NULL;
	bool flag = details->is_unreserved;
	if (!state->has_searched[flag])
		state->of_files[flag] = find_by_files(state->ledger, flag);
	state->has_searched[flag] = true;
	return state->of_files[flag];
}

void closed_heaps_name(memory_ledger *ledger)
{
	const dump_meta *meta = &ledger->dump->meta;
	g_autoptr(GHashTable) unreserving = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		const symbol *frame = is_mapped(entry) && entry->details->is_unreserved
					      ? innermost_frame(ledger, entry)
					      : NULL;
		if (frame)
			g_hash_table_add(unreserving, (char *)intern(frame->module));
	}
	finder state = { ledger, unreserving,
			 .has_missed_start = meta->is_attached || meta->coverage == COVERAGE_NONE };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		const closed_heap *heap = find_heap(&state, entry);
		const bucket_facts *facts =
			heap ? profile_facts(ledger->profile, entry->bucket) : NULL;
		/*
		 * A stack that tells the same area stays, for policies and for the user's own
		 * caller.
		 */
		if (heap && heap->area && heap->area == facts->area && !entry->details->creator)
			continue;
		uint32_t creator = entry->kind == KIND_MMAP ? entry->details->creator : 0;
		if (!heap && !creator)
			continue;
		if (heap)
			entry->bucket = creator ? creator - 1 : BUCKET_NONE;
		entry_details details = *entry->details;
		details.heap = heap;
		details.creator = 0;
		ledger_set_details(ledger, entry, details);
	}
}
