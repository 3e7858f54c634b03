/* Programs on which a profiler's cost could blow up. */
#include "cases.h"

#include "runtime/dmprof.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>

NAMED void parse_value(int depth);

NAMED void parse_array(int depth)
{
	parse_value(depth);
	keep(NULL);
}

NAMED void parse_object(int depth)
{
	parse_value(depth);
	keep(NULL);
}

NAMED void parse_value(int depth)
{
	void *block = keep(malloc(32));
	if (depth)
		(random() & 1 ? parse_array : parse_object)(depth - 1);
	free(block);
}

NAMED void afterwards(void)
{
	keep(malloc(12345));
}

static void parser(void)
{
	for (int i = 0; i < 20; i++)
		parse_value(2500);
	afterwards();
}

static void kib_blocks(void)
{
	for (int i = 0; i < 50000; i++)
		memset(keep(malloc(4000)), 1, 4000);
}

static void wait_for(pid_t child)
{
	int status;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

/* From a parent with many stacks, one child exits at once, and one after some work. */
static void children(void)
{
	for (int i = 0; i < 1000; i++)
		parse_value(12);
	for (int size_mib = 0; size_mib <= 2; size_mib += 2) {
		pid_t child = fork();
		if (child == 0) {
			keep(malloc((size_t)size_mib * MIB));
			_exit(0);
		}
		wait_for(child);
	}
}

static void *serve_requests(void *data)
{
	for (int i = 0; i < 20; i++) {
		parse_value(4);
		churn(20);
		usleep(1000);
	}
	return data;
}

NAMED void at_peak(void)
{
	void *block = memset(keep(malloc(64 * MIB)), 1, 64 * MIB);
	dmprof_dump("spike");
	free(keep(block));
}

NAMED void each_round(void)
{
	keep(malloc(100));
}

/*
 * A forking, threaded server that dumps twice in each of so many rounds, and has one early spike.
 */
static void soak(void)
{
	long rounds = strtol(case_arguments[0], NULL, 10);
	for (long round = 0; round < rounds; round++) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, NULL, serve_requests, NULL) == 0);
		each_round();
		dmprof_dump("round");
		if (round == 5)
			at_peak();
		pid_t child = round % 4 ? -1 : fork();
		if (child == 0)
			_exit(0);
		if (child > 0)
			wait_for(child);
		dmprof_dump("round");
		REQUIRE(pthread_join(thread, NULL) == 0);
	}
}

enum {
	OBJECT_COUNT = 1000,
	OBJECT_BYTES = 64
};

static char objects[2][OBJECT_COUNT][OBJECT_BYTES];
static sem_t has_stopped, may_go_on;
static _Atomic int is_over;

static void stay_stopped(int number)
{
	(void)number;
	sem_post(&has_stopped);
	/* NOLINTNEXTLINE(bugprone-signal-handler): glibc's only waits on a futex. */
	while (sem_wait(&may_go_on) != 0)
		continue;
}

static void *mutate(void *data)
{
	while (!is_over) {
		for (int i = 0; i < OBJECT_COUNT; i++)
			dmprof_pool_alloc("mutator", objects[0][i], OBJECT_BYTES);
		for (int i = 10; i < OBJECT_COUNT; i++)
			dmprof_pool_free("mutator", objects[0][i]);
	}
	return data;
}

/* A collector stops a thread wherever it is, and uses a pool meanwhile. */
static void collector(void)
{
	signal(SIGUSR1, stay_stopped);
	sem_init(&has_stopped, 0, 0);
	sem_init(&may_go_on, 0, 0);
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, mutate, NULL) == 0);
	for (int i = 0; i < 300; i++) {
		usleep(200);
		pthread_kill(thread, SIGUSR1);
		sem_wait(&has_stopped);
		dmprof_pool_alloc("collector", objects[1][i], OBJECT_BYTES);
		if (i % 3 == 0)
			dmprof_pool_free("collector", objects[1][i]);
		sem_post(&may_go_on);
	}
	is_over = 1;
	REQUIRE(pthread_join(thread, NULL) == 0);
}

static void pool_calls(void)
{
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < OBJECT_COUNT; i++)
			dmprof_pool_alloc("objects", objects[0][i], OBJECT_BYTES);
		for (int i = 0; i < OBJECT_COUNT; i++)
			dmprof_pool_free("objects", objects[0][i * 7 % OBJECT_COUNT]);
	}
}

CASES({ "parser", parser }, { "kib-blocks", kib_blocks }, { "children", children },
      { "soak", soak }, { "collector", collector }, { "pool-calls", pool_calls })
