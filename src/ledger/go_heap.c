#include "ledger/go_heap.h"

#include "base/intern.h"
#include "ledger/apportion.h"
#include "ledger/build.h"
#include "ledger/closed_heaps.h"
#include "run/parse/foreign.h"

#include <math.h>

enum {
	/* A stack keeps what it allocates if so many of at least so many samples have survived. */
	KEPT_PERCENT = 90,
	FEWEST_SWEPT = 4,
	STANDARD_ERRORS = 3,
	/* Go samples its first objects whatever their size, which inflates a small heap. */
	NEGLIGIBLE_BYTES = 4 << 20,
	/* The runtime's own tables take less than this part of the heap's size. */
	TABLE_RATIO = 8,
};

/* Empties the entries of the heap's mappings, and returns them as one. */
static ledger_entry take_mappings(memory_ledger *ledger)
{
	const GArray *starts = ledger->dump->go.mappings;
	g_auto(index_map) wanted = { 0 };
	for (size_t i = 0; i < starts->len; i++)
		index_map_set(&wanted, g_array_index(starts, uint64_t, i), 0);
	ledger_entry all = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if ((entry->kind != KIND_MMAP && entry->kind != KIND_UNKNOWN) ||
		    !entry->details->mapped_path ||
		    index_map_get(&wanted, entry->details->mapped_start) == INDEX_NONE)
			continue;
		all.details = all.details ?: entry->details;
		all.virtual_bytes += entry->virtual_bytes;
		all.resident_bytes += entry->resident_bytes;
		all.lazy_free_bytes += entry->lazy_free_bytes;
		sharing_add(&all.sharing, entry->sharing);
		*entry = (ledger_entry){ entry->kind, BUCKET_NONE, .details = entry->details };
	}
	return all;
}

/*
 * Go publishes an object only two collections after it was allocated, so its profile shows a leak
 * late and in steps. Returns how many later samples are probably live too.
 */
static double count_new(go_counts counts)
{
	double survival = (double)counts.survived / (double)MAX(counts.swept, 1);
	if (counts.swept < FEWEST_SWEPT || survival * 100 < KEPT_PERCENT)
		return 0;
	return (double)counts.survived + (double)counts.unswept * survival -
	       (double)counts.published;
}

static void add_objects(memory_ledger *ledger, const dump_go_sample *sample, uint32_t index,
			double count, const entry_details *details)
{
	if (count <= 0)
		return;
	double chance = foreign_chance_of_sample(
		(foreign_amount){ .blocks = 1, .bytes = sample->size_bytes },
		ledger->dump->meta.go.sample_bytes > 1 ? ledger->dump->meta.go.sample_bytes : 0);
	uint64_t size_bytes = (uint64_t)(count * (double)sample->size_bytes / chance);
	ledger_entry *entry =
		ledger_add(ledger, KIND_HEAP, index,
			   (extent){ size_bytes, ledger_pro_rata(size_bytes, sample->resident_share,
								 GO_SHARE_ONE) });
	entry->blocks = sample->size_bytes ? (uint64_t)(count / chance) : 0;
	entry->error_bytes =
		(uint64_t)((double)entry->resident_bytes * sqrt((1 - chance) / MAX(count, 1)));
	entry->details = details;
}

static const entry_details *keep_details(memory_ledger *ledger, entry_details details)
{
	ledger_entry holder;
	ledger_set_details(ledger, &holder, details);
	return holder.details;
}

/* The runtime is part of the program, whose code has the lowest addresses. */
static const char *name_program(const dump *loaded)
{
	for (size_t i = 0; i < loaded->mappings->len; i++) {
		const dump_mapping *mapping = &g_array_index(loaded->mappings, dump_mapping, i);
		if (mapping_class_of(mapping->path, mapping->permissions) == MAPPING_FILE_EXEC)
			return strrchr(mapping->path, '/') + 1;
	}
	return NULL;
}

static entry_details in_area(const memory_ledger *ledger, const entry_details *mapping,
			     go_area area)
{
	return (entry_details){
		mapping->mapped_path, mapping->mapped_permission, mapping->mapped_start,
		.heap = closed_heap_of_area(&go_runtime.areas[area], name_program(ledger->dump))
	};
}

static extent extent_least(extent a, extent b)
{
	return extent_less(a, extent_less(a, b));
}

