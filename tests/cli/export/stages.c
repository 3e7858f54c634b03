/* Known amounts of memory and time, in functions, pools, spans and tasks. */
#include "runtime/dmprof.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MIB = 1024 * 1024
};

static void *volatile kept[8];

static inline __attribute__((always_inline)) void *fill(size_t size_bytes)
{
	void *block = malloc(size_bytes); /* The line that the tests look for. */
	if (!block)
		abort();
	return memset(block, 1, size_bytes);
}

static __attribute__((noinline)) void keep_to_the_end(void)
{
	kept[0] = fill(3 * MIB);
}

static __attribute__((noinline)) void keep_for_the_peak(void)
{
	kept[1] = fill(40 * MIB);
}

static __attribute__((noinline)) void keep_nothing(void)
{
	for (int i = 0; i < 1000; i++) {
		kept[2] = fill(100);
		free(kept[2]);
	}
}

static __attribute__((noinline)) void carve_nodes(void)
{
	char *arena = kept[3] = fill(MIB);
	for (size_t i = 0; i < 100; i++)
		dmprof_pool_alloc("nodes", arena + i * 1000, 1000);
}

static void *run_task(void *task)
{
	dmprof_task_enter(task);
	dmprof_span_begin("decode");
	usleep(20000);
	dmprof_task_leave(task, "disk");
	usleep(30000);
	dmprof_task_enter(task);
	dmprof_span_end();
	dmprof_task_leave(task, NULL);
	dmprof_task_free(task);
	return NULL;
}

int main(void)
{
	dmprof_span_begin("load");
	keep_to_the_end();
	dmprof_span_begin("parse");
	keep_nothing();
	carve_nodes();
	usleep(5000);
	dmprof_span_end();
	/* It outlives the span that it is made in. */
	dmprof_task *task = dmprof_task_new("fetch");
	dmprof_span_end();

	pthread_t thread;
	if (pthread_create(&thread, NULL, run_task, task) != 0 || pthread_join(thread, NULL) != 0)
		return 1;
	keep_for_the_peak();
	dmprof_checkpoint("full", 0);
	dmprof_dump("full");
	free(kept[1]);
	return 0;
}
