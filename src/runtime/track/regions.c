#include "runtime/track/regions.h"

#include "capture/proc/page_map.h"
#include "format/format.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/labels.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/range_map.h"
#include "runtime/core/real_functions.h"
#include "runtime/track/meter.h"
#include "runtime/track/missed.h"
#include "runtime/track/peak.h"
#include "runtime/track/pools.h"
#include "runtime/track/thread.h"

#include <string.h>

/* A larger region is a reservation, whose pages would take long to count. */
#define LARGEST_METERED_BYTES (UINT64_C(64) << 30)

enum {
	LEAST_METERED_FALL_BYTES = 256 * 1024,
	FIRST_POOL_BYTES = 20 * 1024 /* A pool starts at the first multiple of 16 KiB. */
};

static range_map regions;
TABLE_ROOT(regions);

/* glibc unmaps stacks past our hooks, so an entry says only who last created a thread there. */
static range_map thread_stacks;
TABLE_ROOT(thread_stacks);

/* A region, less its addresses, as the value of an entry. */
typedef union {
	struct {
		uint64_t bucket : 26, built_in : 6, name : 30, is_file : 1, is_unreserved : 1;
	};
	uint64_t bits;
} region_value;

static region region_of(const range_entry *found)
{
	if (!found)
		return (region){ 0 };
	region_value value = { .bits = found->value };
	return (region){ found->start,
			 found->end,
			 value.bucket,
			 value.name,
			 value.is_file,
			 value.is_unreserved,
			 .built_in = value.built_in };
}

static void store(region known)
{
	region_value value = { { known.bucket, known.built_in, known.name, known.is_file,
				 known.is_unreserved } };
	range_map_set(&regions, known.start, known.end, value.bits);
}

/* This ignores the busy flag, because the runtime's own first malloc can set an allocator up. */
static bool can_record(void)
{
	return process_is_watched() && lock_may_take(LOCK_REGIONS);
}

/* Pages whose entries cannot be read count as resident. */
static uint64_t count_resident_bytes(uintptr_t start, uintptr_t end)
{
	DESCRIPTORS_HELD();
	uint64_t entries[128], size_bytes = end - start;
	page_walk walk = PAGE_WALK(descriptor_get(DESCRIPTOR_PAGEMAP), start, end, entries);
	while (page_walk_next(&walk))
		size_bytes -= walk.entry & (PAGE_PRESENT | PAGE_SWAPPED) ? 0 : page_size();
	return size_bytes;
}

/* Passes on the resident bytes of each region in a range whose bucket the meter has. */
static void tell_meter(uintptr_t start, uintptr_t end, void (*tell)(uint32_t, uint64_t))
{
	for (const range_entry *at = range_map_after(&regions, start); at && at->start < end;
	     at = LOAD(at->next[0])) {
		region known = region_of(at);
		if (!known.is_file && meter_has(known.bucket) &&
		    known.end - known.start <= LARGEST_METERED_BYTES)
			tell(known.bucket, count_resident_bytes(larger(known.start, start),
								smaller(known.end, end)));
	}
}

static void update_meter(void)
{
	for (const range_entry *at = range_map_after(&regions, 0); at; at = LOAD(at->next[0]))
		meter_empty(region_of(at).bucket);
	tell_meter(0, UINTPTR_MAX, meter_add);
}

/* Call it before the range is unmapped. Small ones come too often to have their pages counted. */
static void subtract_from_meter(uintptr_t start, uintptr_t end)
{
	if (meter_is_on() && end - start >= LEAST_METERED_FALL_BYTES &&
	    meter_has(region_of(range_map_after(&regions, start)).bucket)) {
		update_meter();
		tell_meter(start, end, meter_subtract);
	}
}

void regions_update_meter(void)
{
	if (!can_record() || !meter_is_on())
		return;
	LOCKED(LOCK_REGIONS);
	update_meter();
}

void regions_set(region known)
{
	if (!can_record())
		return;
	LOCKED(LOCK_REGIONS);
	if (bucket_exists(known.bucket)) {
		store(known);
	} else {
		subtract_from_meter(known.start, known.end);
		range_map_remove(&regions, known.start, known.end);
	}
}

region regions_after(uintptr_t address)
{
	if (!can_record())
		return (region){ 0 };
	LOCKED(LOCK_REGIONS);
	return region_of(range_map_after(&regions, address));
}

void regions_set_name(uintptr_t start, uintptr_t end, const char *name)
{
	ENTERED(state);
	if (!state || !can_record() || !lock_may_take(LOCK_LABELS))
		return;
	uint32_t label = name ? label_of(name) : 0;
	LOCKED(LOCK_REGIONS);
	for (region part; start < end; start = part.end) {
		part = region_of(range_map_after(&regions, start));
		if (!part.bucket || part.start >= end)
			return;
		region named = part;
		named.start = larger(part.start, start);
		named.end = smaller(part.end, end);
		named.name = label;
		if (part.name != label)
			store(named);
	}
}

