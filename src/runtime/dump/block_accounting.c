#include "runtime/dump/block_accounting.h"

#include "format/format.h"
#include "runtime/core/allocator.h"
#include "runtime/core/built_ins.h"
#include "runtime/track/buckets.h"
#include "runtime/track/recorder.h"
#include "runtime/track/sampler.h"

/* A row's bytes on the current page. */
typedef struct {
	uint32_t row, bytes;
} share;

typedef struct {
	address_space *space;
	block_accounting *result;
	bool shares_slack, has_samples, has_withdrawn;
	size_t resident_index, shared_index,
		piece; /* The first that ends after the current page. */
	uintptr_t page;
	bool page_is_mapped, page_is_resident;
	sharing page_sharing; /* For each byte of the current page. */
	uint32_t share_count;
	uint64_t object_bytes; /* Of the resident pages that an interpreter's objects are on. */
	live_block held;       /* Kept back until the next shows that they do not overlap. */
} block_walk;

/* The blocks of a page are at least 8 bytes apart. */
static share shares[65536 / 8 + 1];

static uint32_t add_row(block_walk *walk, uint32_t bucket)
{
	bucket_record *record = bucket_at(bucket);
	if (!VECTOR_PUSH(
		    &walk->result->rows,
		    (bucket_row){ .bucket = bucket, .is_mmap = record->tag.type == BUCKET_MMAP }) ||
	    (walk->has_samples && !VECTOR_PUSH(&walk->result->variances, 0))) {
		walk->space->ran_out = true;
		return UINT32_MAX;
	}
	return record->row = walk->result->rows.count - 1;
}

/* A bucket's row number is left over from the last dump, unless that row is its own. */
static ALWAYS_INLINE uint32_t row_of(block_walk *walk, uint32_t bucket)
{
	uint32_t row = bucket_at(bucket)->row;
	return LIKELY(row < walk->result->rows.count &&
		      walk->result->rows.items[row].bucket == bucket)
		       ? row
		       : add_row(walk, bucket);
}

/* The rest of a built-in allocator's pieces is then its own free memory. */
static bool counts_taken_pages(const piece *part)
{
	return part->kind != KIND_ALLOCATOR || part->is_built_in;
}

/* glibc maps its memory past our hooks, and no piece of it has an owner. */
static bool is_interpreters(const piece *part)
{
	return !counts_taken_pages(part) && allocator_is_glibc() &&
	       (part->owner || part->passed_hook);
}

/* Gives whole pages to the allocator, and returns how many of their bytes are resident. */
static uint64_t take_pages(block_walk *walk, uintptr_t start, uintptr_t end)
{
	address_space *space = walk->space;
	uint64_t resident_bytes = 0;
	for (size_t i = walk->piece; i < space->pieces.count && space->pieces.items[i].start < end;
	     i++) {
		piece *part = &space->pieces.items[i];
		uintptr_t first = larger(start, part->start), last = smaller(end, part->end);
		if (first >= last)
			continue;
		uint64_t taken_bytes = smaller(address_space_resident_bytes(space, first, last),
					       part->resident_bytes - part->taken_resident);
		resident_bytes += taken_bytes;
		walk->object_bytes += is_interpreters(part) ? taken_bytes : 0;
		if (counts_taken_pages(part)) {
			part->taken_virtual += last - first;
			part->taken_resident += taken_bytes;
			sharing_add(&part->taken_shared, address_space_sharing(space, first, last),
				    1);
		}
	}
	return resident_bytes;
}

static void close_page(block_walk *walk)
{
	uint32_t used_bytes = 0, weight = 0;
	for (uint32_t i = 0; i < walk->share_count; i++) {
		used_bytes += shares[i].bytes;
		weight += shares[i].bytes ?: 1;
	}
	/* Rounding the running sum, not each share, makes the shares add up exactly. */
	uint64_t slack_bytes = walk->shares_slack ? page_size() - used_bytes : 0;
	uint32_t passed_weight = 0, given_bytes = 0;
	for (uint32_t i = 0; i < walk->share_count; i++) {
		bucket_row *row = &walk->result->rows.items[shares[i].row];
		passed_weight += shares[i].bytes ?: 1;
		uint32_t due_bytes = (uint32_t)(slack_bytes * passed_weight) / weight;
		row->resident_bytes += shares[i].bytes;
		row->slack_bytes += due_bytes - given_bytes;
		if (walk->page_sharing.shared_parts) {
			sharing_add(&row->shared, walk->page_sharing, shares[i].bytes);
			sharing_add(&row->slack_shared, walk->page_sharing,
				    due_bytes - given_bytes);
		}
		given_bytes = due_bytes;
	}
	walk->share_count = 0;
}

