/* Keeps 4,000,000 bytes in small blocks and a 4 MiB mapping, and holds 8 MiB more for a while. */
#include <stdlib.h>
#include <sys/mman.h>

enum {
	SMALL_COUNT = 4000,
	LARGE_COUNT = 8,
};

static void *volatile small[SMALL_COUNT], *volatile large[LARGE_COUNT], *volatile mapped;

static void keep_small(void)
{
	for (int i = 0; i < SMALL_COUNT; i++)
		small[i] = malloc(1000);
}

static void hold_large(void)
{
	for (int i = 0; i < LARGE_COUNT; i++)
		large[i] = malloc(1 << 20);
}

static void keep_mapping(void)
{
	mapped = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(void)
{
	keep_small();
	keep_mapping();
	hold_large();
	for (int i = 0; i < LARGE_COUNT; i++)
		free(large[i]);
	return 0;
}
