/* Moves the bytes of pools' blocks out of the rows and pieces that they were carved from. */
#include "runtime/dump/block_accounting.h"
#include "runtime/track/buckets.h"
#include "runtime/track/pools.h"
#include "runtime/track/recorder.h"
#include "runtime/track/sampler.h"

typedef struct {
	block_accounting *result;
	address_space *space;
	size_t next; /* The first of the carved blocks that no heap block has passed. */
} carving;

static void gather(const live_block *blocks, size_t count, void *data)
{
	carving *work = data;
	for (const live_block *block = blocks; block < blocks + count; block++) {
		uintptr_t end = block->address + block->size_bytes;
		pool_row row = { block->address,
				 end,
				 block->size_bytes,
				 address_space_resident_bytes(work->space, block->address, end),
				 .blocks = 1,
				 .bucket = block->bucket,
				 .kind = KIND_COUNT };
		work->space->ran_out |= !VECTOR_PUSH(&work->result->pools, row);
	}
}

static bool encloses_or_precedes(const void *a, const void *b)
{
	const pool_row *first = a, *second = b;
	if (first->start != second->start)
		return first->start < second->start;
	return first->end != second->end ? first->end > second->end
					 : first->bucket < second->bucket;
}

/* Gives a block the block of another pool that it lies in, counted from 1, or 0. */
static void find_parents(pool_row *rows, size_t count)
{
	for (size_t i = 0, parent = 0; i < count; parent = ++i) {
		while (parent && rows[parent - 1].end <= rows[i].start)
			parent = rows[parent - 1].parent;
		rows[i].parent = parent;
	}
}

/* Takes up to wanted of what whole has not given yet, and returns how much that was. */
static uint64_t take(uint64_t *given, uint64_t whole, uint64_t wanted)
{
	uint64_t taken = smaller(wanted, whole - smaller(*given, whole));
	*given += taken;
	return taken;
}

static void carve_from_row(pool_row *carved, bucket_row *host, const live_block *block)
{
	carved->kind = KIND_HEAP;
	uint8_t rate = bucket_at(block->bucket)->tag.rate;
	if (!rate) {
		carved->virtual_bytes =
			take(&host->pooled_virtual, host->virtual_bytes, carved->virtual_bytes);
		carved->resident_bytes =
			take(&host->pooled_resident, host->resident_bytes, carved->resident_bytes);
		return;
	}
	/*
	 * A sample also stands for the hosts that were not sampled, whose pools are counted in
	 * full.
	 */
	double weight = sampler_weight(rate, block->size_bytes);
	take(&host->pooled_virtual, host->virtual_bytes,
	     round_estimate(to_estimate(weight, carved->virtual_bytes)));
	take(&host->pooled_resident, host->resident_bytes,
	     round_estimate(to_estimate(weight, carved->resident_bytes)));
}

static void carve_from_blocks(const live_block *blocks, size_t count, void *data)
{
	carving *work = data;
	block_accounting *result = work->result;
	for (const live_block *block = blocks; block < blocks + count; block++) {
		uintptr_t end = block->address + block->size_bytes;
		for (; work->next < result->pools.count &&
		       result->pools.items[work->next].start < end;
		     work->next++) {
			pool_row *carved = &result->pools.items[work->next];
			uint32_t row = bucket_at(block->bucket)->row;
			if (!carved->parent && carved->start >= block->address &&
			    row < result->rows.count &&
			    result->rows.items[row].bucket == block->bucket)
				carve_from_row(carved, &result->rows.items[row], block);
		}
	}
}

static void carve_from_pieces(address_space *space, pool_row *carved)
{
	size_t index = address_space_piece_after(space, carved->start);
	piece *part = &space->pieces.items[index], *end = &space->pieces.items[space->pieces.count];
	if (part == end || part->start > carved->start || part->kind == KIND_PROFILER)
		return;
	if (part->kind == KIND_ALLOCATOR) {
		/* Its host is a block that we did not record or, if we record them all, is gone. */
		carved->kind = recorder_is_exact() ? KIND_COUNT : KIND_HEAP;
		return;
	}
	carved->kind = part->kind;
	carved->virtual_bytes = carved->resident_bytes = 0;
	for (; part < end && part->start < carved->end && part->kind == carved->kind; part++) {
		uintptr_t first = larger(part->start, carved->start),
			  last = smaller(part->end, carved->end);
		carved->virtual_bytes +=
			take(&part->pooled_virtual, part->end - part->start - part->taken_virtual,
			     last - first);
		carved->resident_bytes +=
			take(&part->pooled_resident, part->resident_bytes - part->taken_resident,
			     address_space_resident_bytes(space, first, last));
	}
}

static void carve_from_pool(pool_row *carved, pool_row *host)
{
	carved->kind = host->kind;
	carved->virtual_bytes = smaller(carved->virtual_bytes, host->virtual_bytes);
	carved->resident_bytes = smaller(carved->resident_bytes, host->resident_bytes);
	host->virtual_bytes -= carved->virtual_bytes;
	host->resident_bytes -= carved->resident_bytes;
}

/* A bucket's row number is good only if that row is its own. */
static void merge_by_bucket(block_accounting *result)
{
	pool_row *rows = result->pools.items;
	size_t kept = 0;
	for (size_t i = 0; i < result->pools.count; i++) {
		if (rows[i].kind == KIND_COUNT)
			continue;
		uint32_t *number = &bucket_at(rows[i].bucket)->row;
		if (*number < kept && rows[*number].bucket == rows[i].bucket &&
		    rows[*number].kind == rows[i].kind) {
			rows[*number].virtual_bytes += rows[i].virtual_bytes;
			rows[*number].resident_bytes += rows[i].resident_bytes;
			rows[*number].blocks++;
		} else {
			*number = kept;
			rows[kept++] = rows[i];
		}
	}
	result->pools.count = kept;
}

void account_for_pools(block_accounting *result, address_space *space, shadow_batch *batch)
{
	carving work = { result, space, 0 };
	result->pools.count = 0;
	pools_walk(gather, &work);
	if (!result->pools.count || space->ran_out)
		return;
	VECTOR_SORT(&result->pools, encloses_or_precedes);
	pool_row *rows = result->pools.items;
	find_parents(rows, result->pools.count);
	shadow_walk(batch, carve_from_blocks, &work);
	for (size_t i = 0; i < result->pools.count; i++) {
		if (rows[i].parent)
			carve_from_pool(&rows[i], &rows[rows[i].parent - 1]);
		else if (rows[i].kind == KIND_COUNT)
			carve_from_pieces(space, &rows[i]);
	}
	merge_by_bucket(result);
}
