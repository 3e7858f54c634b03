/*
 * Shadow memory: the bucket and size of each live block, in a three-level table that is indexed by
 * the block's address. A block's cell belongs to whoever holds the block, so there is no lock. The
 * table has the heap's own locality, and can be read in address order.
 *
 * A cell of four bytes stands for 32 bytes under glibc, whose blocks are at least that far apart.
 * Python's smallest objects are closer, so those at odd multiples of 16 go to a second plane. Under
 * other allocators a cell stands for 16 bytes. Either way, each plane has a twin for the odd
 * multiples of 8, which an allocator may hand out that is loaded after the table was made.
 *
 *   A block's cell holds, from the top bit down: the bucket (24 bits), the size (6 bits), which
 * half of the cell's bytes the block starts in, and a 1. A size of SIZE_FOLLOWS or more goes in the
 * next cell instead: its low 30 bits, whether a third cell has the rest, and a 0.
 *
 * Blocks of SHADOW_LARGE_BYTES or more have a coarse plane to themselves, with two cells for that
 * many bytes. The first holds the bucket, where in those bytes the block starts (7 bits), and a 1.
 */
#pragma once

#include "format/shadow_layout.h"
#include "runtime/core/runtime.h"

typedef _Atomic uint32_t shadow_cell;

typedef struct {
	_Alignas(64) shadow_cell *_Atomic cells;
	/* The pages of cells that are in use. Reading another would make the kernel map it. */
	_Atomic uint64_t used[(1 << SHADOW_LEAF_BITS) / SHADOW_PAGE_CELLS / 64];
} shadow_leaf;

_Static_assert(sizeof(shadow_leaf) == SHADOW_LEAF_BYTES, "the command reads leaves too");

typedef struct {
	unsigned shift, mark_shift;
	bool is_for_glibc;
	shadow_leaf *_Atomic *branches;
} shadow_table;

extern INTERNAL shadow_table shadow;

enum {
	GROUP_BRANCHES = 1024,
	GROUP_LEAVES = BRANCH_LEAVES / 64,
	LEAF_GROUP_WORDS = 61
};

/*
 * A bit for each group of branches, and of leaves, that may be in use. Walks pass over the others,
 * since reading each untouched page of the tables would cost a page fault. Branches may share a
 * word.
 */
typedef struct {
	_Atomic uint64_t branches, leaves[LEAF_GROUP_WORDS];
} shadow_groups;

_Static_assert(ALL_BRANCHES <= 64 * GROUP_BRANCHES, "each group of branches needs a bit");

extern INTERNAL shadow_groups shadow_used_groups;

typedef struct {
	uintptr_t address;
	uint64_t size_bytes;
	uint32_t bucket;
} live_block;

/* Receives count blocks. The array is good only until it returns. */
typedef void block_visitor(const live_block *blocks, size_t count, void *data);

/* Scratch space for shadow_walk(), which is too large for a small stack. */
typedef struct {
	uint16_t heads[SHADOW_PAGE_CELLS + 1];
	live_block blocks[2 * SHADOW_PAGE_CELLS], merged[SHADOW_PAGE_CELLS / 2];
} shadow_batch;

/* Makes the empty table, with cells that suit the allocator. Returns false if memory ran out. */
bool shadow_start(bool is_glibc);

/*
 * Calls visit with every block, in address order and some hundreds at a time. Other threads may
 * insert and remove meanwhile; such blocks may be missed, but none is seen half written.
 */
void shadow_walk(shadow_batch *batch, block_visitor *visit, void *data);

/*
 * Releases the shadow's pages for a removed block if they are empty. No other thread may be
 * writing.
 */
void shadow_trim(const live_block *block);

/* The same for the page that starts at an index, and a way to visit each page that is in use. */
void shadow_trim_page(uint64_t index);
void shadow_each_page(void (*visit)(uint64_t index));

/* Gives a block that shadow_find() returned another bucket, unless it has been removed since. */
void shadow_move(shadow_cell *cell, uint32_t old_bucket, uint32_t bucket);

/* Returns the index of the cell for an address. */
static inline uint64_t shadow_index(uintptr_t address)
{
	uint64_t plane = (address & 8) << (SHADOW_ADDRESS_BITS - 3);
	return ((address & ADDRESS_MASK) | plane) >> shadow.shift;
}

/* The same for the coarse plane, and the low byte of the cell there. */
static inline uint64_t shadow_coarse_index(uintptr_t address)
{
	return SHADOW_COARSE_PLANE + (address & ADDRESS_MASK) / SHADOW_LARGE_BYTES * 2;
}

static inline uint8_t shadow_coarse_mark(uintptr_t address)
{
	return address % SHADOW_LARGE_BYTES >> 2 | 1;
}

/* Whether a block would share a cell with the one before it, if it is one of Python's objects. */
static inline bool shadow_is_packed(uintptr_t address, uint64_t size_bytes)
{
	return size_bytes <= 16 && address & 16 && shadow.is_for_glibc;
}

