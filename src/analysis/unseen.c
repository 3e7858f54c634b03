#include "analysis/unseen.h"

#include "base/intern.h"
#include "base/size.h"
#include "format/format.h"
#include "ledger/dimension.h"
#include "ledger/go_heap.h"
#include "ledger/holders.h"

#include <math.h>

/* Whoever maps memory for their own use has usually filled it within this time. */
#define PROMPT_FILL_SECONDS 0.25

enum {
	/* A mapping of this size is a reservation if no more than this share of it is resident. */
	RESERVATION_BYTES = 32 << 20,
	RESERVATION_PERCENT = 75,
	/* The share of a stack's resident bytes that must have come late. */
	LATE_PERCENT = 20,
	MANY_MAPPINGS = 4,
	DESCRIBED_PARTS = 3,
};

/* Returns a row of zeros if the bucket has nothing live in the dump. */
static dump_row find_row(const dump *loaded, uint64_t bucket_id)
{
	for (size_t i = 0; i < loaded->rows->len; i++)
		if (g_array_index(loaded->rows, dump_row, i).bucket_id == bucket_id)
			return g_array_index(loaded->rows, dump_row, i);
	return (dump_row){ 0 };
}

/* A dump that cannot be read gives no evidence, and so a row of zeros. */
static dump_row load_row(const process *one, size_t index, uint64_t bucket_id)
{
	g_autoptr(dump) loaded = dump_load(process_dump_at(one, index)->path, DUMP_WHOLE, NULL);
	return loaded ? find_row(loaded, bucket_id) : (dump_row){ 0 };
}

/* A mapping that was extended, as by mremap, has grown by its owner's own doing. */
static bool has_same_mappings(const dump_row *earlier, const dump_row *now)
{
	return earlier->allocations == now->allocations &&
	       earlier->live.virtual_bytes >= now->live.virtual_bytes;
}

/* It reads the process's dumps, since the run's series may be of the scanned ones alone. */
static bool has_filled_late(const process *one, size_t end, const dump_row *now)
{
	/* A binary search for the first dump that had all of these mappings. */
	size_t first = 0;
	for (size_t high = end; first < high;) {
		size_t middle = (first + high) / 2;
		dump_row row = load_row(one, middle, now->bucket_id);
		if (has_same_mappings(&row, now))
			high = middle;
		else
			first = middle + 1;
	}
	for (size_t later = first; later < end; later++) {
		if (process_dump_at(one, later)->meta.age_seconds <
		    process_dump_at(one, first)->meta.age_seconds + PROMPT_FILL_SECONDS)
			continue;
		dump_row row = load_row(one, later, now->bucket_id);
		return has_same_mappings(&row, now) &&
		       row.live.resident_bytes <=
			       now->live.resident_bytes / 100 * (100 - LATE_PERCENT);
	}
	return false;
}

static bool is_reservation(const dump_row *row)
{
	return row->live.virtual_bytes / MAX(dump_row_blocks(row), 1) >= RESERVATION_BYTES &&
	       row->live.resident_bytes <= row->live.virtual_bytes / 100 * RESERVATION_PERCENT;
}

/* Tells what one function's mappings are, by the stack that mapped the most. */
static unseen_cause judge_mappings(const memory_ledger *ledger, const unseen_part *part)
{
	const run *files = profile_run(ledger->profile);
	dump_row row =
		ledger->dump->has_regions
			? find_row(ledger->dump, buckets_get(files->buckets, part->bucket)->id)
			: (dump_row){ 0 };
	/* The blocks of a declared pool have their own stacks. */
	if (row.live.resident_bytes > 0 && row.pooled.virtual_bytes == 0) {
		if (is_reservation(&row))
			return UNSEEN_RESERVED;
		const process *one = files->choice.process;
		const process_dump *file = run_dump_at(files, ledger->dump_index);
		if (has_filled_late(one, (size_t)(file - process_dump_at(one, 0)), &row))
			return UNSEEN_FILLED_LATE;
	}
	return part->mapping_count >= MANY_MAPPINGS ? UNSEEN_MANY_MAPPINGS : UNSEEN_FEW_MAPPINGS;
}

