/* Threads for the cases that need some. */
#pragma once

#include "cases.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

static inline pthread_t thread_start(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, run, argument) == 0);
	return thread;
}

static inline void *thread_join(pthread_t thread)
{
	void *result = NULL;
	REQUIRE(pthread_join(thread, &result) == 0);
	return result;
}

static struct {
	pthread_t threads[8];
	size_t count;
	atomic_bool must_stop;
} crowd;

/* Uses every lock of the runtime's that a program can reach. */
static inline void *crowd_run(void *data)
{
	while (!crowd.must_stop) {
		churn(200);
		munmap(mmap(NULL, 64 * KIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		       64 * KIB);
		free(keep(malloc(5 * MIB)));
		sched_yield();
	}
	return data;
}

/* Starts threads that allocate and map until crowd_stop(). */
static inline void crowd_start(size_t count)
{
	for (crowd.count = 0; crowd.count < count; crowd.count++)
		crowd.threads[crowd.count] = thread_start(crowd_run, NULL);
}

static inline void crowd_stop(void)
{
	crowd.must_stop = 1;
	while (crowd.count)
		thread_join(crowd.threads[--crowd.count]);
}
