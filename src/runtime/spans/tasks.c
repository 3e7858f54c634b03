#include "runtime/spans/tasks.h"

#include "runtime/core/labels.h"
#include "runtime/core/process.h"
#include "runtime/core/slab.h"
#include "runtime/core/table.h"
#include "runtime/spans/contexts.h"
#include "runtime/spans/events.h"
#include "runtime/spans/spans.h"
#include "runtime/track/rss_samples.h"

typedef enum {
	TASK_FREE,
	TASK_WAITING,
	TASK_RUNNING,
	TASK_FREED
} task_phase;

struct dmprof_task {
	span_scope scope; /* First, so that the thread's scope is the task. */
	_Atomic task_phase phase;
	uint32_t cause; /* The label of what it waits for, or 0. */
	uint64_t left;  /* When it last stopped running. */
	span_mark begun;
};

static slab tasks;
TABLE_ROOT(tasks);

static bool change_phase(dmprof_task *task, task_phase from, task_phase to)
{
	return atomic_compare_exchange_strong(&task->phase, &from, to);
}

dmprof_task *task_new(thread_state *state, const char *name)
{
	uint32_t context = context_of(state->spans.context, name, true);
	dmprof_task *task = context ? slab_take(&tasks, sizeof(*task)) : NULL;
	if (!task)
		return NULL;
	uint64_t now = process_age();
	*task = (dmprof_task){ { .context = context },
			       TASK_WAITING,
			       label_of("[start]"),
			       now,
			       { .time = now, .rss_sample = LOAD(rss_samples.last) } };
	rss_samples_tick(now);
	return task;
}

static void end_wait(dmprof_task *task, uint64_t now)
{
	uint64_t duration = now - smaller(task->left, now);
	task->scope.waiting += duration;
	context_count_wait(task->scope.context, task->cause ?: label_of(NULL), duration);
}

void task_enter(thread_state *state, dmprof_task *task)
{
	if (this_thread.ended || !change_phase(task, TASK_WAITING, TASK_RUNNING))
		return;
	span_scope *scope = &task->scope;
	scope->entered = process_age();
	end_wait(task, scope->entered);
	spans_note_high(state);
	scope->net_bytes -= heap_counters_net_bytes(&state->counters);
	scope->outer = state->spans.task;
	state->spans.task = scope;
	state->spans.context = scope_context(scope);
	rss_samples_tick(scope->entered);
}

static void finish(thread_state *state, dmprof_task *task)
{
	/* A task that left without a cause to wait for was finished when it left. */
	uint64_t now = task->cause ? process_age() : task->left;
	if (task->cause)
		end_wait(task, now);
	spans_end_all(&state->spans, &task->scope, now);
	span_count(task->scope.context, &task->begun, &task->scope, now, task->scope.net_bytes,
		   task->scope.high_bytes);
	task->phase = TASK_FREE;
	slab_give(&tasks, task);
}

static void leave_innermost(thread_state *state, uint32_t cause)
{
	dmprof_task *task = (dmprof_task *)state->spans.task;
	span_scope *scope = &task->scope;
	task->left = process_age();
	task->cause = cause;
	rss_samples_tick(task->left);
	pid_t tid = LOAD(state->tid);
	for (const open_span *span = scope->innermost; span; span = span->outer)
		events_add_slice(tid, larger(span->begun.time, scope->entered), task->left,
				 span->context);
	events_add_slice(tid, scope->entered, task->left, scope->context);

	spans_note_high(state);
	scope->net_bytes += heap_counters_net_bytes(&state->counters);
	state->spans.task = scope->outer;
	state->spans.context = scope_context(current_scope(&state->spans));
	if (!change_phase(task, TASK_RUNNING, TASK_WAITING))
		finish(state, task);
}

void task_leave(thread_state *state, dmprof_task *task, const char *waits_for)
{
	const span_scope *scope = state->spans.task;
	while (scope && scope != &task->scope)
		scope = scope->outer;
	if (!scope)
		return;
	while (state->spans.task != scope)
		leave_innermost(state, 0);
	leave_innermost(state, waits_for ? label_of(waits_for) : 0);
}

void task_free(thread_state *state, dmprof_task *task)
{
	task_leave(state, task, NULL);
	/* If it runs on another thread, that one finishes it when it leaves. */
	task_phase phase = task->phase;
	while (phase != TASK_FREE &&
	       !atomic_compare_exchange_weak(&task->phase, &phase, TASK_FREED))
		;
	if (phase == TASK_WAITING)
		finish(state, task);
}

void tasks_leave_all(thread_state *state)
{
	while (state->spans.task)
		leave_innermost(state, 0);
}