/* Returns the index of the part with the same cause and names, or the array's length. */
static size_t find_part(const GArray *parts, const unseen_part *like)
{
	size_t i = 0;
	while (i < parts->len &&
	       (unseen_at(parts, i)->cause != like->cause ||
		unseen_at(parts, i)->name != like->name || unseen_at(parts, i)->heap != like->heap))
		i++;
	return i;
}

static unseen_part name_mapping(const memory_ledger *ledger, const ledger_entry *entry)
{
	unseen_part part = { UNSEEN_FEW_MAPPINGS,
			     dimension_value(DIMENSION_FUNCTION, ledger->profile, entry),
			     .area = ledger_entry_area(ledger, entry), .bucket = entry->bucket,
			     .component = entry->verdict.component };
	part.heap = part.area ? NULL : entry->details->heap;
	if (part.area || part.heap)
		part.cause = part.area ? UNSEEN_COLLECTED : UNSEEN_BUILT_IN;
	return part;
}

static int compare_entries(const void *a, const void *b)
{
	uint64_t left = (*(ledger_entry *const *)a)->resident_bytes;
	uint64_t right = (*(ledger_entry *const *)b)->resident_bytes;
	return (left < right) - (left > right);
}

static void add_mappings(GArray *parts, const memory_ledger *ledger, value_id value)
{
	g_autoptr(GPtrArray) mapped = g_ptr_array_new();
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		/* Nothing is kept in pages that were given back with MADV_FREE. */
		if (entry->kind == KIND_MMAP && entry->details->mapped_path &&
		    (ledger_entry_has_stack(entry) || entry->details->heap) &&
		    entry->lazy_free_bytes <= entry->resident_bytes / 10 * 9)
			g_ptr_array_add(mapped, entry);
	}
	g_ptr_array_sort(mapped, compare_entries);
	for (size_t i = 0; i < mapped->len; i++) {
		const ledger_entry *entry = mapped->pdata[i];
		unseen_part named = name_mapping(ledger, entry);
		size_t index = find_part(parts, &named);
		if (index == parts->len)
			g_array_append_val(parts, named);
		unseen_part *part = &g_array_index(parts, unseen_part, index);
		part->size_bytes += (int64_t)ledger_entry_amount(entry, value);
		part->virtual_bytes += entry->virtual_bytes;
		part->mapping_count += entry->blocks;
	}
}

/* Returns the name of the module that holds CPython, or NULL. */
static const char *find_python(const run_profile *profile)
{
	size_t count;
	const symbol *frames = profile_symbols(profile, &count);
	for (size_t i = 0; i < count; i++)
		if (frames[i].module && !runtime_of_module(frames[i].module) &&
		    (frames[i].is_script || g_str_has_prefix(frames[i].name, "_PyEval_")))
			return frames[i].module;
	return NULL;
}

static bool starts_in(const run_profile *profile, uint32_t index, const char *module)
{
	call_stack stack = profile_stack(profile, index);
	for (uint32_t depth = 0; depth < stack.depth; depth++)
		if (!call_stack_symbol(stack, depth)->made_up)
			return g_strcmp0(call_stack_symbol(stack, depth)->module, module) == 0;
	return false;
}

/* Adds up the blocks, other than lost ones, that the interpreter allocated or holds. */
static int64_t sum_python(const memory_ledger *ledger, value_id value)
{
	const char *python = ledger->dump->meta.graph || ledger->dump->meta.go.profile
				     ? NULL
				     : find_python(ledger->profile);
	int64_t sum_bytes = 0;
	for (size_t i = 0; python && i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		uint32_t holder = entry->details->holder_bucket;
		if (entry->kind == KIND_HEAP &&
		    g_strcmp0(entry->details->holder_word, HOLDER_LOST) != 0 &&
		    (starts_in(ledger->profile, entry->bucket, python) ||
		     (holder && starts_in(ledger->profile, holder - 1, python))))
			sum_bytes += (int64_t)ledger_entry_amount(entry, value);
	}
	return sum_bytes;
}

