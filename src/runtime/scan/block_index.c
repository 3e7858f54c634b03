#include "runtime/scan/block_index.h"

#include "runtime/core/built_ins.h"
#include "runtime/scan/stale.h"
#include "runtime/script/interpreter.h"
#include "runtime/track/shadow.h"

#include <sys/mman.h>

enum {
	LARGE_BLOCK_BYTES = 16 * 1024,
	HUGE_TABLE_BYTES = 8 << 20,
};

typedef struct {
	block_index *index;
	const address_space *space;
	size_t piece;
	bool has_withdrawn;
} builder;

void *block_index_take(size_t size_bytes)
{
	void *table = arena_take(size_bytes);
	if (table && size_bytes >= HUGE_TABLE_BYTES)
		SYSTEM_CALL(SYS_madvise, table, size_bytes, MADV_HUGEPAGE);
	return table;
}

static live_block recorded(const indexed_block *block)
{
	live_block found = { 0 };
	shadow_find(block->address, &found);
	return found;
}

uint32_t indexed_bucket(const indexed_block *block)
{
	return recorded(block).bucket;
}

uint64_t indexed_long_bytes(const indexed_block *block)
{
	return recorded(block).size_bytes;
}

static void count_blocks(const live_block *blocks, size_t count, void *sum)
{
	(void)blocks;
	*(uint64_t *)sum += count;
}

static bool is_mapped(builder *build, const live_block *block)
{
	const piece *pieces = build->space->pieces.items;
	size_t count = build->space->pieces.count;
	while (build->piece < count && pieces[build->piece].end <= block->address)
		build->piece++;
	if (build->has_withdrawn && build->piece < count &&
	    pieces[build->piece].kind != KIND_ALLOCATOR)
		return false;
	uintptr_t reached = block->address;
	for (size_t i = build->piece;
	     i < count && pieces[i].start <= reached && pieces[i].kind != KIND_PROFILER; i++)
		if ((reached = pieces[i].end) >= block->address + block->size_bytes)
			return true;
	return false;
}

static uint64_t slack_words(const live_block *block, const piece *part)
{
	/* A built-in allocator's block is recorded with all the bytes that the program knows of. */
	if (built_ins.count &&
	    (part->kind != KIND_ALLOCATOR || part->is_built_in || built_in_malloc()))
		return 0;
	const interpreter_table *in_use = interpreter_in_use();
	if (in_use && in_use->largest_object_bytes &&
	    block->size_bytes <= in_use->largest_object_bytes())
		return 0;
	uint64_t usable_bytes = stale_usable_bytes((void *)block->address);
	return smaller(larger(usable_bytes, block->size_bytes) / sizeof(uintptr_t) -
			       block->size_bytes / sizeof(uintptr_t),
		       UINT16_MAX);
}

/* A block that was freed past the hooks is still in the shadow: unmapped, or under a newer one. */
static void add_blocks(const live_block *blocks, size_t count, void *data)
{
	builder *build = data;
	block_index *index = build->index;
	for (const live_block *block = blocks; block < blocks + count; block++) {
		if (!is_mapped(build, block))
			continue;
		if (indexed_holds(&index->blocks[index->count], block->address))
			index->count--;
		index->blocks[++index->count] =
			(indexed_block){ block->address,
					 slack_words(block,
						     &build->space->pieces.items[build->piece]),
					 .size_bytes = smaller(block->size_bytes, UINT32_MAX) };
	}
}

static granule *make_granule(block_index *index, uintptr_t address)
{
	granule **leaf = &index->leaves[address >> INDEX_LEAF_SHIFT];
	if (!*leaf)
		*leaf = arena_take(sizeof(granule) << (INDEX_LEAF_SHIFT - GRANULE_SHIFT));
	return (granule *)block_index_granule(index, address);
}

static bool place_block(block_index *index, uint32_t number)
{
	uintptr_t start = index->blocks[number].address,
		  last = start + larger(indexed_bytes(&index->blocks[number]), 1) - 1;
	granule *place = make_granule(index, start);
	if (!place)
		return false;
	place->first = place->starts ? place->first : number - 1;
	place->starts |= UINT64_C(1) << start / sizeof(uintptr_t) % 64;

	bool is_large = last - start >= LARGE_BLOCK_BYTES;
	unsigned shift = is_large ? INDEX_LEAF_SHIFT : GRANULE_SHIFT;
	for (uintptr_t step = (start >> shift) + 1; step <= last >> shift; step++) {
		if (!(place = make_granule(index, step << shift)))
			return false;
		if (!is_large)
			place->first = number;
	}
	return !is_large || VECTOR_PUSH(&index->large, number);
}

bool block_index_build(block_index *index, const address_space *space)
{
	shadow_batch *batch = arena_take(sizeof(*batch));
	if (!batch)
		return false;
	uint64_t count = 0;
	shadow_walk(batch, count_blocks, &count);
	*index = (block_index){
		.blocks = count < INT32_MAX ? block_index_take((count + 1) * sizeof(indexed_block))
					    : NULL,
		.leaves = arena_take(sizeof(granule *) << (ADDRESS_BITS - INDEX_LEAF_SHIFT)),
	};
	if (!index->blocks || !index->leaves)
		return false;
	builder build = { index, space, 0, built_ins_have_withdrawn() };
	shadow_walk(batch, add_blocks, &build);
	for (uint32_t number = 1; number <= index->count; number++)
		if (!place_block(index, number))
			return false;
	return true;
}

uint32_t block_index_find_large(const block_index *index, uintptr_t address)
{
	size_t low = 0, high = index->large.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (index->blocks[index->large.items[middle]].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? index->large.items[low - 1] : 0;
}

uint32_t block_index_after(const block_index *index, uintptr_t address)
{
	uint32_t low = 1, high = index->count + 1;
	while (low < high) {
		uint32_t middle = (low + high) / 2;
		if (indexed_end(&index->blocks[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
