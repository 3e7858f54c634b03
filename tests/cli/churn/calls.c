/* Makes known numbers of calls, each kind from a function of its own. */
#include "../../runtime/programs/cases.h"
#include "runtime/dmprof.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

/* More than a thread's cache counts before it adds them to the totals. */
NAMED void at_once(void)
{
	for (int i = 0; i < 200000; i++)
		free(keep(malloc(100)));
}

/* Only the second of each pair is temporary, even though the first is freed before it. */
NAMED void in_pairs(void)
{
	for (int i = 0; i < 100000; i++) {
		void *first = keep(malloc(60)), *second = keep(calloc(2, 70));
		free(first);
		free(second);
	}
}

NAMED void outlived(void)
{
	void *last = NULL;
	for (int i = 0; i < 50000; i++) {
		void *block = keep(malloc(400));
		free(last);
		last = block;
	}
}

NAMED void growing(void)
{
	void *block = NULL;
	for (size_t i = 1; i <= 1000; i++)
		block = keep(realloc(block, i * 10));
}

/* A failed call is no allocation, and a failed resize frees nothing. */
NAMED void failing(void)
{
	for (int i = 0; i < 100; i++) {
		void *block = keep(malloc(10));
		REQUIRE(!keep(malloc(opaque(SIZE_MAX / 2))));
		REQUIRE(!keep(realloc(block, opaque(SIZE_MAX / 2))));
		if (i % 4 == 0)
			free(last_kept = block);
	}
}

NAMED void around_a_mapping(void)
{
	for (int i = 0; i < 10; i++) {
		void *block = keep(aligned_alloc(64, 64));
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
		free(block);
	}
}

NAMED void pooled(void)
{
	static char pool[64];
	for (int i = 0; i < 10; i++) {
		dmprof_pool_alloc("pool", pool, 32);
		dmprof_pool_alloc("pool", pool + 32, 32);
		dmprof_pool_free("pool", pool + 32);
		dmprof_pool_free("pool", pool);
	}
	keep(NULL);
}

static void one_thread(void)
{
	at_once();
	in_pairs();
	outlived();
	growing();
	failing();
	around_a_mapping();
	pooled();
}

static pthread_barrier_t turn;
static void *volatile handed;

NAMED void *handed_over(void *unused)
{
	for (int i = 0; i < 1000; i++) {
		handed = malloc(24);
		pthread_barrier_wait(&turn);
		pthread_barrier_wait(&turn);
	}
	return unused;
}

static void *work(void *unused)
{
	at_once();
	return unused;
}

/* While three threads allocate, a fourth has its blocks freed by the main thread. */
static void threads(void)
{
	pthread_t started[4];
	pthread_barrier_init(&turn, NULL, 2);
	for (size_t i = 0; i < COUNT_OF(started); i++)
		REQUIRE(pthread_create(&started[i], NULL, i ? work : handed_over, NULL) == 0);
	for (int i = 0; i < 1000; i++) {
		pthread_barrier_wait(&turn);
		free(handed);
		pthread_barrier_wait(&turn);
	}
	for (size_t i = 0; i < COUNT_OF(started); i++)
		pthread_join(started[i], NULL);
}

static void forked(void)
{
	at_once();
	if (fork() == 0) {
		in_pairs();
		exit(0);
	}
	wait(NULL);
}

/* Run it paused. */
static void late(void)
{
	in_pairs();
	usleep(300 * 1000);
	dmprof_start(0);
	at_once();
}

CASES({ "one-thread", one_thread }, { "threads", threads }, { "forked", forked }, { "late", late })
