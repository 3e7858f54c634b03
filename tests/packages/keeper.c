/*
 * Keeps 32 MiB in keep_blocks. With an argument, it creates the file of that name and then keeps
 * allocating, slowly, for half a minute.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 64 * 1024,
	KEPT_COUNT = 512,
	LATER_COUNT = 300
};

static void *volatile blocks[KEPT_COUNT + LATER_COUNT];

static void keep_blocks(void)
{
	for (int i = 0; i < KEPT_COUNT; i++)
		blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
}

static void keep_growing(void)
{
	for (int i = 0; i < LATER_COUNT; i++) {
		blocks[KEPT_COUNT + i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
		usleep(100000);
	}
}

int main(int argc, char **argv)
{
	keep_blocks();
	if (argc > 1 && creat(argv[1], 0600) >= 0)
		keep_growing();
	return 0;
}
