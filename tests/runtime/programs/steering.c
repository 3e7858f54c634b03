/* The calls of dmprof.h, used well and badly. */
#include "cases.h"
#include "runtime/dmprof.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

/* A macro, so that the function that uses it owns the block. */
#define TOUCHED(size_bytes) keep(memset(keep(malloc(size_bytes)), 1, size_bytes))

static struct dmprof_counters counters(void)
{
	struct dmprof_counters now;
	REQUIRE(dmprof_counters_get(&now, sizeof(now)) == 0);
	return now;
}

static void absent(void)
{
	struct dmprof_counters now;
	REQUIRE(dmprof_start(0) == -1 && errno == ENOSYS);
	REQUIRE(dmprof_stop() == -1 && dmprof_dump("x") == -1 && dmprof_purge() == -1);
	REQUIRE(dmprof_counters_get(&now, sizeof(now)) == -1 && errno == ENOSYS);
	errno = EDOM;
	DMPROF_SPAN("scope");
	dmprof_task *task = dmprof_task_new("task");
	dmprof_task_enter(task);
	dmprof_task_leave(task, "nothing");
	dmprof_task_free(task);
	dmprof_checkpoint("start", 0);
	dmprof_pool_alloc("pool", &now, sizeof(now));
	dmprof_pool_free("pool", &now);
	dmprof_spans_reset();
	dmprof_profile *profile = dmprof_profile_take();
	REQUIRE(!task && !profile && !dmprof_profile_sample(profile, 0) && errno == EDOM);
	dmprof_profile_free(profile);
}

static void counting(void)
{
	REQUIRE(dmprof_start(0) == 0);
	struct dmprof_counters before = counters();
	void *blocks[] = { TOUCHED(1000), TOUCHED(8 * MIB), TOUCHED(24) };
	struct dmprof_counters high = counters();
	free(blocks[1]);
	blocks[0] = keep(realloc(blocks[0], 3000));
	struct dmprof_counters after = counters();
	REQUIRE(after.live_bytes - before.live_bytes == 3024 &&
		after.live_blocks - before.live_blocks == 2);
	REQUIRE(after.peak_bytes - before.live_bytes == 8 * MIB + 1024 &&
		after.peak_blocks - before.live_blocks == 3);
	REQUIRE(after.total_bytes - before.total_bytes == 8 * MIB + 4024 &&
		after.total_blocks - before.total_blocks == 4);
	REQUIRE(high.rss_bytes > after.rss_bytes + 7 * MIB);

	struct {
		struct dmprof_counters known;
		uint64_t newer;
	} longer = { .newer = 1 };
	REQUIRE(dmprof_counters_get(&longer.known, sizeof(longer)) == 0 && !longer.newer);
	longer.known.live_blocks = UINT64_MAX;
	REQUIRE(dmprof_counters_get(&longer.known, 8) == 0 &&
		longer.known.live_blocks == UINT64_MAX);
	REQUIRE(dmprof_counters_get(NULL, 8) == -1 && errno == EINVAL);
}

static const void *caller_address;

NAMED void *sampled_block(void)
{
	caller_address = __builtin_return_address(0);
	return keep(malloc(777));
}

static const struct dmprof_sample *find_sample(const dmprof_profile *profile, const char *allocator,
					       const void *address)
{
	const struct dmprof_sample *sample;
	for (size_t i = 0; (sample = dmprof_profile_sample(profile, i)); i++)
		if (sample->address == address && strcmp(sample->allocator, allocator) == 0)
			break;
	return sample;
}

