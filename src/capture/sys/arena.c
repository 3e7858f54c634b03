#include "capture/sys/arena.h"

#include "capture/sys/system.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* Each chunk adds at least an eighth, so this many cover any address space. */
enum {
	CHUNK_LIMIT = 512,
	SMALLEST_CHUNK_BYTES = 1 << 20
};

typedef struct {
	_Atomic uintptr_t start, next;
	uintptr_t end;
} chunk;

static struct {
	chunk chunks[CHUNK_LIMIT];
	_Atomic size_t chunk_count, mapped_bytes;
	chunk *_Atomic current;
	atomic_bool ran_out;
} arena;

static bool add_chunk(size_t needed_bytes)
{
	size_t size_bytes = page_ceiling(
		larger(larger(needed_bytes, SMALLEST_CHUNK_BYTES), arena.mapped_bytes / 8));
	if (arena.chunk_count >= CHUNK_LIMIT)
		return false;
	long start = SYSTEM_CALL(SYS_mmap, NULL, size_bytes, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (system_failed(start))
		return false;
	/* Our tables are sparse, and a huge page would make all of one resident. */
	SYSTEM_CALL(SYS_madvise, start, size_bytes, MADV_NOHUGEPAGE);

	size_t index = arena.chunk_count++;
	if (index >= CHUNK_LIMIT)
		return false;
	arena.chunks[index].end = start + size_bytes;
	arena.chunks[index].next = start;
	arena.chunks[index].start = start;
	arena.mapped_bytes += size_bytes;
	arena.current = &arena.chunks[index];
	return true;
}

void *arena_take(size_t size_bytes)
{
	size_t alignment = size_bytes >= page_size() ? page_size() : size_bytes >= 64 ? 64 : 8;
	for (;;) {
		chunk *from = arena.current;
		uintptr_t next = from ? from->next : 0;
		uintptr_t start = (next + alignment - 1) & ~(alignment - 1);
		if (from && size_bytes <= from->end - start) {
			if (atomic_compare_exchange_weak(&from->next, &next, start + size_bytes))
				return (void *)start;
		} else if (!add_chunk(size_bytes)) {
			arena.ran_out = true;
			return NULL;
		}
	}
}

void arena_release(void *start, size_t size_bytes)
{
	uintptr_t first = page_ceiling((uintptr_t)start);
	uintptr_t end = page_floor((uintptr_t)start + size_bytes);
	if (first < end)
		SYSTEM_CALL(SYS_madvise, first, end - first, MADV_DONTNEED);
}

bool arena_ran_out(void)
{
	return arena.ran_out;
}

bool arena_chunk(size_t index, address_range *range)
{
	if (index >= smaller(arena.chunk_count, CHUNK_LIMIT))
		return false;
	range->start = arena.chunks[index].start;
	range->end = range->start ? arena.chunks[index].end : 0;
	return true;
}

uint64_t arena_resident_bytes(void)
{
	uint64_t pages = 0;
	address_range range;
	for (size_t i = 0; arena_chunk(i, &range); i++) {
		unsigned char resident[1024] = { 0 };
		while (range.start < range.end) {
			size_t count =
				smaller((range.end - range.start) / page_size(), sizeof(resident));
			if (SYSTEM_CALL(SYS_mincore, range.start, count * page_size(), resident) <
			    0)
				break;
			for (size_t page = 0; page < count; page++)
				pages += resident[page] & 1;
			range.start += count * page_size();
		}
	}
	return pages * page_size();
}
