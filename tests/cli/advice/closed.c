/*
 * Holds 32 MiB in a built-in jemalloc, which an innocent function uses first, and 8 MiB in a
 * mapping of its own, until its input ends.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *_rjem_malloc(size_t size_bytes);

enum {
	MIB = 1 << 20,
	BLOCK_BYTES = 1024,
};

static void *volatile last;

int main(void)
{
	last = _rjem_malloc(8);
	for (int i = 0; i < 32 * MIB / BLOCK_BYTES; i++)
		last = memset(_rjem_malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
	last = mmap(NULL, (size_t)8 * MIB, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
