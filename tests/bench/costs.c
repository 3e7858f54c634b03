/* Times single operations of the runtime, and prints one number for each case. */
#include "../runtime/programs/cases.h"
#include "runtime/dmprof.h"

#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

static double seconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double fastest_seconds(void (*work)(void))
{
	double fastest = 1e9;
	for (int round = 0; round < 5; round++) {
		double start = seconds_now();
		work();
		double seconds = seconds_now() - start;
		fastest = seconds < fastest ? seconds : fastest;
	}
	return fastest;
}

static void dump(void)
{
	REQUIRE(dmprof_dump("timed") == 0);
}

static void many_blocks(void)
{
	for (int i = 0; i < 5000000; i++) {
		*(char *)keep(malloc(16 + i % 7 * 8)) = 1;
		*(char *)keep(malloc(24 + i % 11 * 8)) = 1;
	}
	printf("%f\n", fastest_seconds(dump));
	sleep(5);
}

static void reservation(void)
{
	double before = fastest_seconds(dump);
	REQUIRE(mmap(NULL, (size_t)1 << 40, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED);
	printf("%f\n", fastest_seconds(dump) - before);
}

static void million_spans(void)
{
	DMPROF_SPAN("request");
	for (int i = 0; i < 1000000; i++) {
		DMPROF_SPAN("parse headers");
	}
}

static void span(void)
{
	printf("%f\n", fastest_seconds(million_spans) * 1e3);
}

static void million_objects(void)
{
	static char objects[1000][64];
	for (int round = 0; round < 1000; round++) {
		for (size_t i = 0; i < COUNT_OF(objects); i++)
			dmprof_pool_alloc("objects", objects[i], sizeof(objects[i]));
		for (size_t i = 0; i < COUNT_OF(objects); i++)
			dmprof_pool_free("objects", objects[i]);
	}
}

static void pool(void)
{
	printf("%f\n", fastest_seconds(million_objects) * 1e3);
}

static void *short_life(void *unused)
{
	churn(200);
	return unused;
}

/* Dumps after a thousand threads have come and gone, and after twenty thousand more. */
static void ended_threads(void)
{
	for (int i = 1; i <= 21000; i++) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, NULL, short_life, NULL) == 0);
		pthread_join(thread, NULL);
		if (i == 500 || i == 1000 || i == 21000)
			dump();
	}
}

CASES({ "many-blocks", many_blocks }, { "reservation", reservation }, { "span", span },
      { "pool", pool }, { "ended-threads", ended_threads })
