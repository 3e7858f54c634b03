/* The calls of dmprof.h for spans, tasks and checkpoints. */
#include "runtime/spans/spans.h"
#include "runtime/api/api.h"
#include "runtime/spans/contexts.h"
#include "runtime/spans/events.h"
#include "runtime/spans/tasks.h"

void dmprof_span_begin(const char *name)
{
	API_ENTERED(state);
	if (LIKELY(state))
		span_begin(state, name);
}

void dmprof_span_end(void)
{
	API_ENTERED(state);
	if (LIKELY(state))
		span_end(state);
}

void dmprof_checkpoint(const char *label, uint64_t extra)
{
	API_ENTERED(state);
	if (state)
		events_add_checkpoint(label ? label : "", extra);
}

dmprof_task *dmprof_task_new(const char *name)
{
	API_ENTERED(state);
	return state ? task_new(state, name) : NULL;
}

void dmprof_task_enter(dmprof_task *task)
{
	API_ENTERED(state);
	if (state && task)
		task_enter(state, task);
}

void dmprof_task_leave(dmprof_task *task, const char *waits_for)
{
	API_ENTERED(state);
	if (state && task)
		task_leave(state, task, waits_for);
}

void dmprof_task_free(dmprof_task *task)
{
	API_ENTERED(state);
	if (state && task)
		task_free(state, task);
}

void dmprof_spans_reset(void)
{
	API_ENTERED(state);
	if (state)
		contexts_reset();
}
