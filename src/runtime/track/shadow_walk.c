/* Reads the blocks of all the shadow's planes in one order of address. */
#include "runtime/track/shadow.h"

enum {
	PLANE_LIMIT = 4
};

static ALWAYS_INLINE size_t read_block(shadow_cell *cell, uint64_t index, live_block *block)
{
	uint32_t head = LOAD(*cell);
	if (!(head & 1) || !shadow_decode(cell, index, head, block))
		return 0;
	block->address = shadow_address(index, head, shadow.shift);
	/* If it is still there, the size was its own. */
	return LOAD(*cell) == head;
}

typedef struct {
	shadow_batch *batch;
	block_visitor *visit;
	void *data;
	uint64_t coarse_index; /* Where the search for the large block after next_large begins. */
	live_block next_large; /* Its address is UINTPTR_MAX if there is none. */
	size_t merged_count;
	/* Of the planes but the coarse one: their size, and each one's next page in use. */
	uint64_t plane_cells, next_pages[PLANE_LIMIT];
} walk;

#define BRANCH_CELLS ((uint64_t)LEAF_CELLS * BRANCH_LEAVES)
#define ALL_CELLS (BRANCH_CELLS * ALL_BRANCHES)

/* Returns the size of the largest unused part of the table that has this index, or 0 for none. */
static uint64_t unused_cells(uint64_t index)
{
	uint64_t root = index / BRANCH_CELLS, leaf = index / LEAF_CELLS % BRANCH_LEAVES;
	if (!(LOAD(shadow_used_groups.branches) >> root / GROUP_BRANCHES & 1))
		return BRANCH_CELLS * GROUP_BRANCHES;
	shadow_leaf *branch = LOAD(shadow.branches[root]);
	if (!branch)
		return BRANCH_CELLS;
	if (!(LOAD(shadow_used_groups.leaves[root % LEAF_GROUP_WORDS]) >> leaf / GROUP_LEAVES & 1))
		return (uint64_t)LEAF_CELLS * GROUP_LEAVES;
	return !LOAD(branch[leaf].cells) ? LEAF_CELLS
	       : shadow_cell_at(index)   ? 0
					 : SHADOW_PAGE_CELLS;
}

/* Returns the first index from this one on whose page is in use, or end if none before it is. */
static uint64_t skip_unused(uint64_t index, uint64_t end)
{
	for (uint64_t step; index < end && (step = unused_cells(index));)
		index = (index | (step - 1)) + 1;
	return smaller(index, end);
}

void shadow_each_page(void (*visit)(uint64_t index))
{
	for (uint64_t index = 0; (index = skip_unused(index, ALL_CELLS)) < ALL_CELLS;
	     index += SHADOW_PAGE_CELLS)
		visit(index);
}

static void find_next_large(walk *walking)
{
	live_block *block = &walking->next_large;
	uint64_t index = walking->coarse_index;
	while ((index = skip_unused(index, ALL_CELLS)) < ALL_CELLS) {
		shadow_cell *cell = shadow_cell_at(index);
		if (!cell)
			continue;
		do {
			uint32_t head = LOAD(*cell);
			if (head & 1 && shadow_read_large(cell, index, head, block) &&
			    LOAD(*cell) == head && block->size_bytes >= SHADOW_LARGE_BYTES) {
				block->address =
					(index - SHADOW_COARSE_PLANE) / 2 * SHADOW_LARGE_BYTES +
					((head & 0xfe) << 2);
				walking->coarse_index = index + 2;
				return;
			}
			cell += 2;
			index += 2;
		} while (index % SHADOW_PAGE_CELLS);
	}
	block->address = UINTPTR_MAX;
}

static void flush_merged(walk *walking)
{
	if (walking->merged_count)
		walking->visit(walking->batch->merged, walking->merged_count, walking->data);
	walking->merged_count = 0;
}

static void add_merged(walk *walking, const live_block *block)
{
	walking->batch->merged[walking->merged_count++] = *block;
	if (walking->merged_count == COUNT_OF(walking->batch->merged))
		flush_merged(walking);
}