static void in_memory(void)
{
	REQUIRE(dmprof_start(0) == 0);
	dmprof_span_begin("request");
	dmprof_span_begin("parse");
	char *block = sampled_block();
	dmprof_span_end();
	dmprof_pool_alloc("nodes", block, 70);
	dmprof_span_end();
	REQUIRE(dmprof_start(64 * KIB) == 0);
	for (int i = 0; i < 100000; i++)
		keep(malloc(1001));

	dmprof_profile *profile = dmprof_profile_take();
	const struct dmprof_sample *sample = find_sample(profile, "malloc", block);
	REQUIRE(sample && !sample->pool && sample->size_bytes == 777 &&
		sample->estimated_bytes == 777);
	REQUIRE(strcmp(sample->context, "request/parse") == 0 && sample->depth > 3 &&
		sample->stack[1] == caller_address);
	sample = find_sample(profile, "pool", block);
	REQUIRE(sample && strcmp(sample->pool, "nodes") == 0 && sample->size_bytes == 70 &&
		strcmp(sample->context, "request") == 0);
	uint64_t estimated_bytes = 0;
	for (size_t i = 0; (sample = dmprof_profile_sample(profile, i)); i++)
		estimated_bytes += sample->size_bytes == 1001 && !*sample->context
					   ? sample->estimated_bytes
					   : 0;
	/* Six standard deviations. */
	REQUIRE(estimated_bytes > 84700000 && estimated_bytes < 115500000);
	dmprof_profile_free(profile);
	REQUIRE(dmprof_dump("no folder") == -1 && errno == ENOENT);
}

NAMED void *before_start(void)
{
	return TOUCHED(8 * MIB);
}

NAMED void *while_on(void)
{
	return TOUCHED(MIB);
}

NAMED void *after_stop(void)
{
	return TOUCHED(2 * MIB);
}

static void window(void)
{
	void *early[] = { before_start(), before_start() };
	REQUIRE(dmprof_start(0) == 0);
	free(early[0]);
	void *recorded[] = { while_on(), while_on(), while_on() };
	REQUIRE(dmprof_stop() == 0);
	free(recorded[0]);
	after_stop();
	REQUIRE(dmprof_dump("two\nlines") == 0);
}

static void purge(void)
{
	static void *blocks[100000];
	for (size_t i = 0; i < COUNT_OF(blocks); i++)
		blocks[i] = TOUCHED(KIB);
	for (size_t i = 0; i + 1 < COUNT_OF(blocks); i++)
		free(blocks[i]);
	uint64_t before_bytes = counters().rss_bytes;
	REQUIRE(dmprof_purge() == 0);
	printf("%d %d\n", (int)(before_bytes / MIB), (int)(counters().rss_bytes / MIB));
}

static void spike(void)
{
	const char *names[] = { "before", "spike", "after" };
	for (int i = 0; i < 3; i++) {
		DMPROF_SPAN(names[i]);
		void *block = TOUCHED(i == 1 ? 200 * MIB : KIB);
		usleep(20000);
		free(block);
		if (i == 2)
			TOUCHED(3000);
	}
}

static uint64_t now_nanoseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static int by_value(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void *five_million_spans(void *unused)
{
	for (int i = 0; i < 5000000; i++) {
		DMPROF_SPAN("quick");
	}
	return unused;
}

/* Prints the 99th percentile and the sum of "timed", as measured inside the spans and outside. */
static void many(void)
{
	dmprof_span_begin("forgotten");
	dmprof_span_end();
	dmprof_spans_reset();
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, five_million_spans, NULL) == 0);
	five_million_spans(NULL);
	pthread_join(thread, NULL);

	static uint64_t durations[2][1000];
	for (int i = 0; i < 1000; i++) {
		uint64_t outer = now_nanoseconds();
		dmprof_span_begin("timed");
		uint64_t inner = now_nanoseconds();
		while ((durations[0][i] = now_nanoseconds() - inner) <
		       (i % 50 ? 20000 : 700000 + i * 100u))
			;
		dmprof_span_end();
		durations[1][i] = now_nanoseconds() - outer;
	}
	for (int side = 0; side < 2; side++) {
		uint64_t sum = 0;
		for (int i = 0; i < 1000; i++)
			sum += durations[side][i];
		qsort(durations[side], 1000, sizeof(uint64_t), by_value);
		printf("%lu %lu ", durations[side][989], sum);
	}
}

static void *abandon(void *task)
{
	dmprof_task_leave(task, "never entered");
	dmprof_task_enter(task);
	dmprof_span_begin("abandoned");
	return NULL;
}

NAMED void outside_all_spans(void)
{
	TOUCHED(4321);
}

