/* Programs that would make a profiler's own memory grow without end. */
#include "cases.h"

#include <pthread.h>
#include <stdint.h>

static uint64_t path = 1;

NAMED void visit(int depth);

#define BRANCH(name)                                                                               \
	NAMED void name(int depth)                                                                 \
	{                                                                                          \
		visit(depth);                                                                      \
		keep(#name);                                                                       \
	}
BRANCH(visit_sum)
BRANCH(visit_product)
BRANCH(visit_call)
BRANCH(visit_index)

NAMED void remember_node(void)
{
	memset(keep(malloc(2000)), 1, 2000);
}

/* Nearly every call at the bottom has a stack that no call had before. One in 16 leaks. */
NAMED void visit(int depth)
{
	static void (*const branches[])(int) = { visit_sum, visit_product, visit_call,
						 visit_index };
	path = path * 6364136223846793005U + 1442695040888963407U;
	if (depth)
		branches[path >> 62](depth - 1);
	else if (path >> 60 == 0)
		remember_node();
	else
		free(keep(malloc(64)));
	keep(NULL);
}

NAMED void late_leak(void)
{
	memset(keep(malloc(10000)), 1, 10000);
}

/* usage: stacks ROUNDS PAUSE-MICROSECONDS. A second leak begins halfway. */
static void stacks(void)
{
	long rounds = strtol(case_arguments[0], NULL, 10);
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; i < 100; i++)
			visit(40);
		if (round >= rounds / 2)
			late_leak();
		usleep(strtol(case_arguments[1], NULL, 10));
	}
}

enum {
	CELL_BYTES = 24,
	CHURNING_THREADS = 2
};

static _Atomic int is_over;

NAMED void *come_and_go(void *data)
{
	static __thread void *blocks[5000];
	for (size_t i = 0; !is_over; i = (i + 1) % 5000) {
		free(blocks[i]);
		blocks[i] = malloc(CELL_BYTES + i % 1500);
		if (i % 500 == 0)
			usleep(1000);
	}
	for (size_t i = 0; i < 5000; i++)
		free(blocks[i]);
	return data;
}

NAMED void *build_list(long count)
{
	void *head = NULL;
	while (count--) {
		void **cell = malloc(CELL_BYTES);
		*cell = head;
		head = cell;
	}
	return head;
}

/* usage: cells MIB. Fills that much with the smallest blocks, while other threads use the heap. */
static void cells(void)
{
	pthread_t threads[CHURNING_THREADS];
	for (int i = 0; i < CHURNING_THREADS; i++)
		REQUIRE(pthread_create(&threads[i], NULL, come_and_go, NULL) == 0);
	keep(build_list(strtol(case_arguments[0], NULL, 10) * MIB / 32));
	is_over = 1;
	for (int i = 0; i < CHURNING_THREADS; i++)
		REQUIRE(pthread_join(threads[i], NULL) == 0);
}

NAMED void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		free(keep(malloc(8)));
	keep(NULL);
}

static pthread_barrier_t all_started;

static void *use_many_stacks(void *data)
{
	for (int depth = 0; depth < 40; depth++)
		descend(depth);
	pthread_barrier_wait(&all_started);
	return data;
}

/* usage: crowd THREADS MIB. After such a list, it starts threads that each cost a profiler much. */
static void crowd(void)
{
	keep(build_list(strtol(case_arguments[1], NULL, 10) * MIB / 32));
	unsigned count = strtoul(case_arguments[0], NULL, 10);
	pthread_barrier_init(&all_started, NULL, count + 1);
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * KIB);
	pthread_t thread;
	while (count--)
		REQUIRE(pthread_create(&thread, &small, use_many_stacks, NULL) == 0);
	pthread_barrier_wait(&all_started);
	printf("%d\n", getpid());
	fflush(stdout);
	getchar();
}

CASES({ "stacks", stacks }, { "crowd", crowd }, { "cells", cells })
