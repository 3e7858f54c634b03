/*
 * How pymalloc, CPython's allocator for objects of up to 512 bytes, lays out its memory. It maps
 * arenas and cuts them into aligned pools, each of which holds blocks of one size.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The text of a dump's pieces that are its arenas. */
#define PYMALLOC_NAME "pymalloc"

enum {
	PYMALLOC_POOL_BYTES = 16 << 10,
	PYMALLOC_SMALL_POOL_BYTES = 4 << 10, /* Until 3.9, and in builds with no radix tree. */
	PYMALLOC_ARENA_POOLS = 64, /* One fewer fit in an arena that is not aligned as they are. */
	PYMALLOC_GRAIN_BYTES = 16,
	PYMALLOC_LARGEST_BYTES = 512,
};

/* It stays valid when the pool's last block is freed. */
typedef struct {
	uint32_t used_count, padding;
	uint64_t first_free; /* Each free block begins with the address of the next. */
	uint64_t next_pool, previous_pool;
	uint32_t arena, size_class;
	uint32_t carved_end; /* The offset of the first block that has never been used or listed. */
	uint32_t last_offset; /* The highest at which a block could begin. */
} pymalloc_pool;

static inline uint32_t pymalloc_block_bytes(const pymalloc_pool *pool)
{
	return (pool->size_class + 1) * PYMALLOC_GRAIN_BYTES;
}

/* Returns the size of the pool at an address, or 0 if the header is not a pool's. */
static inline uint32_t pymalloc_pool_bytes(const pymalloc_pool *pool, uint64_t address)
{
	if (pool->size_class >= PYMALLOC_LARGEST_BYTES / PYMALLOC_GRAIN_BYTES)
		return 0;
	uint32_t block_bytes = pymalloc_block_bytes(pool);
	uint32_t size_bytes = pool->last_offset + block_bytes;
	uint32_t carved_bytes = pool->carved_end - (uint32_t)sizeof(*pool);
	bool is_pool =
		(size_bytes == PYMALLOC_POOL_BYTES || size_bytes == PYMALLOC_SMALL_POOL_BYTES) &&
		address % size_bytes == 0 && pool->carved_end > sizeof(*pool) &&
		pool->carved_end <= size_bytes && carved_bytes % block_bytes == 0 &&
		pool->used_count <= carved_bytes / block_bytes &&
		(!pool->first_free || pool->first_free - address < size_bytes);
	return is_pool ? size_bytes : 0;
}
