/*
 * An example of dmprof.h: a server with two kinds of request. Each is a task that one thread reads
 * and another answers, and answers come from a pool.
 */
#include "cases.h"
#include "runtime/dmprof.h"

#include <pthread.h>
#include <sys/mman.h>

enum {
	REQUESTS = 200,
	ANSWER_BYTES = 4096,
	SESSION_BYTES = 512
};

static dmprof_task *tasks[REQUESTS];
static char *answers, *sessions;

static void hold(size_t size_bytes)
{
	keep(memset(keep(malloc(size_bytes)), 1, size_bytes));
}

NAMED void take_from_pool(const char *pool, char *block, size_t size_bytes)
{
	dmprof_pool_alloc(pool, block, size_bytes);
	keep(memset(block, 1, size_bytes));
}

static void *read_requests(void *unused)
{
	pthread_setname_np(pthread_self(), "reader");
	for (int i = 0; i < REQUESTS; i++) {
		{
			DMPROF_SPAN(i % 4 ? "get" : "put");
			tasks[i] = dmprof_task_new("request");
		}
		dmprof_task_enter(tasks[i]);
		dmprof_span_begin("parse");
		hold(i % 4 ? 1000 : 30000);
		take_from_pool("sessions", sessions + i * SESSION_BYTES, SESSION_BYTES);
		dmprof_task_leave(tasks[i], "disk");
		hold(10);
	}
	return unused;
}

static void *answer_requests(void *unused)
{
	pthread_setname_np(pthread_self(), "writer");
	for (int i = 0; i < REQUESTS; i++) {
		dmprof_task_enter(tasks[i]);
		hold(200);
		dmprof_span_end();
		take_from_pool("answers", answers + i * ANSWER_BYTES, ANSWER_BYTES);
		if (i % 2)
			dmprof_pool_free("answers", answers + i * ANSWER_BYTES);
		dmprof_task_leave(tasks[i], NULL);
		dmprof_task_free(tasks[i]);
	}
	return unused;
}

static void run_thread(void *(*work)(void *))
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

NAMED void make_pools(void)
{
	answers = keep(mmap(NULL, MIB, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
	sessions = keep(memset(keep(malloc(MIB)), 1, MIB));
}

static void serve(void)
{
	dmprof_checkpoint("start", 0);
	make_pools();
	run_thread(read_requests);
	dmprof_checkpoint("read", REQUESTS);
	usleep(50000);
	run_thread(answer_requests);
}

CASES({ "serve", serve })
