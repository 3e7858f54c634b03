/*
 * Leaks beside shapes that are none. With an argument, the only leak is of slack. Prints the leaks'
 * true rates as JSON.
 *
 * Leaks follow the clock, and the run goes on until its longest stall is a small part of it, so the
 * shapes hold on a machine of any speed.
 */
#include "runtime/dmprof.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	BLOCK_BYTES = 2000,
	MAPPING_BYTES = 64 << 10,
	CACHE_STEPS = 15,
	TOOTH_STEPS = 7,
	SPIKE_STEP = 30,
	FEWEST_STEPS = 50,
};

static void *leaked, *cached, *batched, *spiked;
static double heap_bytes, mapped_bytes, page_bytes;

static double now_seconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void push(void **list, void *block, size_t size_bytes)
{
	if (!block || block == MAP_FAILED)
		abort();
	memset(block, 1, size_bytes);
	if (list) {
		*(void **)block = *list;
		*list = block;
	}
}

static void free_all(void **list)
{
	while (*list) {
		void *block = *list;
		*list = *(void **)block;
		free(block);
	}
}

static void leak_blocks(double seconds)
{
	while (heap_bytes < seconds * 400e3) {
		push(&leaked, malloc(BLOCK_BYTES), BLOCK_BYTES);
		heap_bytes += BLOCK_BYTES;
	}
}

static void leak_mappings(double seconds)
{
	while (mapped_bytes < seconds * 3e6) {
		push(NULL,
		     mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0),
		     MAPPING_BYTES);
		mapped_bytes += MAPPING_BYTES;
	}
}

static void pin_pages(double seconds)
{
	while (page_bytes < seconds * 1e6) {
		push(&leaked, aligned_alloc(getpagesize(), 16), 16);
		page_bytes += getpagesize();
	}
}

static void fill_cache(void)
{
	for (int i = 0; i < 500; i++)
		push(&cached, malloc(BLOCK_BYTES), BLOCK_BYTES);
}

static void fill_batch(void)
{
	for (int i = 0; i < 300; i++)
		push(&batched, malloc(BLOCK_BYTES), BLOCK_BYTES);
}

static void make_spike(void)
{
	push(&spiked, malloc(32 << 20), 32 << 20);
}

static void take_step(int step, double seconds)
{
	leak_blocks(seconds);
	leak_mappings(seconds);
	if (step < CACHE_STEPS)
		fill_cache();
	if (step % TOOTH_STEPS == 0)
		free_all(&batched);
	fill_batch();
	if (step == SPIKE_STEP)
		make_spike();
	else
		free_all(&spiked);
}

int main(int argc, char **argv)
{
	(void)argv;
	double start = now_seconds(), seconds = 0, least_seconds = 0;
	for (int step = 0; step < FEWEST_STEPS || seconds < least_seconds; step++) {
		usleep((useconds_t)(20e3 + seconds * 5e3));
		double before = seconds;
		seconds = now_seconds() - start;
		if (argc > 1)
			pin_pages(seconds);
		else
			take_step(step, seconds);
		dmprof_dump("step");
		double needed = step == CACHE_STEPS ? 2 * seconds : 15 * (seconds - before);
		least_seconds = needed > least_seconds ? needed : least_seconds;
	}
	printf("{\"leak_blocks\": %f, \"leak_mappings\": %f, \"pin_pages\": %f}\n",
	       heap_bytes / seconds, mapped_bytes / seconds, page_bytes / seconds);
	free_all(&leaked);
	free_all(&cached);
	free_all(&batched);
	return 0;
}
