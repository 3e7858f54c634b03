/* Two calls, each with a span that keeps 1 MiB, a task that waits, and checkpoints. */
#include "runtime/dmprof.h"

#include <stdlib.h>
#include <unistd.h>

static void *volatile kept[2];

int main(void)
{
	for (unsigned call = 0; call < 2; call++) {
		DMPROF_SPAN("call");
		dmprof_checkpoint("start", call);
		dmprof_span_begin("load");
		kept[call] = malloc(1 << 20);
		dmprof_span_end();
		dmprof_checkpoint("loaded", 7);

		dmprof_task *task = dmprof_task_new("save");
		dmprof_task_enter(task);
		dmprof_task_leave(task, "disk");
		usleep(20000);
		dmprof_task_enter(task);
		dmprof_task_free(task);
	}
	return 0;
}