/* Adds the entries that have stacks, within what the heap has room for. Returns their sum. */
static extent add_samples(memory_ledger *ledger, const buckets *table, const entry_details *mapping,
			  uint64_t room_bytes)
{
	const dump_go_heap *heap = &ledger->dump->go;
	g_autoptr(memory_ledger) part = ledger_new(ledger->profile, ledger->dump);
	entry_details details = in_area(ledger, mapping, GO_AREA_NEW);
	details.mapped_path = intern(go_runtime.areas[GO_AREA_HEAP].name);
	const entry_details *of_new = keep_details(ledger, details);
	details.heap = NULL;
	const entry_details *of_published = keep_details(ledger, details);

	/* The new objects come second, and so get only the room that Go's own figures leave. */
	extent sum = { 0 };
	for (int is_new = 0; is_new < 2; is_new++) {
		double variance = 0;
		for (size_t i = 0; i < heap->samples->len; i++) {
			const dump_go_sample *sample =
				&g_array_index(heap->samples, dump_go_sample, i);
			add_objects(part, sample, build_find_bucket(table, sample->bucket_id),
				    is_new ? count_new(sample->counts)
					   : (double)sample->counts.published,
				    is_new ? of_new : of_published);
		}
		for (size_t i = 0; i < part->entries->len; i++)
			variance += pow((double)ledger_entry_at(part, i)->error_bytes, 2);
		/* More than sampling explains was freed since the profile was published. */
		uint64_t most_bytes =
			(uint64_t)MIN((double)room_bytes, (double)heap->objects.resident_bytes +
								  STANDARD_ERRORS * sqrt(variance));
		bool is_far_off =
			ledger_sum(part, KINDS_ALL).resident_bytes > most_bytes + NEGLIGIBLE_BYTES;
		ledger_fit(part, KINDS_ALL, most_bytes - MIN(sum.resident_bytes, most_bytes));
		if (!is_new && is_far_off)
			ledger->heap_scale *= part->heap_scale;
		extent_add(&sum, ledger_sum(part, KINDS_ALL));
		ledger_take_entries(ledger, part);
	}
	return sum;
}

static ledger_entry *add_area(memory_ledger *ledger, const entry_details *mapping, go_area area,
			      extent size, extent *room)
{
	size = extent_least(size, *room);
	*room = extent_less(*room, size);
	ledger_entry *entry = ledger_add(ledger, KIND_MMAP, BUCKET_NONE, size);
	ledger_set_details(ledger, entry, in_area(ledger, mapping, area));
	return entry;
}

void go_heap_divide(memory_ledger *ledger, const buckets *table)
{
	const dump_go_heap *heap = &ledger->dump->go;
	ledger_entry all = heap->mappings->len ? take_mappings(ledger) : (ledger_entry){ 0 };
	if (!all.details)
		return;
	size_t first = ledger->entries->len;
	extent room = { all.virtual_bytes, all.resident_bytes };
	add_area(ledger, all.details, GO_AREA_STACKS, heap->stacks, &room);
	extent charged = add_samples(ledger, table, all.details, room.resident_bytes);
	room = extent_less(room, charged);
	bool is_divided = ledger->dump->meta.go.profile == GO_PROFILE_READ;
	add_area(ledger, all.details, is_divided ? GO_AREA_GARBAGE : GO_AREA_HEAP,
		 extent_less(heap->objects, charged), &room);
	ledger_entry *unused = add_area(ledger, all.details, GO_AREA_FREE, room, &room);
	unused->lazy_free_bytes = MIN(all.lazy_free_bytes, unused->resident_bytes);
	apportion_sharing((entry_set){ ledger, first, .kinds = KINDS_ALL }, all.sharing);
	ledger_prune(ledger);
}

int64_t go_heap_charged(const memory_ledger *ledger, value_id value)
{
	int64_t sum = 0;
	for (size_t i = 0; ledger->dump->meta.go.profile && i < ledger->entries->len; i++)
		if (ledger_entry_is_go(ledger_entry_at(ledger, i)))
			sum += (int64_t)ledger_entry_amount(ledger_entry_at(ledger, i), value);
	return sum;
}

bool go_heap_awaits_collection(const memory_ledger *ledger, const ledger_entry *entry)
{
	const dump *loaded = ledger->dump;
	const runtime_area *area = entry->details->heap ? entry->details->heap->area : NULL;
	if (area == &go_runtime.areas[GO_AREA_GARBAGE] || area == &go_runtime.areas[GO_AREA_FREE] ||
	    area == &go_runtime.areas[GO_AREA_HEAP])
		return true;
	/*
	 * With no stacks, the runtime's tables are unknown. They follow the heap, garbage and all.
	 */
	if (entry->kind == KIND_UNKNOWN && loaded->go.mappings->len)
		return entry->resident_bytes <=
		       NEGLIGIBLE_BYTES + loaded->go.objects.resident_bytes / TABLE_RATIO;
	return loaded->meta.go.profile == GO_PROFILE_EARLY && ledger_entry_is_go(entry);
}