static void add_large_below(walk *walking, uintptr_t address)
{
	for (; walking->next_large.address < address; find_next_large(walking))
		add_merged(walking, &walking->next_large);
}

/* Visits small blocks, with the large ones that lie before and among them. */
static void visit_in_order(walk *walking, const live_block *blocks, size_t count)
{
	size_t i = 0;
	for (; i < count && walking->next_large.address < blocks[count - 1].address; i++) {
		add_large_below(walking, blocks[i].address);
		add_merged(walking, &blocks[i]);
	}
	if (i == count)
		return;
	flush_merged(walking);
	walking->visit(blocks + i, count - i, walking->data);
}

/* Finding the heads first, with no branch, spares a misprediction for each block. */
static void walk_page(walk *walking, shadow_cell *cells, uint64_t index)
{
	live_block *blocks = walking->batch->blocks;
	uint16_t *heads = walking->batch->heads;
	size_t head_count = 0, count = 0;
	for (size_t i = 0; i < SHADOW_PAGE_CELLS; i++) {
		heads[head_count] = i;
		head_count += atomic_load_explicit(&cells[i], memory_order_relaxed) & 1;
	}
	for (size_t i = 0; i < head_count; i++)
		count += read_block(&cells[heads[i]], index + heads[i], &blocks[count]);
	visit_in_order(walking, blocks, count);
}

/* Walks the pages that several planes have for the same addresses. */
static void walk_pages(walk *walking, shadow_cell *const *pages, const uint64_t *indexes,
		       size_t page_count)
{
	live_block *blocks = walking->batch->blocks, found;
	size_t count = 0;
	for (size_t i = 0; i < SHADOW_PAGE_CELLS; i++) {
		for (size_t page = 0; page < page_count; page++) {
			if (!read_block(&pages[page][i], indexes[page] + i, &found))
				continue;
			size_t at = count++;
			for (; at && blocks[at - 1].address > found.address; at--)
				blocks[at] = blocks[at - 1];
			blocks[at] = found;
		}
		if (count > COUNT_OF(walking->batch->blocks) - PLANE_LIMIT) {
			visit_in_order(walking, blocks, count);
			count = 0;
		}
	}
	visit_in_order(walking, blocks, count);
}

/* Both the index and the result count from the plane's start. */
static uint64_t find_page(const walk *walking, size_t plane, uint64_t index)
{
	uint64_t start = plane * walking->plane_cells;
	return skip_unused(start + index, start + walking->plane_cells) - start;
}

/* Walks the lowest addresses that are left. Returns false if there are none. */
static bool walk_next(walk *walking, size_t plane_count)
{
	uint64_t index = walking->plane_cells, indexes[PLANE_LIMIT];
	for (size_t plane = 0; plane < plane_count; plane++)
		index = smaller(index, walking->next_pages[plane]);
	if (index == walking->plane_cells)
		return false;
	shadow_cell *pages[PLANE_LIMIT];
	size_t count = 0;
	for (size_t plane = 0; plane < plane_count; plane++) {
		if (walking->next_pages[plane] != index)
			continue;
		walking->next_pages[plane] = find_page(walking, plane, index + SHADOW_PAGE_CELLS);
		indexes[count] = plane * walking->plane_cells + index;
		pages[count] = shadow_cell_at(indexes[count]);
		count += pages[count] != NULL;
	}
	if (count == 1)
		walk_page(walking, pages[0], indexes[0]);
	else
		walk_pages(walking, pages, indexes, count);
	return true;
}

void shadow_walk(shadow_batch *batch, block_visitor *visit, void *data)
{
	walk walking = { batch, visit, data, .coarse_index = SHADOW_COARSE_PLANE,
			 .plane_cells = UINT64_C(1) << (SHADOW_ADDRESS_BITS - shadow.shift) };
	find_next_large(&walking);
	size_t plane_count = SHADOW_COARSE_PLANE / walking.plane_cells;
	for (size_t plane = 0; plane < plane_count; plane++)
		walking.next_pages[plane] = find_page(&walking, plane, 0);
	while (walk_next(&walking, plane_count))
		continue;
	add_large_below(&walking, UINTPTR_MAX);
	flush_merged(&walking);
}