static void add_plain(GArray *parts, unseen_cause cause, int64_t size_bytes)
{
	g_array_append_vals(
		parts, &(unseen_part){ cause, .size_bytes = size_bytes, .bucket = BUCKET_NONE }, 1);
}

/* They have owners, but no scan can tell whether they are still wanted. */
static void add_go_objects(GArray *parts, const memory_ledger *ledger, value_id value)
{
	unseen_part part = { UNSEEN_COLLECTED, intern("Go's objects"),
			     .area = &go_runtime.areas[GO_AREA_HEAP],
			     .size_bytes = go_heap_charged(ledger, value), .bucket = BUCKET_NONE };
	g_array_append_val(parts, part);
}

static int compare_parts(const void *a, const void *b)
{
	const unseen_part *left = a, *right = b;
	return (left->size_bytes < right->size_bytes) - (left->size_bytes > right->size_bytes);
}

static bool is_heap(const unseen_part *part)
{
	return part->cause == UNSEEN_COLLECTED || part->cause == UNSEEN_BUILT_IN;
}

GArray *unseen_find(const memory_ledger *ledger, value_id value, unsigned claim)
{
	const dump_meta *meta = &ledger->dump->meta;
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(unseen_part));
	add_mappings(all, ledger, value);
	if (meta->is_attached || meta->coverage == COVERAGE_PARTIAL ||
	    meta->coverage == COVERAGE_NONE)
		add_plain(
			all, UNSEEN_UNRECORDED,
			ledger_amount(ledger, value, KINDS(KIND_HEAP_OTHER) | KINDS(KIND_UNKNOWN)));
	else if (meta->coverage != COVERAGE_UNSTATED)
		add_plain(all, UNSEEN_UNKNOWN, ledger_amount(ledger, value, KINDS(KIND_UNKNOWN)));
	if (claim & UNSEEN(UNSEEN_PYTHON)) {
		add_go_objects(all, ledger, value);
		add_plain(all, UNSEEN_PYTHON, sum_python(ledger, value));
	}

	GArray *parts = g_array_new(FALSE, FALSE, sizeof(unseen_part));
	for (size_t i = 0; i < all->len; i++) {
		unseen_part part = *unseen_at(all, i);
		if (part.size_bytes < (is_heap(&part) ? 1 : UNSEEN_LEAST_BYTES))
			continue;
		if (part.cause == UNSEEN_FEW_MAPPINGS && claim != CLAIM_OWNERS)
			part.cause = judge_mappings(ledger, &part);
		if (claim & UNSEEN(part.cause))
			g_array_append_val(parts, part);
	}
	g_array_sort(parts, compare_parts);
	return parts;
}

GArray *unseen_by_scan(const memory_ledger *scan, unsigned claim)
{
	GArray *parts = unseen_find(scan, VALUE_RESIDENT, claim);
	const run *files = profile_run(scan->profile);
	const process_dump *file = process_peak(files->choice.process);
	if (file->number >= run_dump_at(files, scan->dump_index)->number)
		return parts;
	g_autoptr(dump) loaded = dump_load(file->path, DUMP_WHOLE, NULL);
	g_autoptr(memory_ledger) peak = loaded ? profile_build_ledger(scan->profile, loaded) : NULL;
	g_autoptr(GArray) earlier = peak ? unseen_find(peak, VALUE_RESIDENT, CLAIM_OWNERS) : NULL;
	for (size_t i = 0; earlier && i < earlier->len; i++) {
		unseen_part part = *unseen_at(earlier, i);
		size_t place = find_part(parts, &part);
		part.is_at_peak = true;
		if (is_heap(&part) && place == parts->len)
			g_array_append_val(parts, part);
		else if (is_heap(&part) &&
			 unseen_at(parts, place)->size_bytes < part.size_bytes / 2)
			g_array_index(parts, unseen_part, place) = part;
	}
	g_array_sort(parts, compare_parts);
	return parts;
}