void regions_add(region added, size_t size_bytes, const call_site *caller)
{
	if (!can_record())
		return;
	added.end = page_ceiling(added.start + size_bytes);
	if (range_holds(code_ranges.allocator, caller->pc)) {
		added.bucket = FORMAT_BUCKET_ALLOCATOR;
		regions_set(added);
		return;
	}
	/* One of no known family may reserve addresses for more than malloc, as Chromium's does. */
	const built_in *owner = built_in_calling(caller->pc);
	if (owner && (owner->family < FAMILY_COUNT || !added.is_inaccessible))
		added.built_in = owner->number;
	/* A built-in allocator's mappings have stacks too, in case it is withdrawn. */
	ENTERED(state);
	if (state)
		added.bucket = thread_bucket(state, caller, (bucket_tag){ .type = BUCKET_MMAP });
	else if (added.built_in)
		added.bucket = FORMAT_BUCKET_ALLOCATOR;
	if (state && !(owner && built_in_is_hooked(owner))) {
		/* Not through the cache, where it could displace the entry of the newest block. */
		if (added.bucket) {
			bucket_at(added.bucket)->blocks++;
			bucket_at(added.bucket)->bytes += size_bytes;
			if (meter_is_on())
				meter_add(added.bucket, 0);
		}
		peak_watch(PEAK_MAPPINGS, (int64_t)size_bytes);
	}
	regions_set(added);
}

void regions_add_for_allocator(uintptr_t start, size_t size_bytes)
{
	/*
	 * The object for which Python maps its first arena comes before the hooks on its allocator.
	 */
	static atomic_bool has_arena;
	if (!atomic_exchange(&has_arena, true))
		missed_add(start, FIRST_POOL_BYTES);
	if (can_record())
		regions_set((region){ start, page_ceiling(start + size_bytes),
				      .bucket = FORMAT_BUCKET_ALLOCATOR });
}

void regions_release(size_t size_bytes, uintptr_t caller_pc)
{
	/*
	 * The frees that led an allocator here were seen, and it may hold a lock that a purge
	 * needs.
	 */
	const built_in *owner = built_in_calling(caller_pc);
	if (!can_record() || range_holds(code_ranges.allocator, caller_pc) ||
	    (owner && built_in_is_hooked(owner)))
		return;
	ENTERED(state);
	if (state)
		peak_watch(PEAK_MAPPINGS,
			   -(int64_t)smaller(size_bytes, INT64_C(1) << ADDRESS_BITS));
}

void regions_remove(uintptr_t start, size_t size_bytes, uintptr_t caller_pc)
{
	regions_release(size_bytes, caller_pc);
	pools_forget_range(start, size_bytes);
	regions_set((region){ .start = start, .end = page_ceiling(start + size_bytes) });
}

void regions_remove_if(uintptr_t start, size_t size_bytes, bool (*unmaps)(void *data), void *data)
{
	if (!can_record()) {
		unmaps(data);
		return;
	}
	LOCKED(LOCK_REGIONS);
	subtract_from_meter(start, page_ceiling(start + size_bytes));
	if (unmaps(data))
		range_map_remove(&regions, start, page_ceiling(start + size_bytes));
}

/* Returns the text of an allocator's pieces, or 0 if they are only mappings like any other. */
static uint32_t keep_label(address_space *space, const built_in *one)
{
	char label[sizeof(one->module_name) + 32];
	output out = OUTPUT_OVER(label);
	output_format(&out, "%s" FORMAT_BUILT_INTO "%s", built_in_name(one), one->module_name);
	return built_in_is_known_whole(one) ? address_space_keep_text(space, label, out.length) : 0;
}

void regions_claim(address_space *space)
{
	uint32_t labels[1 + BUILT_IN_LIMIT] = { 0 };
	FOR_EACH_BUILT_IN (each)
		labels[each->number] = keep_label(space, each);
	LOCKED(LOCK_REGIONS);
	for (const range_entry *at = range_map_after(&regions, 0); at; at = LOAD(at->next[0])) {
		region known = region_of(at);
		memory_kind kind = known.bucket == FORMAT_BUCKET_ALLOCATOR || labels[known.built_in]
					   ? KIND_ALLOCATOR
				   : known.bucket == FORMAT_BUCKET_PROFILER ? KIND_PROFILER
									    : KIND_MMAP;
		const char *name = label_text(known.name);
		uint32_t owner = kind == KIND_ALLOCATOR ? labels[known.built_in]
				 : *name ? address_space_keep_text(space, name, strlen(name))
					 : 0;
		address_space_claim(space, LAYER_MAPPED,
				    (claim){ known.start, known.end, kind, known.bucket, owner,
					     known.is_file, known.is_unreserved,
					     labels[known.built_in] != 0 });
	}
}

void regions_add_thread_stack(address_range stack, uint32_t creator)
{
	if (!can_record() || !bucket_exists(creator))
		return;
	LOCKED(LOCK_REGIONS);
	range_map_set(&thread_stacks, stack.start, stack.end, creator);
}

void regions_name_creators(address_space *space)
{
	LOCKED(LOCK_REGIONS);
	for (size_t i = 0; i < space->pieces.count; i++) {
		piece *part = &space->pieces.items[i];
		const range_entry *stack = part->kind == KIND_STACK
						   ? range_map_after(&thread_stacks, part->end - 1)
						   : NULL;
		if (stack && stack->end == part->end)
			part->bucket = stack->value;
	}
}
