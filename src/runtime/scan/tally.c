#include "runtime/scan/tally.h"

#include "capture/sys/output.h"
#include "runtime/track/pools.h"

typedef struct {
	uint32_t bucket, mark; /* A mark of 0 is an empty slot. */
	uint64_t size_bytes, blocks;
} sum;

/* A hash table with open addressing. */
typedef struct {
	const reachability *found;
	sum *slots;
	size_t count, capacity;
	bool ran_out;
} tally;

static sum *slot_for(const tally *sums, uint32_t bucket, uint32_t mark)
{
	size_t at = ((uint64_t)mark << 24 ^ bucket) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	for (;; at++) {
		sum *slot = &sums->slots[at & (sums->capacity - 1)];
		if (!slot->mark || (slot->mark == mark && slot->bucket == bucket))
			return slot;
	}
}

static bool grow(tally *sums)
{
	tally old = *sums;
	sums->capacity = larger(2 * old.capacity, 1024);
	sums->slots = arena_take(sums->capacity * sizeof(sum));
	for (size_t i = 0; sums->slots && i < old.capacity; i++)
		if (old.slots[i].mark)
			*slot_for(sums, old.slots[i].bucket, old.slots[i].mark) = old.slots[i];
	arena_release(old.slots, old.capacity * sizeof(sum));
	return sums->slots;
}

static void add(tally *sums, uint32_t bucket, uint32_t mark, uint64_t size_bytes)
{
	sums->ran_out = sums->ran_out || (2 * sums->count >= sums->capacity && !grow(sums));
	if (sums->ran_out)
		return;
	sum *slot = slot_for(sums, bucket, mark);
	sums->count += !slot->mark;
	*slot = (sum){ bucket, mark, slot->size_bytes + size_bytes, slot->blocks + 1 };
}

/* A pool's block has the holder of the heap block that it was carved from. */
static void add_pooled(const live_block *blocks, size_t count, void *data)
{
	tally *sums = data;
	const block_index *index = &sums->found->marks.index;
	for (const live_block *block = blocks; block < blocks + count; block++) {
		uint32_t number = block_index_after(index, block->address);
		if (number > index->count || !indexed_holds(&index->blocks[number], block->address))
			continue;
		uint32_t mark = index->blocks[number].mark;
		add(sums, block->bucket, mark & MARK_LOST ? MARK_LOST : mark, block->size_bytes);
	}
}

bool tally_write(const reachability *found, int fd)
{
	tally sums = { .found = found };
	const block_index *index = &found->marks.index;
	for (const indexed_block *block = index->blocks + 1; block <= index->blocks + index->count;
	     block++)
		add(&sums, indexed_bucket(block), block->mark, indexed_bytes(block));
	pools_walk(add_pooled, &sums);

	char buffer[4096];
	output out = { .buffer = buffer, .capacity = sizeof(buffer), .fd = fd };
	for (size_t i = 0; !sums.ran_out && i < sums.capacity; i++) {
		const sum *slot = &sums.slots[i];
		if (!slot->mark)
			continue;
		holder_row row = { slot->mark & MARK_LOST
					   ? (block_holder){ HOLDER_LOST, slot->mark & ~MARK_LOST }
					   : found->holders.items[slot->mark - 1],
				   slot->bucket, slot->size_bytes, slot->blocks };
		output_bytes(&out, (const char *)&row, sizeof(row));
	}
	return !sums.ran_out && output_flush(&out) == 0;
}
