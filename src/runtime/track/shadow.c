#include "runtime/track/shadow.h"

#include "capture/sys/arena.h"
#include "runtime/core/table.h"

enum {
	LEAF_CELLS = 1 << SHADOW_LEAF_BITS,
	BRANCH_LEAVES = 1 << SHADOW_BRANCH_BITS,
	PLANE_BRANCHES = 1 << (SHADOW_ROOT_BITS - 1),
	SIZE_HAS_MORE = 2,
};

shadow_table shadow;

bool shadow_start(bool is_glibc)
{
	shadow.shift = is_glibc ? 5 : 4;
	shadow.mark_shift = shadow.shift - 2;
	shadow.plane_bit = is_glibc ? 0 : 8;
	shadow.branches = arena_take(sizeof(*shadow.branches) << SHADOW_ROOT_BITS);
	return shadow.branches;
}

static shadow_leaf *leaf_make(uint64_t index)
{
	shadow_leaf *branch = fill_once(
		(void *_Atomic *)&shadow.branches[index >> (SHADOW_LEAF_BITS + SHADOW_BRANCH_BITS)],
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

static void trim_page(uint64_t index)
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

void shadow_trim(uintptr_t address)
{
	uint64_t index = shadow_index(address);
	trim_page(index - index % SHADOW_PAGE_CELLS);
	if (index % SHADOW_PAGE_CELLS + 2 >= SHADOW_PAGE_CELLS)
		trim_page(index - index % SHADOW_PAGE_CELLS + SHADOW_PAGE_CELLS);
}

void shadow_clear(void)
{
	for (size_t root = 0; root < 1 << SHADOW_ROOT_BITS; root++) {
		shadow_leaf *branch = LOAD(shadow.branches[root]);
		for (size_t i = 0; branch && i < BRANCH_LEAVES; i++) {
			if (!LOAD(branch[i].cells))
				continue;
			RESET(branch[i].used);
			arena_release((void *)LOAD(branch[i].cells),
				      LEAF_CELLS * sizeof(shadow_cell));
		}
	}
}

static ALWAYS_INLINE size_t read_block(shadow_cell *cell, uint64_t index, live_block *block)
{
	uint32_t head = LOAD(*cell);
	if (!(head & 1) || !shadow_decode(cell, index, head, block))
		return 0;
	block->address = ((index << 2 | (head & 2)) << shadow.mark_shift) & ADDRESS_MASK;
	/* If it is still there, the size was its own. */
	return LOAD(*cell) == head;
}

typedef struct {
	shadow_batch *batch;
	block_visitor *visit;
	void *data;
	uint64_t second_plane; /* What it adds to an index. */
} walk;

static void walk_page(const walk *walking, uint64_t index)
{
	live_block *blocks = walking->batch->blocks;
	shadow_cell *even = shadow_cell_at(index);
	shadow_cell *odd = shadow.plane_bit ? shadow_cell_at(index + walking->second_plane) : NULL;
	size_t count = 0;
	if (even && !odd) {
		/* Finding the heads first, with no branch, spares a misprediction for each block.
		 */
		uint16_t *heads = walking->batch->heads;
		size_t head_count = 0;
		for (size_t i = 0; i < SHADOW_PAGE_CELLS; i++) {
			heads[head_count] = i;
			head_count += atomic_load_explicit(&even[i], memory_order_relaxed) & 1;
		}
		for (size_t i = 0; i < head_count; i++)
			count += read_block(&even[heads[i]], index + heads[i], &blocks[count]);
	}
	for (size_t i = 0; odd && i < SHADOW_PAGE_CELLS; i++) {
		if (even)
			count += read_block(&even[i], index + i, &blocks[count]);
		count += read_block(&odd[i], index + walking->second_plane + i, &blocks[count]);
	}
	if (count)
		walking->visit(blocks, count, walking->data);
}

void shadow_walk(shadow_batch *batch, block_visitor *visit, void *data)
{
	walk walking = { batch, visit, data,
			 (uint64_t)PLANE_BRANCHES * BRANCH_LEAVES * LEAF_CELLS };
	for (uint64_t root = 0; root < PLANE_BRANCHES; root++) {
		shadow_leaf *even = LOAD(shadow.branches[root]);
		shadow_leaf *odd =
			shadow.plane_bit ? LOAD(shadow.branches[root + PLANE_BRANCHES]) : NULL;
		for (size_t leaf = 0; (even || odd) && leaf < BRANCH_LEAVES; leaf++) {
			if (!(even && LOAD(even[leaf].cells)) && !(odd && LOAD(odd[leaf].cells)))
				continue;
			uint64_t first = (root * BRANCH_LEAVES + leaf) * LEAF_CELLS;
			for (size_t within = 0; within < LEAF_CELLS; within += SHADOW_PAGE_CELLS)
				walk_page(&walking, first + within);
		}
	}
}
