/*
 * Uses the allocator whose functions are PREFIX followed by malloc, realloc and free. It is built
 * as a program or as a plugin. Each argument is a step:
 *
 *   keep      keeps 20,000 blocks of 200 bytes, and one that grows to 3,000,000
 *   tiny      keeps 20,000 blocks of 8 bytes
 *   churn     four threads allocate, check and free blocks
 *   lose      loses 20,000 blocks of 800 bytes
 *   batch     allocates 20,000 blocks of 800 bytes, and then frees them all
 *   discard   with AS_JEMALLOC, fills an arena with such blocks and resets it
 *   rest      churns, and answers each line of its input after a keep, or a batch if it says so
 */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef PREFIX
#define PREFIX
#endif
#define JOIN(a, b) a##b
#define NAME(prefix, name) JOIN(prefix, name)
#define ALLOCATE NAME(PREFIX, malloc)
#define RESIZE NAME(PREFIX, realloc)
#define RELEASE NAME(PREFIX, free)
#define NAMED __attribute__((noinline, noclone))

void *ALLOCATE(size_t size_bytes);
void *RESIZE(void *block, size_t size_bytes);
void RELEASE(void *block);
int main(int count, char **steps);

enum {
	COUNT = 20000,
	THREADS = 4,
	SLOTS = 64
};

static void *volatile newest, *volatile grown, *volatile last;
static atomic_bool churns_on;

static inline void link_block(void *block, size_t size_bytes)
{
	memset(block, 1, size_bytes);
	*(void **)block = newest;
	newest = block;
}

static NAMED void keep_blocks(void)
{
	for (int i = 0; i < COUNT; i++)
		link_block(ALLOCATE(200), 200);
}

static NAMED void keep_tiny(void)
{
	for (int i = 0; i < COUNT; i++)
		link_block(ALLOCATE(8), 8);
}

static NAMED void grow_block(void)
{
	for (size_t size_bytes = 30; size_bytes <= 3000000; size_bytes *= 10)
		grown = memset(RESIZE(grown, size_bytes), 1, size_bytes);
}

static NAMED void lose_blocks(void)
{
	for (int i = 0; i < COUNT; i++)
		last = memset(ALLOCATE(800), 1, 800);
	last = NULL;
}

static NAMED void run_batch(void)
{
	static void *volatile blocks[COUNT];
	for (int i = 0; i < COUNT; i++)
		blocks[i] = memset(ALLOCATE(800), 1, 800);
	for (int i = 0; i < COUNT; i++) {
		RELEASE(blocks[i]);
		blocks[i] = NULL;
	}
}

#ifdef AS_JEMALLOC
void *NAME(PREFIX, mallocx)(size_t size_bytes, int flags);
int NAME(PREFIX, mallctl)(const char *name, void *old, size_t *old_bytes, void *new, size_t bytes);

static NAMED void discard_arena(void)
{
	unsigned arena;
	int error =
		NAME(PREFIX, mallctl)("arenas.create", &arena, &(size_t){ sizeof(arena) }, NULL, 0);
	/* MALLOCX_ARENA and MALLOCX_TCACHE_NONE */
	for (int i = 0; i < COUNT; i++)
		memset(NAME(PREFIX, mallocx)(800, (arena + 1) << 20 | 256), 1, 800);
	char name[32];
	snprintf(name, sizeof(name), "arena.%u.reset", arena);
	error |= NAME(PREFIX, mallctl)(name, NULL, NULL, NULL, 0);
	assert(!error);
}
#endif

static NAMED void *churn(void *data)
{
	unsigned *slots[SLOTS] = { 0 }, state = 1;
	for (int i = 0; i < COUNT || churns_on; i += i < COUNT) {
		state = state * 1103515245 + 12345;
		unsigned at = state >> 16 & (SLOTS - 1);
		assert(!slots[at] || *slots[at] == at);
		size_t size_bytes = 40 + (state >> 22);
		if (state >> 12 & 7) {
			RELEASE(slots[at]);
			slots[at] = ALLOCATE(size_bytes);
		} else {
			slots[at] = RESIZE(slots[at], size_bytes);
		}
		*slots[at] = at;
	}
	for (int i = 0; i < SLOTS; i++)
		RELEASE(slots[i]);
	return data;
}

static void run_threads(int rests)
{
	pthread_t threads[THREADS];
	int count = rests ? 1 : THREADS;
	churns_on = rests;
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, churn, NULL);
	for (char line[64];
	     rests && printf("%d\n", getpid()) && !fflush(stdout) && fgets(line, 64, stdin);)
		(line[0] == 'b' ? run_batch : keep_blocks)();
	churns_on = 0;
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

int main(int count, char **steps)
{
	for (int i = 1; i < count; i++) {
		if (strcmp(steps[i], "keep") == 0) {
			keep_blocks();
			grow_block();
		} else if (strcmp(steps[i], "tiny") == 0) {
			keep_tiny();
		} else if (strcmp(steps[i], "lose") == 0) {
			lose_blocks();
		} else if (strcmp(steps[i], "batch") == 0) {
			run_batch();
#ifdef AS_JEMALLOC
		} else if (strcmp(steps[i], "discard") == 0) {
			discard_arena();
#endif
		} else {
			run_threads(strcmp(steps[i], "rest") == 0);
		}
	}
	puts("done");
	return 0;
}
