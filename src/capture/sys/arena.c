#include "capture/sys/arena.h"

#include "capture/sys/system.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

/* Each chunk adds at least an eighth, so this many cover any address space. */
enum {
	CHUNK_LIMIT = 512,
	SMALLEST_CHUNK_BYTES = 1 << 20,
	SMALLEST_LASTING_CHUNK_BYTES = 256 << 10
};

typedef struct {
	atomic_bool is_taken;
	_Atomic uintptr_t start, next;
	uintptr_t end;
	bool is_lasting;
} chunk;

/* The chunks of one lifetime. */
typedef struct {
	chunk *_Atomic current;
	_Atomic size_t mapped_bytes;
} chunk_series;

static struct {
	chunk chunks[CHUNK_LIMIT];
	_Atomic size_t chunk_count;
	chunk_series ordinary, lasting;
	chunk *_Atomic reserve;
	_Atomic long reserve_user; /* The thread that may use the reserve, or 0. */
	atomic_bool ran_out, is_closed;
} arena;

void *map_unlocked_pages(size_t size_bytes)
{
	/*
	 * After mlockall(MCL_FUTURE), a new mapping is locked, filled and counted against the
	 * limit. So this maps one page that cannot be filled, unlocks it, and only then makes it
	 * grow.
	 */
	long page = SYSTEM_CALL(SYS_mmap, NULL, page_size(), PROT_NONE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (system_failed(page))
		return NULL;
	if (SYSTEM_CALL(SYS_madvise, page, page_size(), MADV_DONTNEED) == -EINVAL)
		SYSTEM_CALL(SYS_munlock, page, page_size());
	long start = SYSTEM_CALL(SYS_mremap, page, page_size(), size_bytes, MREMAP_MAYMOVE);
	if (system_failed(start)) {
		SYSTEM_CALL(SYS_munmap, page, page_size());
		return NULL;
	}
	/* Our tables are sparse, and a huge page would make all of one resident. */
	SYSTEM_CALL(SYS_madvise, start, size_bytes, MADV_NOHUGEPAGE);
	if (SYSTEM_CALL(SYS_mprotect, start, size_bytes, PROT_READ | PROT_WRITE) == 0)
		return (void *)start;
	SYSTEM_CALL(SYS_munmap, start, size_bytes);
	return NULL;
}

static chunk *take_record(void)
{
	for (size_t i = 0; i < CHUNK_LIMIT; i++) {
		if (arena.chunks[i].is_taken || atomic_exchange(&arena.chunks[i].is_taken, true))
			continue;
		size_t count = arena.chunk_count;
		while (count <= i &&
		       !atomic_compare_exchange_weak(&arena.chunk_count, &count, i + 1))
			;
		return &arena.chunks[i];
	}
	return NULL;
}

static chunk *map_chunk(chunk_series *series, size_t needed_bytes)
{
	bool is_lasting = series == &arena.lasting;
	size_t smallest_bytes = is_lasting ? SMALLEST_LASTING_CHUNK_BYTES : SMALLEST_CHUNK_BYTES;
	size_t size_bytes = page_ceiling(
		larger(larger(needed_bytes, smallest_bytes), series->mapped_bytes / 8));
	chunk *added = take_record();
	if (!added)
		return NULL;
	uintptr_t start = (uintptr_t)map_unlocked_pages(size_bytes);
	if (!start) {
		added->is_taken = false;
		return NULL;
	}
	added->is_lasting = is_lasting;
	added->end = start + size_bytes;
	added->next = start;
	added->start = start;
	series->mapped_bytes += size_bytes;
	return added;
}

static bool add_chunk(chunk_series *series, size_t needed_bytes)
{
	chunk *added = map_chunk(series, needed_bytes);
	if (!added && series == &arena.ordinary && arena.reserve_user == SYSTEM_CALL(SYS_gettid))
		added = atomic_exchange(&arena.reserve, NULL);
	if (added)
		series->current = added;
	return added;
}

void arena_keep_reserve(void)
{
	if (!arena.reserve && !arena.is_closed)
		arena.reserve = map_chunk(&arena.ordinary, 0);
}

void arena_allow_reserve(bool is_allowed)
{
	arena.reserve_user = is_allowed ? SYSTEM_CALL(SYS_gettid) : 0;
}

static void *take(chunk_series *series, size_t size_bytes)
{
	size_t alignment = size_bytes >= page_size() ? page_size() : size_bytes >= 64 ? 64 : 8;
	for (;;) {
		chunk *from = series->current;
		uintptr_t next = from ? from->next : 0;
		uintptr_t start = (next + alignment - 1) & ~(alignment - 1);
		if (from && size_bytes <= from->end - start) {
			if (atomic_compare_exchange_weak(&from->next, &next, start + size_bytes))
				return (void *)start;
		} else if (!add_chunk(series, size_bytes)) {
			arena.ran_out = true;
			return NULL;
		}
	}
}

void *arena_take(size_t size_bytes)
{
	return arena.is_closed ? NULL : take(&arena.ordinary, size_bytes);
}

void *arena_take_lasting(size_t size_bytes)
{
	return take(&arena.lasting, size_bytes);
}

void arena_release(void *start, size_t size_bytes)
{
	uintptr_t first = page_ceiling((uintptr_t)start);
	uintptr_t end = page_floor((uintptr_t)start + size_bytes);
	if (first < end)
		SYSTEM_CALL(SYS_madvise, first, end - first, MADV_DONTNEED);
}

void arena_clear(void *start, size_t size_bytes)
{
	uintptr_t first = smaller(page_ceiling((uintptr_t)start), (uintptr_t)start + size_bytes);
	uintptr_t end = larger(page_floor((uintptr_t)start + size_bytes), first);
	memset(start, 0, first - (uintptr_t)start);
	memset((void *)end, 0, (uintptr_t)start + size_bytes - end);
	/* The kernel refuses for locked pages. */
	if (first < end && SYSTEM_CALL(SYS_madvise, first, end - first, MADV_DONTNEED) != 0)
		memset((void *)first, 0, end - first);
}

void arena_open(void)
{
	arena.is_closed = arena.ran_out = false;
}

void arena_close(void)
{
	arena.is_closed = true;
}

void arena_unmap(void)
{
	arena.ordinary.current = arena.reserve = NULL;
	address_range extent;
	for (size_t i = 0; arena_chunk(i, &extent); i++) {
		if (extent.start && !arena.chunks[i].is_lasting) {
			arena.chunks[i].start = 0;
			SYSTEM_CALL(SYS_munmap, extent.start, extent.end - extent.start);
			arena.chunks[i].is_taken = false;
		}
	}
	arena.ordinary.mapped_bytes = 0;
}

uint64_t arena_unmappable_bytes(void)
{
	return arena.ordinary.mapped_bytes;
}

bool arena_ran_out(void)
{
	return arena.ran_out;
}

bool arena_chunk(size_t index, address_range *extent)
{
	if (index >= arena.chunk_count)
		return false;
	extent->start = arena.chunks[index].start;
	extent->end = extent->start ? arena.chunks[index].end : 0;
	return true;
}