static void open_page(block_walk *walk, uintptr_t page)
{
	close_page(walk);
	address_space *space = walk->space;
	while (walk->resident_index < space->resident.count &&
	       space->resident.items[walk->resident_index].end <= page)
		walk->resident_index++;
	while (walk->piece < space->pieces.count && space->pieces.items[walk->piece].end <= page)
		walk->piece++;
	while (walk->shared_index < space->shared.count &&
	       space->shared.items[walk->shared_index].end <= page)
		walk->shared_index++;
	bool is_shared = walk->shared_index < space->shared.count &&
			 space->shared.items[walk->shared_index].start <= page;
	walk->page_sharing =
		is_shared ? space->shared.items[walk->shared_index].per_byte : (sharing){ 0 };
	const piece *part = &space->pieces.items[walk->piece];
	walk->page = page;
	walk->page_is_mapped =
		walk->piece < space->pieces.count && part->start <= page &&
		(walk->has_withdrawn ? part->kind == KIND_ALLOCATOR : part->kind != KIND_PROFILER);
	if (walk->page_is_mapped && !counts_taken_pages(part))
		walk->page_is_resident = walk->resident_index < space->resident.count &&
					 space->resident.items[walk->resident_index].start <= page;
	else
		walk->page_is_resident =
			walk->page_is_mapped && take_pages(walk, page, page + page_size());
	if (walk->page_is_resident && is_interpreters(part))
		walk->object_bytes += page_size();
}

static ALWAYS_INLINE void add_share(block_walk *walk, uint32_t row, uint32_t size_bytes)
{
	if (!walk->page_is_resident)
		return;
	if (walk->share_count && shares[walk->share_count - 1].row == row)
		shares[walk->share_count - 1].bytes += size_bytes;
	else
		shares[walk->share_count++] = (share){ row, size_bytes };
}

/* Returns the block's resident bytes on the pages that it has to itself. */
static uint64_t cross_pages(block_walk *walk, uint32_t row, uintptr_t start, uintptr_t end)
{
	uintptr_t second_page = walk->page + page_size();
	add_share(walk, row, second_page - start);
	uint64_t resident_bytes =
		second_page < page_floor(end) ? take_pages(walk, second_page, page_floor(end)) : 0;
	if (resident_bytes)
		sharing_add(&walk->result->rows.items[row].shared,
			    address_space_sharing(walk->space, second_page, page_floor(end)), 1);
	if (end % page_size()) {
		open_page(walk, page_floor(end));
		add_share(walk, row, end % page_size());
	}
	return resident_bytes;
}

static void count_sample(block_walk *walk, uint32_t row_number, const live_block *block,
			 uint8_t rate)
{
	uintptr_t end = block->address + block->size_bytes;
	if (page_floor(end) > walk->page) {
		take_pages(walk, walk->page + page_size(), page_floor(end));
		if (end % page_size())
			open_page(walk, page_floor(end));
	}
	double weight = sampler_weight(rate, block->size_bytes), size = (double)block->size_bytes;
	bucket_row *row = &walk->result->rows.items[row_number];
	row->blocks += to_estimate(weight, 1);
	row->virtual_bytes += to_estimate(weight, block->size_bytes);
	row->resident_bytes +=
		to_estimate(weight, address_space_resident_bytes(walk->space, block->address, end));
	sharing shared = address_space_sharing(walk->space, block->address, end);
	row->shared.shared_parts += (uint64_t)(weight * (double)shared.shared_parts);
	row->shared.pss_parts += (uint64_t)(weight * (double)shared.pss_parts);
	walk->result->variances.items[row_number] += size * size * weight * (weight - 1);
}

