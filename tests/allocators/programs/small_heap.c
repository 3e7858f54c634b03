/*
 * A small allocator with a list of free blocks for each size. Its free calls nothing. With
 * AS_MIMALLOC it has mimalloc's names and shape, since Debian has no static mimalloc.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#ifdef AS_MIMALLOC
#define malloc mi_malloc
#define calloc mi_calloc
#define realloc mi_realloc
#define free mi_free
#define refill _mi_malloc_generic
#define map_chunk mi_os_alloc
#endif
#ifdef INLINED
#define ENTRY __attribute__((used, always_inline)) inline
#else
#define ENTRY __attribute__((noinline))
#endif
#ifdef INLINED_FREE
#define FREEING_ENTRY __attribute__((used, always_inline)) inline
#else
#define FREEING_ENTRY ENTRY
#endif

void *malloc(size_t size_bytes);
void *calloc(size_t count, size_t size_bytes);
void *realloc(void *block, size_t size_bytes);
void free(void *block);

enum {
	CHUNK_BYTES = 64 << 20,
	HEADER_BYTES = 16,
	CLASSES = 256
};

static void *lists[CLASSES];
static char *next, *end;
static atomic_flag is_locked;

static __attribute__((noinline)) char *map_chunk(void)
{
	char *chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (chunk == MAP_FAILED)
		perror("mimalloc: no memory");
	madvise(chunk, CHUNK_BYTES, MADV_NOHUGEPAGE);
	return chunk;
}

static __attribute__((noinline)) void *refill(size_t units)
{
	static __thread volatile size_t refills;
	refills++;
	if ((size_t)(end - next) < (units + 1) * HEADER_BYTES)
		end = (next = map_chunk()) + CHUNK_BYTES;
	char *header = next;
	next += (units + 1) * HEADER_BYTES;
	*(size_t *)header = units;
	return header + HEADER_BYTES;
}

static inline size_t units_of(void *block)
{
	size_t units;
	__asm__("" : "+r"(block));
	memcpy(&units, (char *)block - HEADER_BYTES, sizeof(units));
	return units;
}

ENTRY void *malloc(size_t size_bytes)
{
	size_t units = size_bytes / HEADER_BYTES + 1;
	while (atomic_flag_test_and_set(&is_locked))
		continue;
	void *block = units < CLASSES ? lists[units] : NULL;
	if (block)
		lists[units] = *(void **)block;
	else
		block = refill(units);
	atomic_flag_clear(&is_locked);
	return block;
}

FREEING_ENTRY void free(void *block)
{
	if (!block || units_of(block) >= CLASSES)
		return;
	while (atomic_flag_test_and_set(&is_locked))
		continue;
	*(void **)block = lists[units_of(block)];
	lists[units_of(block)] = block;
	atomic_flag_clear(&is_locked);
}

ENTRY void *calloc(size_t count, size_t size_bytes)
{
	return memset(malloc(count * size_bytes), 0, count * size_bytes);
}

ENTRY void *realloc(void *block, size_t size_bytes)
{
	size_t old_bytes = block ? units_of(block) * HEADER_BYTES : 0;
	void *moved = malloc(size_bytes);
	if (block)
		memcpy(moved, block, old_bytes < size_bytes ? old_bytes : size_bytes);
	free(block);
	return moved;
}
