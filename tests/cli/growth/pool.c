/*
 * A pool of slabs that fills in the first quarter of the run. The load never stops: as in
 * memcached, each item then overwrites an old one. With an argument, the program sleeps once the
 * pool is full.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	SLAB_BYTES = 1 << 20,
	SLABS = 64,
	BATCH_MICROSECONDS = 20000,
};

static char *slabs[SLABS];

static char *new_slab(void)
{
	char *slab = malloc(SLAB_BYTES);
	if (!slab)
		abort();
	return memset(slab, 0xff, SLAB_BYTES);
}

int main(int argc, char **argv)
{
	(void)argv;
	for (int batch = 0; batch < (argc > 1 ? SLABS : 4 * SLABS); batch++) {
		char **slab = &slabs[batch % SLABS];
		if (!*slab)
			*slab = new_slab();
		memset(*slab, batch, SLAB_BYTES);
		usleep(BATCH_MICROSECONDS);
	}
	if (argc > 1)
		sleep(3);
	return 0;
}