static inline uint64_t shadow_index_of(const live_block *block)
{
	return block->size_bytes < SHADOW_LARGE_BYTES ? shadow_index(block->address)
						      : shadow_coarse_index(block->address);
}

/* Returns the low two bits of the cell of a block at this address. */
static inline uint32_t shadow_mark(uintptr_t address)
{
	return (address >> shadow.mark_shift & 2) | 1;
}

/* Returns the cell at an index, or NULL if its page of the shadow is not in use. */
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

/* The slow paths of the functions below: new pages, and sizes that need cells on another page. */
shadow_cell *shadow_cell_make(uint64_t index);
bool shadow_read_size(uint64_t index, uint64_t *size_bytes);
bool shadow_write_size(uint64_t index, uint64_t size_bytes);
void shadow_clear_size(uint64_t index, uint64_t size_bytes);
shadow_cell *shadow_find_elsewhere(uintptr_t address, live_block *block);
bool shadow_insert_large(live_block block);

/* Reads the bucket and size from a coarse cell that holds head. False if it has just changed. */
bool shadow_read_large(shadow_cell *cell, uint64_t index, uint32_t head, live_block *block);

/* Whether a size fits in the one cell after this one, on the same page. */
static inline bool shadow_size_is_near(const shadow_cell *cell, uint64_t size_bytes)
{
	return (uintptr_t)(cell + 1) % (SHADOW_PAGE_CELLS * sizeof(*cell)) && size_bytes < 1 << 30;
}

/* Reads the bucket and size from a cell that holds head. Returns false if it has just changed. */
static ALWAYS_INLINE bool shadow_decode(shadow_cell *cell, uint64_t index, uint32_t head,
					live_block *block)
{
	block->bucket = head >> 8;
	block->size_bytes = head >> 2 & SIZE_FOLLOWS;
	if (block->size_bytes < SIZE_FOLLOWS)
		return true;
	uint32_t following = shadow_size_is_near(cell, 0) ? LOAD(cell[1]) : 3;
	block->size_bytes = following >> 2;
	if (LIKELY(!(following & 3)))
		return true;
	/* Through a copy, so that the fast path can keep *block in registers. */
	uint64_t size_bytes;
	bool is_whole = shadow_read_size(index, &size_bytes);
	block->size_bytes = size_bytes;
	return is_whole;
}

/* Fills *block with the block at an address and returns its cell; or NULL if none is recorded. */
static ALWAYS_INLINE shadow_cell *shadow_find(uintptr_t address, live_block *block)
{
	uint64_t index = shadow_index(address);
	shadow_cell *cell = shadow_cell_at(index);
	uint32_t head = cell ? LOAD(*cell) : 0;
	block->address = address;
	if (LIKELY((head & 3) == shadow_mark(address)))
		return shadow_decode(cell, index, head, block) ? cell : NULL;
	/* Through a copy, so that the fast path can keep *block in registers. */
	live_block other = { .address = address };
	cell = shadow_find_elsewhere(address, &other);
	*block = other;
	return cell;
}

/* Removes a block that shadow_find() returned. */
static ALWAYS_INLINE void shadow_remove(shadow_cell *cell, const live_block *block)
{
	STORE(*cell, 0);
	if (block->size_bytes < SIZE_FOLLOWS)
		return;
	if (LIKELY(shadow_size_is_near(cell, block->size_bytes)))
		STORE(cell[1], 0);
	else
		shadow_clear_size(shadow_index_of(block), block->size_bytes);
}

/*
 * Records a block, in place of any at its address. Returns false if memory ran out. It does not
 * read the cell, so that a cache miss does not stall the program. Unless it may be one of Python's
 * objects, it stays out of the second plane, whose pages would then be needed all over the heap.
 */
static ALWAYS_INLINE bool shadow_insert_as(const live_block *block, bool may_be_object)
{
	if (UNLIKELY(block->size_bytes >= SHADOW_LARGE_BYTES))
		return shadow_insert_large(*block);
	uint64_t index = shadow_index(block->address);
	if (may_be_object && shadow_is_packed(block->address, block->size_bytes))
		index += SHADOW_SECOND_PLANE;
	shadow_cell *cell = shadow_cell_at(index) ?: shadow_cell_make(index);
	if (UNLIKELY(!cell))
		return false;
	if (block->size_bytes >= SIZE_FOLLOWS) {
		if (LIKELY(shadow_size_is_near(cell, block->size_bytes)))
			STORE(cell[1], (uint32_t)block->size_bytes << 2);
		else if (!shadow_write_size(index, block->size_bytes))
			return false;
	}
	uint32_t size_code = smaller(block->size_bytes, SIZE_FOLLOWS);
	STORE(*cell, block->bucket << 8 | size_code << 2 | shadow_mark(block->address));
	return true;
}

/* The same for a block of any allocator. */
bool shadow_insert(const live_block *block);
