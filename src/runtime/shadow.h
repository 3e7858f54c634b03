/*
 * The live blocks, in a table indexed by their address. A block's cell belongs to whoever holds the
 * block, so there is no lock; the table has the heap's own locality, and is in address order.
 *
 * A cell of four bytes stands for 32 bytes under glibc, whose blocks are at least that far apart.
 * Otherwise it stands for 16, and blocks at odd multiples of 8 go to a second plane.
 *
 *   a block's cell:  site (24 bits), size (6), which half of the cell's bytes it starts in, 1
 *   the next cell:   for a size from SIZE_FOLLOWS up, its low 30 bits, whether more follow, 0
 */
#pragma once

#include "runtime/runtime.h"

enum {
	SHADOW_LEAF_BITS = 18,
	SHADOW_BRANCH_BITS = 12,
	SHADOW_ROOT_BITS = 15,
	SHADOW_PAGE_CELLS = 1024,
	SIZE_FOLLOWS = 63,
};

typedef _Atomic uint32_t shadow_cell;

typedef struct {
	_Alignas(64) shadow_cell *_Atomic cells;
	/* The pages of cells that are in use. Reading another would make the kernel map it. */
	_Atomic uint64_t used[(1 << SHADOW_LEAF_BITS) / SHADOW_PAGE_CELLS / 64];
} shadow_leaf;

typedef struct {
	unsigned shift;
	uint64_t plane_bit;
	shadow_leaf *_Atomic branches[1 << SHADOW_ROOT_BITS];
} shadow_table;

extern INTERNAL shadow_table shadow;

typedef struct {
	uintptr_t address;
	uint64_t size_bytes;
	uint32_t site;
} live_block;

typedef void block_visitor(const live_block *blocks, size_t count, void *data);

/* Room for a walk to work in. */
typedef struct {
	uint16_t heads[SHADOW_PAGE_CELLS + 1];
	live_block blocks[2 * SHADOW_PAGE_CELLS];
} shadow_batch;

void shadow_start(bool is_glibc);

/* Calls visit with each block in address order, some hundreds at a time. Others may change it
 * meanwhile. */
void shadow_walk(shadow_batch *batch, block_visitor *visit, void *data);

/* Frees the pages around a block if they are empty. The caller keeps all writers out. */
void shadow_trim(uintptr_t address);

static inline uint64_t shadow_index(uintptr_t address)
{
	uint64_t plane = (address & shadow.plane_bit) << 45;
	return ((address & ((UINT64_C(1) << 48) - 1)) | plane) >> shadow.shift;
}

/* The low two bits of the block's cell. */
static inline uint32_t shadow_mark(uintptr_t address)
{
	return (address >> (shadow.shift - 2) & 2) | 1;
}

/* NULL if no block was ever near. */
static ALWAYS_INLINE shadow_cell *shadow_cell_at(uint64_t index)
{
	shadow_leaf *branch =
		LOAD(shadow.branches[index >> (SHADOW_LEAF_BITS + SHADOW_BRANCH_BITS)]);
	if (UNLIKELY(!branch))
		return NULL;
	shadow_leaf *leaf = &branch[index >> SHADOW_LEAF_BITS & ((1 << SHADOW_BRANCH_BITS) - 1)];
	size_t within = index & ((1 << SHADOW_LEAF_BITS) - 1), page = within / SHADOW_PAGE_CELLS;
	if (UNLIKELY(!(LOAD(leaf->used[page / 64]) >> page % 64 & 1)))
		return NULL;
	return &LOAD(leaf->cells)[within];
}

shadow_cell *shadow_cell_make(uint64_t index);
bool shadow_read_size(uint64_t index, uint64_t *size_bytes);
bool shadow_write_size(uint64_t index, uint64_t size_bytes);
void shadow_clear_size(uint64_t index, uint64_t size_bytes);

static inline bool shadow_size_is_near(uint64_t index, uint64_t size_bytes)
{
	return (index + 1) % SHADOW_PAGE_CELLS && size_bytes < 1 << 30;
}

/* Reads the block whose cell, at index, holds head. False if it has just changed. */
static ALWAYS_INLINE bool shadow_decode(shadow_cell *cell, uint64_t index, uint32_t head,
					live_block *block)
{
	block->site = head >> 8;
	block->size_bytes = head >> 2 & SIZE_FOLLOWS;
	if (block->size_bytes < SIZE_FOLLOWS)
		return true;
	uint32_t following = shadow_size_is_near(index, 0) ? LOAD(cell[1]) : 3;
	block->size_bytes = following >> 2;
	return LIKELY(!(following & 3)) || shadow_read_size(index, &block->size_bytes);
}

/* Returns the block's cell, or NULL if it is not recorded. */
static ALWAYS_INLINE shadow_cell *shadow_find(uintptr_t address, live_block *block)
{
	uint64_t index = shadow_index(address);
	shadow_cell *cell = shadow_cell_at(index);
	uint32_t head = cell ? LOAD(*cell) : 0;
	block->address = address;
	return (head & 3) == shadow_mark(address) && shadow_decode(cell, index, head, block) ? cell
											     : NULL;
}

static ALWAYS_INLINE void shadow_remove(shadow_cell *cell, const live_block *block)
{
	STORE(*cell, 0);
	if (block->size_bytes < SIZE_FOLLOWS)
		return;
	uint64_t index = shadow_index(block->address);
	if (LIKELY(shadow_size_is_near(index, block->size_bytes)))
		STORE(cell[1], 0);
	else
		shadow_clear_size(index, block->size_bytes);
}

/* False without memory. It reads nothing, so that a cache miss does not stall the program. */
static ALWAYS_INLINE bool shadow_insert(const live_block *block)
{
	uint64_t index = shadow_index(block->address);
	shadow_cell *cell = shadow_cell_at(index) ?: shadow_cell_make(index);
	if (UNLIKELY(!cell))
		return false;
	if (block->size_bytes >= SIZE_FOLLOWS) {
		if (LIKELY(shadow_size_is_near(index, block->size_bytes)))
			STORE(cell[1], (uint32_t)block->size_bytes << 2);
		else if (!shadow_write_size(index, block->size_bytes))
			return false;
	}
	uint32_t size_code = smaller(block->size_bytes, SIZE_FOLLOWS);
	STORE(*cell, block->site << 8 | size_code << 2 | shadow_mark(block->address));
	return true;
}