static ALWAYS_INLINE void count_block(block_walk *walk, const live_block *block)
{
	if (block->address - walk->page >= page_size())
		open_page(walk, page_floor(block->address));
	/* It was allocated after the mappings were listed, or freed behind our back. */
	if (UNLIKELY(!walk->page_is_mapped))
		return;
	uint32_t row_number = row_of(walk, block->bucket);
	if (UNLIKELY(walk->space->ran_out))
		return;
	if (UNLIKELY(walk->has_samples) && bucket_at(block->bucket)->tag.rate) {
		count_sample(walk, row_number, block, bucket_at(block->bucket)->tag.rate);
		return;
	}
	bucket_row *row = &walk->result->rows.items[row_number];
	row->blocks++;
	row->virtual_bytes += block->size_bytes;
	uintptr_t end = block->address + block->size_bytes;
	if (LIKELY(end - walk->page <= page_size())) {
		add_share(walk, row_number, block->size_bytes);
	} else {
		uint64_t resident_bytes = cross_pages(walk, row_number, block->address, end);
		row->resident_bytes += resident_bytes;
	}
}

static void count_blocks(const live_block *blocks, size_t block_count, void *data)
{
	block_walk *walk = data;
	const live_block *held = &walk->held;
	for (const live_block *block = blocks; block < blocks + block_count; held = block++)
		/* Of two blocks that overlap, the one that was read first has since been freed. */
		if (LIKELY(held->bucket && held->address + held->size_bytes <= block->address))
			count_block(walk, held);
	walk->held = *held;
}

static uint64_t square_root(double square)
{
	uint64_t root = 0;
	for (uint64_t bit = UINT64_C(1) << 62; bit; bit >>= 1)
		if ((double)(root | bit) * (double)(root | bit) <= square)
			root |= bit;
	return root;
}

static void finish_estimates(block_walk *walk)
{
	for (size_t i = 0; i < walk->result->rows.count; i++) {
		bucket_row *row = &walk->result->rows.items[i];
		if (!bucket_at(row->bucket)->tag.rate)
			continue;
		row->blocks = round_estimate(row->blocks);
		row->virtual_bytes = round_estimate(row->virtual_bytes);
		row->resident_bytes = round_estimate(row->resident_bytes);
		row->error_bytes = square_root(walk->result->variances.items[i]);
	}
}

static void count_regions(block_walk *walk)
{
	for (size_t i = 0; i < walk->space->pieces.count; i++) {
		const piece *part = &walk->space->pieces.items[i];
		if (part->bucket <= FORMAT_BUCKET_PROFILER ||
		    part->taken_virtual == part->end - part->start)
			continue;
		uint32_t row_number = row_of(walk, part->bucket);
		if (walk->space->ran_out)
			return;
		bucket_row *row = &walk->result->rows.items[row_number];
		row->blocks += !part->continues || !row->blocks;
		row->virtual_bytes += part->end - part->start - part->taken_virtual;
		row->resident_bytes += part->resident_bytes - part->taken_resident;
		sharing_add(&row->shared, piece_kept_sharing(part), 1);
	}
}

void account_for_blocks(block_accounting *result, address_space *space, shadow_batch *batch)
{
	result->rows.count = result->variances.count = 0;
	block_walk walk = { space,
			    result,
			    recorder_is_exact(),
			    recorder.has_sampled,
			    built_ins_have_withdrawn(),
			    .page = 0 };
	shadow_walk(batch, count_blocks, &walk);
	if (walk.held.bucket)
		count_block(&walk, &walk.held);
	close_page(&walk);
	count_regions(&walk);
	uint64_t arena_bytes = 0;
	for (size_t i = 0; i < space->pieces.count; i++)
		if (is_interpreters(&space->pieces.items[i]))
			arena_bytes += space->pieces.items[i].resident_bytes;
	result->empty_pool_bytes = arena_bytes - smaller(arena_bytes, walk.object_bytes);
	if (walk.has_samples && !space->ran_out)
		finish_estimates(&walk);
}
