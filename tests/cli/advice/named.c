/* Names its mappings, whether or not the kernel can. Each name ends with the MiB that it should
 * get. */
#define _GNU_SOURCE 1
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#define MIB ((size_t)1 << 20)

static char *map(char *wanted, size_t size_bytes)
{
	return mmap(wanted, size_bytes, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | (wanted ? MAP_FIXED : 0), -1, 0);
}

static void name(char *start, size_t size_bytes, const char *text)
{
	errno = 0;
	int result = prctl(0x53564d41 /* PR_SET_VMA */, 0, start, size_bytes, text);
	printf("%d %d\n", result, errno);
}

int main(void)
{
	char *whole = map(NULL, 16 * MIB);
	name(whole, 16 * MIB, "outer 9");
	name(whole + 2 * MIB, 4 * MIB, "inner 4");
	name(whole + 8 * MIB, MIB, NULL);
	map(whole + 10 * MIB, 2 * MIB);

	name(whole, MIB, "no [brackets]");
	name(whole + 1, MIB, "unaligned");
	name(whole, MIB, (const char *)8);
	char too_long[81] = { 0 };
	name(whole, MIB, memset(too_long, 'x', 80));

	char *moved = map(NULL, MIB);
	name(moved, MIB, "moved 3");
	memset(mremap(moved, MIB, 3 * MIB, MREMAP_MAYMOVE), 1, 3 * MIB);

	name(map(NULL, 5 * MIB), 5 * MIB, "partition_alloc");
	return 0;
}
