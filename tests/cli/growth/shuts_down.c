/*
 * A worker rests, and then writes to the pages that it has inherited. With an argument that is its
 * work, and otherwise it only frees most of its blocks before it exits.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	BLOCKS = 8000,
	BLOCK_BYTES = 4000,
};

static char *volatile blocks[BLOCKS];

int main(int argc, char **argv)
{
	(void)argv;
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = memset(malloc(BLOCK_BYTES), 1, BLOCK_BYTES);
	if (fork())
		return wait(NULL) < 0;
	sleep(6);
	for (int i = 0; i < BLOCKS; i++)
		if (argc > 1)
			blocks[i][0]++;
		else if (i % 2)
			free(blocks[i]);
	usleep(argc > 1 ? 500000 : 0);
	return 0;
}
