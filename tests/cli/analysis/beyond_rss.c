/*
 * Holds memory that RSS hides or overstates, in the way that the argument names. It exits with 77
 * if the kernel does not allow that way.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1L << 20)
#define NOINLINE __attribute__((noinline))

enum {
	UNSUPPORTED = 77,
	STEPS = 48,
	STEP_MICROSECONDS = 25000,
};

static char *advised(char *start, long size_bytes, int advice)
{
	if (start == MAP_FAILED)
		exit(UNSUPPORTED);
	madvise(start, size_bytes, advice);
	return start;
}

/* A macro, so that the function that uses it owns the mapping. */
#define MAP(size_bytes, advice)                                                                    \
	advised(mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,                                     \
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0),                          \
		size_bytes, advice)

static long huge_kib(void)
{
	char line[256];
	long size_kib = 0;
	FILE *file = fopen("/proc/self/smaps_rollup", "r");
	while (fgets(line, sizeof(line), file))
		if (strncmp(line, "AnonHugePages:", 14) == 0)
			size_kib = strtol(line + 14, NULL, 10);
	fclose(file);
	return size_kib;
}

static NOINLINE void make_slots(void)
{
	char *slots = MAP(130 * MIB, MADV_HUGEPAGE);
	for (long i = 1; i <= 64; i++)
		slots[i * 2 * MIB] = 1;
	if (huge_kib() < 64 * 1024)
		exit(UNSUPPORTED);
}

static NOINLINE void map_views(void)
{
	int file = memfd_create("heap", 0);
	if (ftruncate(file, 64 * MIB) != 0)
		abort();
	for (int i = 0; i < 3; i++)
		memset(mmap(NULL, 64 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), 1,
		       64 * MIB);
}

static NOINLINE void lock_keys(void)
{
	if (mlock(MAP(6 * MIB, MADV_NOHUGEPAGE), 6 * MIB) != 0)
		exit(UNSUPPORTED);
}

static NOINLINE void spool_uploads(void)
{
	static char data[2 * MIB];
	for (int i = 0; i < STEPS; i++, usleep(STEP_MICROSECONDS))
		if (write(memfd_create("upload", 0), data, sizeof(data)) < 0)
			abort();
}

static NOINLINE void recycle_arena(void)
{
	char *arena = MAP(STEPS * 2 * MIB, MADV_NOHUGEPAGE);
	for (int i = 0; i < STEPS; i++, usleep(STEP_MICROSECONDS))
		if (madvise(memset(arena + i * 2 * MIB, 1, 2 * MIB), 2 * MIB, MADV_FREE) != 0)
			exit(UNSUPPORTED);
}

/* Reading leaves nothing resident, but takes a page table for each 2 MiB. */
static NOINLINE void leak_reservations(void)
{
	for (int i = 0; i < STEPS; i++, usleep(STEP_MICROSECONDS)) {
		const volatile char *start = MAP(256 * MIB, MADV_NOHUGEPAGE);
		for (long offset = 0; offset < 256 * MIB; offset += 2 * MIB)
			(void)start[offset];
	}
}

static NOINLINE void leak_plainly(void)
{
	for (int i = 0; i < STEPS; i++, usleep(STEP_MICROSECONDS))
		memset(MAP(2 * MIB, MADV_NOHUGEPAGE), 1, 2 * MIB);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} ways[] = {
		{ "huge", make_slots },    { "thrice", map_views },
		{ "locked", lock_keys },   { "memfds", spool_uploads },
		{ "lazy", recycle_arena }, { "tables", leak_reservations },
		{ "plain", leak_plainly },
	};
	for (size_t i = 0; argc > 1 && i < sizeof(ways) / sizeof(*ways); i++)
		if (strcmp(argv[1], ways[i].name) == 0)
			ways[i].run();
	return 0;
}
