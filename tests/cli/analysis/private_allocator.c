/*
 * Fills anonymous mappings in the way that its argument names:
 *   reserved  a bump allocator reserves 1 GiB for a tiny request, and later ones use 48 MiB of it
 *   late      the same with 24 MiB, all of which is used, over a second
 *   twice     the same as reserved, from two stacks
 *   own       a function maps 48 MiB for itself and fills it at once
 */
#include "runtime/dmprof.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static char *next;

static void reserve(size_t size_bytes, int flags)
{
	next = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
		    -1, 0);
	if (next == MAP_FAILED)
		abort();
}

static void use(size_t size_bytes)
{
	memset(next, 1, size_bytes);
	next += size_bytes;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "reserved";
	if (strcmp(way, "twice") == 0) {
		reserve(1024 * MIB, MAP_NORESERVE);
		use(16 * MIB);
	}
	if (strcmp(way, "reserved") == 0 || strcmp(way, "twice") == 0) {
		reserve(1024 * MIB, MAP_NORESERVE);
		use(48 * MIB);
		return 0;
	}
	int is_late = strcmp(way, "late") == 0;
	reserve((is_late ? 24 : 48) * MIB, is_late ? 0 : MAP_POPULATE);
	for (int step = 0; step < 12; step++) {
		use(2 * MIB);
		usleep(100000);
		dmprof_dump("step");
	}
	return 0;
}