int64_t unseen_in_short_stacks(const memory_ledger *ledger, value_id value, const char *component)
{
	if (ledger->dump->meta.short_stacks_since_seconds == 0)
		return 0;
	int64_t sum_bytes = 0;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (ledger_entry_has_stack(entry) &&
		    (!component || entry->verdict.component != component) &&
		    call_stack_is_cut(profile_stack(ledger->profile, entry->bucket)))
			sum_bytes += (int64_t)ledger_entry_amount(entry, value);
	}
	return sum_bytes;
}

GArray *unseen_by_bound(const memory_ledger *ledger, const char *component, int64_t held_bytes,
			bool needs_stacks)
{
	enum {
		STANDARD_ERRORS = 3,
		/* Blocks of this many gaps have a sample among them 99 times in 100. */
		MISSED_GAPS = 5
	};
	const dump_meta *meta = &ledger->dump->meta;
	GArray *parts = g_array_new(FALSE, FALSE, sizeof(unseen_part));
	int64_t short_bytes =
		needs_stacks ? unseen_in_short_stacks(ledger, ledger->value, component) : 0;
	if (short_bytes > 0)
		add_plain(parts, UNSEEN_SHORT_STACKS, short_bytes);
	if (meta->sampled_since_seconds > 0) {
		double gap_bytes = (double)meta->sample_bytes;
		double error_bytes =
			STANDARD_ERRORS * sqrt(gap_bytes * (double)MAX(held_bytes, 0)) +
			MISSED_GAPS * gap_bytes;
		/* The slack that an exact dump would have charged to it is now in heap-other. */
		add_plain(parts, UNSEEN_SAMPLED_OUT,
			  (int64_t)MIN(error_bytes, (double)DUMP_SUM_LIMIT) +
				  ledger_amount(ledger, ledger->value, KINDS(KIND_HEAP_OTHER)));
	}
	return parts;
}

int64_t unseen_sum(const GArray *parts)
{
	int64_t sum_bytes = 0;
	for (size_t i = 0; i < parts->len; i++)
		sum_bytes += unseen_at(parts, i)->size_bytes;
	return sum_bytes;
}

static void append_place(GString *text, const unseen_part *part)
{
	switch (part->cause) {
	case UNSEEN_COLLECTED:
		g_string_append(text, part->name);
		break;
	case UNSEEN_BUILT_IN:
		g_string_append_printf(text, "the %s that is built into %s", part->heap->allocator,
				       part->heap->module ?: "the program");
		break;
	case UNSEEN_UNKNOWN:
		g_string_append(text, "mappings whose maker is unknown");
		break;
	case UNSEEN_UNRECORDED:
		g_string_append(text, "blocks that were not recorded");
		break;
	case UNSEEN_SHORT_STACKS:
		g_string_append(text, "stacks that it shortened to bound its own memory");
		break;
	case UNSEEN_SAMPLED_OUT:
		g_string_append(text, "a heap that it only sampled, to bound its own memory");
		break;
	case UNSEEN_PYTHON:
		g_string_append(text, "Python's containers and what they hold");
		break;
	default:
		g_string_append_printf(text, "memory that %s mapped", part->name ?: "the program");
	}
}

char *unseen_describe(const GArray *parts)
{
	GString *text = g_string_new(NULL);
	int64_t left_bytes = unseen_sum(parts);
	for (size_t i = 0; i < MIN(parts->len, DESCRIBED_PARTS); i++) {
		const unseen_part *part = unseen_at(parts, i);
		if (i > 0)
			g_string_append(text, i + 1 == parts->len ? ", and " : ", ");
		g_string_append_printf(text, "%s in ", size_format(part->size_bytes).text);
		append_place(text, part);
		if (part->is_at_peak)
			g_string_append(text, " at the peak");
		left_bytes -= part->size_bytes;
	}
	if (left_bytes > 0)
		g_string_append_printf(text, ", and %s elsewhere", size_format(left_bytes).text);
	return g_string_free(text, FALSE);
}
