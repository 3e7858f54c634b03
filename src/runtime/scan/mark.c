#include "runtime/scan/mark.h"

#include "runtime/scan/pages.h"

enum {
	/* In a longer block, it pays to ask which pages have content. */
	SPARSE_BLOCK_BYTES = 64 * 1024,
	PREFETCH_DISTANCE = 8,
};

/* These two mark lost blocks until their structures are known. No bucket is as high. */
#define MARK_FOLLOWER UINT32_MAX
#define MARK_CANDIDATE (UINT32_MAX - 1)

bool mark_start(marker *marks, const address_space *space)
{
	*marks = (marker){ .pagemap = space->target.pagemap };
	return block_index_build(&marks->index, space) &&
	       (marks->queue = block_index_take((marks->index.count + 1) * sizeof(uint32_t)));
}

/* Programs keep tags above an address. With a low address, such a word is more likely a number. */
static inline uintptr_t without_tag(uintptr_t word)
{
	return (word & ADDRESS_MASK) >> 32 ? word & ADDRESS_MASK : word;
}

static inline bool is_open(const marker *marks, uint32_t number, uintptr_t address)
{
	const indexed_block *block = &marks->index.blocks[number];
	return (marks->takes_lost ? block->mark >= MARK_CANDIDATE : !block->mark) && number &&
	       indexed_holds(block, address);
}

indexed_block *mark_find_unmarked(const marker *marks, uintptr_t word)
{
	uintptr_t address = without_tag(word);
	const granule *place = address ? block_index_granule(&marks->index, address) : NULL;
	uint32_t number = place ? block_index_candidate(&marks->index, place, address) : 0;
	return is_open(marks, number, address) ? &marks->index.blocks[number] : NULL;
}

void mark_root(marker *marks, indexed_block *block, uint32_t mark)
{
	block->mark = mark;
	marks->queue[marks->queued_count++] = block - marks->index.blocks;
}

static void flush(marker *marks)
{
	for (size_t i = 0; i < marks->batch_count; i++) {
		marks->batch[i].number = block_index_candidate(&marks->index, marks->batch[i].place,
							       marks->batch[i].address);
		__builtin_prefetch(&marks->index.blocks[marks->batch[i].number], 1);
	}
	for (size_t i = 0; i < marks->batch_count; i++)
		if (is_open(marks, marks->batch[i].number, marks->batch[i].address))
			mark_root(marks, &marks->index.blocks[marks->batch[i].number],
				  marks->batch[i].mark);
	marks->batch_count = 0;
}

/* Reads words of the block that was last taken from the queue. */
static void read_words(uintptr_t start, uintptr_t end, void *data)
{
	marker *marks = data;
	uint32_t mark = marks->index.blocks[marks->queue[marks->done_count - 1]].mark;
	/* In a list, the next block is needed as soon as it has been looked up. */
	bool is_narrow = marks->queued_count - marks->done_count < PREFETCH_DISTANCE;
	for (const uintptr_t *word = (const uintptr_t *)start; word < (const uintptr_t *)end;
	     word++) {
		uintptr_t address = without_tag(*word);
		const granule *place =
			address >= page_size() ? block_index_granule(&marks->index, address) : NULL;
		if (!place)
			continue;
		__builtin_prefetch(place);
		if (is_narrow)
			__builtin_prefetch((const void *)address);
		marks->batch[marks->batch_count].address = address;
		marks->batch[marks->batch_count].place = place;
		marks->batch[marks->batch_count].mark = mark;
		if (++marks->batch_count == MARK_BATCH)
			flush(marks);
	}
}

void mark_spread(marker *marks)
{
	const indexed_block *blocks = marks->index.blocks;
	while (marks->done_count < marks->queued_count) {
		const uint32_t *next = &marks->queue[marks->done_count++];
		if (marks->done_count + 2 * PREFETCH_DISTANCE < marks->queued_count) {
			__builtin_prefetch(&blocks[next[2 * PREFETCH_DISTANCE]]);
			__builtin_prefetch(
				(const void *)(uintptr_t)blocks[next[PREFETCH_DISTANCE]].address);
		}
		uintptr_t start = blocks[*next].address, end = indexed_end(&blocks[*next]);
		if (end - start < SPARSE_BLOCK_BYTES)
			read_words(start, end, marks);
		else
			pages_visit(marks->pagemap, start, end, read_words, marks);
		if (marks->done_count == marks->queued_count)
			flush(marks);
	}
	marks->done_count = marks->queued_count = 0;
}

/*
 * A leading block is one that no other lost structure refers to. A first pass takes each block that
 * no earlier one reaches as a candidate. No candidate reaches a later one, so the last is sure to
 * lead; and going backwards, so is each that has not been reached by then.
 */
void mark_lost(marker *marks)
{
	indexed_block *first = marks->index.blocks + 1, *end = first + marks->index.count;
	for (indexed_block *block = first; block < end; block++) {
		if (block->mark)
			continue;
		mark_root(marks, block, MARK_FOLLOWER);
		mark_spread(marks);
		block->mark = MARK_CANDIDATE;
	}
	marks->takes_lost = true;
	for (indexed_block *block = end; block-- > first;) {
		if (block->mark != MARK_CANDIDATE)
			continue;
		mark_root(marks, block, MARK_LOST | indexed_bucket(block));
		mark_spread(marks);
	}
}
