/* Spans and tasks whose peaks are known to the byte. With an argument, it is killed at the end. */
#include "runtime/dmprof.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static void hold_briefly(size_t size_bytes)
{
	kept = malloc(size_bytes);
	free(kept);
}

static void span_holding(const char *name, size_t size_bytes)
{
	DMPROF_SPAN(name);
	hold_briefly(size_bytes);
}

static void nest(void)
{
	DMPROF_SPAN("outer");
	void *volatile held = malloc(1000);
	span_holding("export", 5000000);
	hold_briefly(2000000);
	span_holding("small", 300);
	free(held);
}

/* What runs while a task waits is not the task's, but all of it is the enclosing span's. */
static void take_turns(void)
{
	DMPROF_SPAN("loop");
	dmprof_task *task = dmprof_task_new("task");
	dmprof_task_enter(task);
	dmprof_span_begin("step");
	void *volatile held = malloc(70000);
	dmprof_task_leave(task, "turn");
	hold_briefly(9000000);
	dmprof_task_enter(task);
	hold_briefly(500);
	dmprof_span_end();
	free(held);
	dmprof_task_free(task);
}

int main(int argc, char **argv)
{
	hold_briefly(100000000);
	span_holding("export", 3000000);
	span_holding("export", 1000000);
	nest();
	take_turns();
	if (fork() == 0) {
		span_holding("worker", 7000000);
		exit(0);
	}
	wait(NULL);
	const char *way = argc > 1 ? argv[1] : "";
	if (strcmp(way, "pause") == 0) {
		dmprof_stop();
		span_holding("export", 9000000);
		dmprof_start(1);
	}
	if (strcmp(way, "exit") == 0 || strcmp(way, "abort") == 0) {
		dmprof_span_begin("export");
		hold_briefly(9000000);
		if (strcmp(way, "abort") == 0)
			abort();
	}
	if (strcmp(way, "die") == 0 && dmprof_dump("before") == 0)
		raise(SIGKILL);
	return 0;
}
