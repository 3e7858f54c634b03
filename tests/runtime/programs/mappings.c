/* Maps, splits, moves and drops memory. */
#include "cases.h"
#include "small_pages.h"

#include <sys/mman.h>
#include <sys/shm.h>

enum {
	WRITABLE = PROT_READ | PROT_WRITE,
	ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS
};

static inline __attribute__((always_inline)) char *mapped(void *start)
{
	REQUIRE(start != MAP_FAILED);
	return keep(start);
}

NAMED char *map_first(size_t size_bytes)
{
	char *start = mapped(mmap(NULL, size_bytes, WRITABLE, ANONYMOUS, -1, 0));
	return keep(memset(start, 1, size_bytes));
}

static void partial_unmap(void)
{
	char *start = map_first(8 * MIB);
	REQUIRE(munmap(start, MIB) == 0);
	REQUIRE(munmap(start + 3 * MIB, 2 * MIB) == 0);
	REQUIRE(munmap(start + 7 * MIB, MIB) == 0);
	REQUIRE(munmap(start + MIB + 1, MIB) == -1 && errno == EINVAL);
}

NAMED void map_over(void)
{
	char *start = map_first(8 * MIB) + 2 * MIB;
	keep(memset(mapped(mmap(start, 3 * MIB, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0)), 1, MIB));
	REQUIRE(mmap(start - MIB, MIB, WRITABLE, MAP_PRIVATE | MAP_FIXED, -1, 0) == MAP_FAILED);
}

NAMED void remap(void)
{
	char *grown = mapped(mremap(map_first(2 * MIB), 2 * MIB, 16 * MIB, MREMAP_MAYMOVE));
	REQUIRE(grown[2 * MIB - 1] == 1);
	mapped(mremap(grown, 16 * MIB, 6 * MIB, 0));
	char *target = map_first(4 * MIB);
	mapped(mremap(map_first(MIB), MIB, MIB, MREMAP_MAYMOVE | MREMAP_FIXED, target));
	REQUIRE(mremap(target + MIB, MIB, 2 * MIB, 0) == MAP_FAILED && errno == ENOMEM);
}

NAMED char *map_second(char *start)
{
	return mapped(mmap(start, MIB, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0));
}

/* The kernel sees one mapping here, where the runtime knows three. */
static void failing_remap(void)
{
	char *start = map_first(4 * MIB);
	map_second(start + MIB);
	REQUIRE(mremap(start, 3 * MIB, 8 * MIB, 0) == MAP_FAILED);
}

static void protect(void)
{
	char *start = map_first(8 * MIB);
	REQUIRE(mprotect(start + MIB, MIB, PROT_NONE) == 0);
	REQUIRE(mprotect(start + 4 * MIB, MIB, PROT_READ) == 0);
}

static void dont_need(void)
{
	REQUIRE(madvise(map_first(8 * MIB) + MIB, 5 * MIB, MADV_DONTNEED) == 0);
}

static void lazy_free(void)
{
	char *start = map_first(8 * MIB);
	REQUIRE(madvise(start, 6 * MIB, MADV_FREE) == 0);
	REQUIRE(madvise(start, 2 * MIB, MADV_DONTNEED) == 0);
}

/* Prints how much is resident, which depends on the huge pages that the kernel had. */
NAMED void huge_pages(void)
{
	allow_huge_pages();
	char *start = mapped(mmap(NULL, 16 * MIB, WRITABLE, ANONYMOUS, -1, 0));
	madvise(start, 16 * MIB, MADV_HUGEPAGE);
	start[4 * MIB] = start[10 * MIB] = 1;
	static unsigned char pages[16 * MIB / 4096];
	REQUIRE(mincore(start, 16 * MIB, pages) == 0);
	size_t resident_bytes = 0;
	for (size_t i = 0; i < sizeof(pages); i++)
		resident_bytes += (pages[i] & 1) * (size_t)getpagesize();
	madvise(start, 16 * MIB, MADV_NOHUGEPAGE);
	FILE *note = fopen("resident", "w");
	REQUIRE(note && fprintf(note, "%zu\n", resident_bytes) > 0 && fclose(note) == 0);
}

NAMED void huge_reserved(void)
{
	keep(mmap(NULL, 4 * MIB, WRITABLE, ANONYMOUS | MAP_HUGETLB | MAP_NORESERVE, -1, 0));
}

static void huge(void)
{
	huge_pages();
	huge_reserved();
}

NAMED void map_memfd(void)
{
	int fd = memfd_create("shared", 0);
	REQUIRE(ftruncate(fd, 4 * MIB) == 0);
	keep(memset(mapped(mmap(NULL, 4 * MIB, WRITABLE, MAP_SHARED, fd, 0)), 1, 3 * MIB));
}

NAMED void attach_segment(void)
{
	int id = shmget(IPC_PRIVATE, 2 * MIB, 0600);
	char *start = shmat(id, NULL, 0), *again = shmat(id, NULL, 0);
	REQUIRE(shmctl(id, IPC_RMID, NULL) == 0 && shmdt(mapped(again)) == 0);
	keep(memset(mapped(start), 1, MIB));
}

static void shared(void)
{
	map_memfd();
	attach_segment();
}

NAMED void reserve(void)
{
	size_t size_bytes = (size_t)1 << 40;
	char *start = mapped(mmap(NULL, size_bytes, PROT_NONE, ANONYMOUS | MAP_NORESERVE, -1, 0));
	REQUIRE(mprotect(start + size_bytes / 2, MIB, WRITABLE) == 0);
	keep(memset(start + size_bytes / 2, 1, MIB));
}

NAMED void map_many(void)
{
	/* Neighbours that differ in protection are not merged. */
	for (int i = 0; i < 30000; i++) {
		char *page =
			mapped(mmap(NULL, 4096, i % 2 ? WRITABLE : PROT_READ, ANONYMOUS, -1, 0));
		if (i % 2)
			*page = 1;
	}
}

NAMED void move_break(void)
{
	/* With a block of its own, malloc has made its heap before we move the end of it. */
	free(keep(malloc(1)));
	keep(memset(mapped(sbrk(4 * MIB)), 1, 4 * MIB));
	REQUIRE(brk((char *)sbrk(0) - MIB) == 0);
}

CASES({ "partial-unmap", partial_unmap }, { "fixed", map_over }, { "remap", remap },
      { "failing-remap", failing_remap }, { "protect", protect }, { "dont-need", dont_need },
      { "lazy-free", lazy_free }, { "huge", huge }, { "shared", shared }, { "reserve", reserve },
      { "many", map_many }, { "break", move_break })
