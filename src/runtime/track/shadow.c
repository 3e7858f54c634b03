#include "runtime/track/shadow.h"

#include "capture/sys/arena.h"
#include "runtime/core/table.h"

shadow_table shadow;
TABLE_ROOT(shadow.branches);
shadow_groups shadow_used_groups;

bool shadow_start(bool is_glibc)
{
	shadow.shift = is_glibc ? 5 : 4;
	shadow.mark_shift = shadow.shift - 2;
	shadow.is_for_glibc = is_glibc;
	shadow.branches = arena_take(sizeof(*shadow.branches) * ALL_BRANCHES);
	return shadow.branches;
}

static shadow_leaf *leaf_make(uint64_t index)
{
	uint64_t root = index / LEAF_CELLS / BRANCH_LEAVES;
	shadow_used_groups.branches |= UINT64_C(1) << root / GROUP_BRANCHES;
	shadow_used_groups.leaves[root % LEAF_GROUP_WORDS] |=
		UINT64_C(1) << index / LEAF_CELLS % BRANCH_LEAVES / GROUP_LEAVES;
	shadow_leaf *branch = fill_once((void *_Atomic *)&shadow.branches[root],
					BRANCH_LEAVES * sizeof(shadow_leaf));
	return branch ? &branch[index / LEAF_CELLS % BRANCH_LEAVES] : NULL;
}

shadow_cell *shadow_cell_make(uint64_t index)
{
	shadow_leaf *leaf = leaf_make(index);
	shadow_cell *cells =
		leaf ? fill_once((void *_Atomic *)&leaf->cells, LEAF_CELLS * sizeof(shadow_cell))
		     : NULL;
	if (!cells)
		return NULL;
	size_t page = index % LEAF_CELLS / SHADOW_PAGE_CELLS;
	leaf->used[page / 64] |= UINT64_C(1) << page % 64;
	return &cells[index % LEAF_CELLS];
}

static uint32_t read_cell(uint64_t index)
{
	shadow_cell *cell = shadow_cell_at(index);
	return cell ? LOAD(*cell) : 1;
}

static bool write_cell(uint64_t index, uint32_t value)
{
	shadow_cell *cell = shadow_cell_at(index) ?: shadow_cell_make(index);
	if (cell)
		STORE(*cell, value);
	return cell;
}

bool shadow_read_size(uint64_t index, uint64_t *size_bytes)
{
	uint32_t low = read_cell(index + 1), high = low & SIZE_HAS_MORE ? read_cell(index + 2) : 0;
	*size_bytes = (uint64_t)(high >> 1) << 30 | low >> 2;
	return !((low | high) & 1);
}

bool shadow_write_size(uint64_t index, uint64_t size_bytes)
{
	uint32_t high = size_bytes >> 30 << 1;
	return (!high || write_cell(index + 2, high)) &&
	       write_cell(index + 1, (uint32_t)size_bytes << 2 | (high ? SIZE_HAS_MORE : 0));
}

void shadow_clear_size(uint64_t index, uint64_t size_bytes)
{
	write_cell(index + 1, 0);
	if (size_bytes >> 30)
		write_cell(index + 2, 0);
}

bool shadow_read_large(shadow_cell *cell, uint64_t index, uint32_t head, live_block *block)
{
	block->bucket = head >> 8;
	uint32_t low = LOAD(cell[1]);
	block->size_bytes = low >> 2;
	return !(low & SIZE_HAS_MORE) || shadow_read_size(index, &block->size_bytes);
}

static shadow_cell *find_large(uintptr_t address, live_block *block)
{
	uint64_t index = shadow_coarse_index(address);
	shadow_cell *cell = shadow_cell_at(index);
	uint32_t head = cell ? LOAD(*cell) : 0;
	return (uint8_t)head == shadow_coarse_mark(address) &&
			       shadow_read_large(cell, index, head, block)
		       ? cell
		       : NULL;
}

shadow_cell *shadow_find_elsewhere(uintptr_t address, live_block *block)
{
	uint64_t index = SHADOW_SECOND_PLANE + shadow_index(address);
	shadow_cell *cell = shadow_is_packed(address, 0) ? shadow_cell_at(index) : NULL;
	uint32_t head = cell ? LOAD(*cell) : 0;
	if (!head)
		return find_large(address, block);
	return shadow_decode(cell, index, head, block) ? cell : NULL;
}

bool shadow_insert_large(live_block block)
{
	/* A small block whose free was not seen would be found in this one's place. */
	shadow_cell *stale = shadow_cell_at(shadow_index(block.address));
	if (stale && LOAD(*stale) & 1)
		STORE(*stale, 0);
	uint64_t index = shadow_coarse_index(block.address);
	shadow_cell *cell = shadow_cell_at(index) ?: shadow_cell_make(index);
	if (!cell)
		return false;
	if (LIKELY(block.size_bytes < 1 << 30))
		STORE(cell[1], (uint32_t)block.size_bytes << 2);
	else if (!shadow_write_size(index, block.size_bytes))
		return false;
	STORE(*cell, block.bucket << 8 | shadow_coarse_mark(block.address));
	return true;
}

bool shadow_insert(const live_block *block)
{
	return shadow_insert_as(block, true);
}

void shadow_move(shadow_cell *cell, uint32_t old_bucket, uint32_t bucket)
{
	uint32_t low = LOAD(*cell) & UINT8_MAX, head = old_bucket << 8 | low;
	atomic_compare_exchange_strong(cell, &head, bucket << 8 | low);
}

void shadow_trim_page(uint64_t index)
{
	shadow_cell *cells = shadow_cell_at(index);
	if (!cells)
		return;
	uint32_t any = 0;
	for (size_t i = 0; i < SHADOW_PAGE_CELLS; i++)
		any |= ((const uint32_t *)cells)[i];
	shadow_leaf *leaf = leaf_make(index);
	if (any || !leaf)
		return;
	size_t page = index % LEAF_CELLS / SHADOW_PAGE_CELLS;
	leaf->used[page / 64] &= ~(UINT64_C(1) << page % 64);
	arena_release((void *)cells, SHADOW_PAGE_CELLS * sizeof(shadow_cell));
}

void shadow_trim(const live_block *block)
{
	uint64_t index = shadow_index_of(block);
	shadow_trim_page(index - index % SHADOW_PAGE_CELLS);
	if (shadow_is_packed(block->address, block->size_bytes))
		shadow_trim_page(SHADOW_SECOND_PLANE + index - index % SHADOW_PAGE_CELLS);
	if (index % SHADOW_PAGE_CELLS + 2 >= SHADOW_PAGE_CELLS)
		shadow_trim_page(index - index % SHADOW_PAGE_CELLS + SHADOW_PAGE_CELLS);
}
