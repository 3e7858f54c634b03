/* Programs for the report to show. usage: story plain | hostile NAME | long */
#include "runtime/dmprof.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	MIB = 1 << 20,
	TREE_DEPTH = 10,
	LONG_DUMP_COUNT = 1000,
};

static void *kept[1 << TREE_DEPTH];

static void load_index(void)
{
	kept[0] = memset(malloc(8 * MIB), 1, 8 * MIB);
}

static void fill_cache(void)
{
	for (size_t i = 1; i <= 200; i++)
		kept[i] = memset(malloc(MIB / 16), 1, MIB / 16);
}

static void map_arena(void)
{
	memset(mmap(NULL, 4 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 3 * MIB);
}

static void reach(const char *label)
{
	dmprof_checkpoint(label, 0);
	dmprof_dump(label);
}

static void tell_plain(void)
{
	reach("started");
	load_index();
	reach("loaded");
	fill_cache();
	reach("cached");
	free(kept[0]);
	map_arena();
	reach("mapped");
}

/* The test renames load_index in the executable. */
static void *tell_hostile(void *name)
{
	pthread_setname_np(pthread_self(), "</script>\"\xff");
	reach("started");
	DMPROF_SPAN(name);
	load_index();
	reach(name);
	return NULL;
}

/* Each leaf has a stack of its own, whose size changes at random. */
static void resize_tree(size_t leaf, unsigned depth)
{
	if (depth < TREE_DEPTH) {
		resize_tree(2 * leaf, depth + 1);
		resize_tree(2 * leaf + 1, depth + 1);
		return;
	}
	size_t size_bytes = 1 + random() % 2000;
	free(kept[leaf]);
	kept[leaf] = memset(malloc(size_bytes), 1, size_bytes);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (argc == 2 && strcmp(argv[1], "plain") == 0) {
		tell_plain();
	} else if (argc == 3 && pthread_create(&thread, NULL, tell_hostile, argv[2]) == 0) {
		pthread_join(thread, NULL);
	} else {
		for (size_t i = 0; i < LONG_DUMP_COUNT; i++) {
			resize_tree(0, 0);
			dmprof_dump("step");
		}
	}
	return 0;
}