static void misuse(void)
{
	static char long_name[100000];
	memset(long_name, 0xc3, sizeof(long_name) - 1);
	const char *names[] = { NULL, "", " two\nlines\\ ", "a/b", long_name };
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		dmprof_span_end();
		DMPROF_SPAN(names[i]);
		dmprof_task *task = dmprof_task_new(names[i]);
		dmprof_task_enter(task);
		dmprof_task_enter(task);
		char *host = TOUCHED(100);
		dmprof_pool_alloc(names[i], host, 1000000);
		dmprof_pool_alloc(names[i], NULL, 10);
		dmprof_pool_alloc(names[i], (void *)16, SIZE_MAX);
		dmprof_pool_alloc("wild", (void *)4096, 4096);
		dmprof_pool_free(names[i], host + 1);
		dmprof_checkpoint(names[i], UINT64_MAX);
		dmprof_task_leave(task, names[i]);
		dmprof_task_leave(task, names[i]);
		pthread_t thread;
		REQUIRE(pthread_create(&thread, NULL, abandon, task) == 0 &&
			pthread_join(thread, NULL) == 0);
		dmprof_task_enter(task);
		dmprof_task_free(task);
		dmprof_task_free(task);
		REQUIRE(dmprof_dump(names[i]) == 0);
	}
	dmprof_task_enter(NULL);
	dmprof_task_leave(NULL, NULL);
	dmprof_task_free(NULL);
	dmprof_profile_free(NULL);
	for (int i = 0; i < 1000000; i++)
		dmprof_span_begin("deep");
	for (int i = 0; i < 1000000; i++)
		dmprof_span_end();
	for (int i = 0; i < 40000; i++) {
		char name[16];
		snprintf(name, sizeof(name), "name %d", i);
		DMPROF_SPAN(name);
	}
	outside_all_spans();
}

NAMED void carve(const char *pool, char *block, size_t size_bytes)
{
	dmprof_pool_alloc(pool, block, size_bytes);
	keep(block);
}

static void pools(void)
{
	char *host = TOUCHED(MIB), *gone = TOUCHED(10000);
	carve("outer", host, 500000);
	carve("inner", host, 1000);
	carve("inner", host + 1000, 3000);
	carve("reset", host + 600000, 300);
	carve("reset", host + 600300, 300);
	carve("reset", host + 600000, 400);
	carve("gone", gone, 5000);
	free(gone);
	TOUCHED(10000);
}

/* Hosts that the runtime has no note of, and one that shrinks. */
static void pools_in_other_hosts(void)
{
	char *freed = before_start(), *resized = before_start();
	REQUIRE(dmprof_start(0) == 0);
	char *mapped =
		mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	carve("gone", freed, 100);
	carve("gone", resized + MIB, 200);
	carve("gone", mapped + MIB, 400);
	carve("kept", mapped, 800);
	free(freed);
	keep(realloc(resized, KIB));
	REQUIRE(mremap(mapped, 2 * MIB, MIB, 0) == mapped);

	dmprof_profile *profile = dmprof_profile_take();
	const struct dmprof_sample *sample;
	for (size_t i = 0; (sample = dmprof_profile_sample(profile, i)); i++)
		if (sample->pool)
			printf("%s %zu\n", sample->pool, (size_t)sample->size_bytes);
	dmprof_profile_free(profile);
}

static void checkpoints(void)
{
	dmprof_checkpoint("start", 1);
	TOUCHED(5 * MIB);
	dmprof_checkpoint("loaded", 2);
	for (int i = 0; i < 5000; i++)
		dmprof_checkpoint("step", i);
	pid_t child = fork();
	if (!child) {
		dmprof_checkpoint("child", 3);
		_exit(0);
	}
	REQUIRE(waitpid(child, NULL, 0) == child);
	dmprof_checkpoint("idle", 4);
	printf("%d\n", getpid());
	fflush(stdout);
	pause();
}

CASES({ "absent", absent }, { "count", counting }, { "in-memory", in_memory }, { "window", window },
      { "purge", purge }, { "spike", spike }, { "many", many }, { "misuse", misuse },
      { "pools", pools }, { "other-hosts", pools_in_other_hosts }, { "checkpoints", checkpoints })
