/*
 * Builds a program at random from a seed: its threads, its sizes, and its ways of taking and
 * releasing memory. The function `largest` holds the most at the peak. It prints the kernel's
 * VmHWM, in KiB.
 */
#include "cases.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

typedef enum {
	BY_FREE,
	BY_FREE_AND_CALLOC,
	BY_FREE_AND_MMAP,
	BY_SHRINKING,
	BY_EXIT,
	BY_MUNMAP,
	BY_MUNMAP_AND_MMAP,
	BY_MADVISE,
	BY_MAPPING_OVER,
	RELEASE_COUNT
} release;

static struct {
	long threads, count, size_bytes;
	release way;
	int is_reversed;
	pthread_barrier_t all_there;
} plan;

static void *map_pages(void *at, size_t size_bytes)
{
	return mmap(at, size_bytes, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

NAMED void *largest(void)
{
	void *block = plan.way >= BY_MUNMAP ? mmap(NULL, plan.size_bytes, PROT_READ | PROT_WRITE,
						   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
					    : malloc(plan.size_bytes);
	return keep(memset(block, 1, plan.size_bytes));
}

NAMED void *second_largest(size_t size_bytes)
{
	return keep(memset(malloc(size_bytes), 1, size_bytes));
}

static void give_back(void *block, long index)
{
	if (plan.way <= BY_FREE_AND_MMAP)
		free(block);
	else if (plan.way == BY_SHRINKING)
		keep(realloc(block, 16));
	else if (plan.way == BY_MUNMAP || plan.way == BY_MUNMAP_AND_MMAP)
		munmap(block, plan.size_bytes);
	else if (plan.way == BY_MADVISE)
		madvise(block, plan.size_bytes, MADV_DONTNEED);
	else if (plan.way == BY_MAPPING_OVER)
		map_pages(block, plan.size_bytes);

	/* What takes its place is never touched. */
	long period = 1 + 16 * KIB / plan.size_bytes;
	if (plan.way == BY_FREE_AND_CALLOC && plan.size_bytes >= 256 * KIB)
		keep(calloc(1, plan.size_bytes));
	else if ((plan.way == BY_FREE_AND_MMAP || plan.way == BY_MUNMAP_AND_MMAP) &&
		 index % period == 0)
		keep(map_pages(NULL, plan.size_bytes * period));
}

static void *work(void *data)
{
	void **blocks = data;
	for (long i = 0; i < plan.count; i++)
		blocks[i] = largest();
	pthread_barrier_wait(&plan.all_there);
	for (long i = 0; i < plan.count; i++)
		give_back(blocks[plan.is_reversed ? plan.count - 1 - i : i], i);
	return NULL;
}

static void rise_and_fall(void)
{
	static const long thread_counts[] = { 1, 1, 4, 50, 2000 },
			  sizes_bytes[] = { 400, 4096, 20480, 300 * KIB, 4 * MIB };
	static pthread_t threads[2000];
	unsigned seed = (unsigned)strtol(case_arguments[0], NULL, 10);
	plan.way = seed % RELEASE_COUNT;
	seed *= 2654435761U;
	long total_bytes = (50L + rand_r(&seed) % 70) * MIB;
	plan.threads = thread_counts[rand_r(&seed) % COUNT_OF(thread_counts)];
	do
		plan.size_bytes = sizes_bytes[rand_r(&seed) % COUNT_OF(sizes_bytes)];
	while (plan.size_bytes * plan.threads > total_bytes ||
	       (plan.way >= BY_MUNMAP && plan.size_bytes < 20480));
	plan.count = total_bytes / plan.threads / plan.size_bytes;
	plan.is_reversed = rand_r(&seed) % 2;
	fprintf(stderr, "%ld threads, %ld blocks of %ld bytes each, release %d\n", plan.threads,
		plan.count, plan.size_bytes, plan.way);

	/* calloc leaves a block untouched only if it maps it afresh. */
	if (plan.way == BY_FREE_AND_CALLOC)
		mallopt(M_MMAP_THRESHOLD, 128 * KIB);
	/* An earlier, lower peak. */
	free(second_largest(total_bytes / 100 * (rand_r(&seed) % 80)));
	second_largest(total_bytes / 3);
	void **blocks = map_pages(NULL, plan.threads * plan.count * sizeof(void *));
	pthread_barrier_init(&plan.all_there, NULL, plan.threads);
	for (long i = 1; i < plan.threads; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work, blocks + i * plan.count) == 0);
	work(blocks);
	for (long i = 1; i < plan.threads; i++)
		pthread_join(threads[i], NULL);
	char text[4096];
	printf("%ld\n",
	       strtol(strstr(read_proc_file("/proc/self/status", text, sizeof(text)), "VmHWM:") + 6,
		      NULL, 10));
}

CASES({ "seed", rise_and_fall })
