/* Tasks: scopes of spans that stop, wait and go on, on any thread. */
#include "runtime/api.h"
#include "runtime/contexts.h"
#include "runtime/events.h"
#include "runtime/labels.h"
#include "runtime/readings.h"
#include "runtime/slab.h"

/* A call that does not fit the task's phase is a mistake of the program's, and does nothing. */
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

static bool change_phase(dmprof_task *task, task_phase from, task_phase to)
{
	return atomic_compare_exchange_strong(&task->phase, &from, to);
}

dmprof_task *dmprof_task_new(const char *name)
{
	API_ENTERED(state);
	uint32_t context = state ? context_of(state->spans.context, name, true) : 0;
	dmprof_task *task = context ? slab_take(&tasks, sizeof(*task)) : NULL;
	if (!task)
		return NULL;
	uint64_t now = process_age();
	*task = (dmprof_task){ { .context = context },
			       TASK_WAITING,
			       label_of("[start]"),
			       now,
			       { .time = now, .reading = LOAD(readings_last) } };
	readings_tick(now);
	return task;
}

static void end_wait(dmprof_task *task, uint64_t now)
{
	uint64_t duration = now - smaller(task->left, now);
	task->scope.waiting += duration;
	context_count_wait(task->scope.context, task->cause ?: label_of(NULL), duration);
}

void dmprof_task_enter(dmprof_task *task)
{
	API_ENTERED(state);
	if (!state || !task || this_thread.ended || !change_phase(task, TASK_WAITING, TASK_RUNNING))
		return;
	span_scope *scope = &task->scope;
	scope->entered = process_age();
	end_wait(task, scope->entered);
	scope->net_bytes -= balance_net_bytes(&state->balance);
	scope->outer = state->spans.task;
	state->spans.task = scope;
	state->spans.context = scope_context(scope);
	readings_tick(scope->entered);
}

static void finish(thread_state *state, dmprof_task *task)
{
	/* Having left to wait for nothing, it was done then. */
	uint64_t now = task->cause ? process_age() : task->left;
	if (task->cause)
		end_wait(task, now);
	spans_end_all(&state->spans, &task->scope, now);
	span_count(task->scope.context, &task->begun, &task->scope, now, task->scope.net_bytes);
	task->phase = TASK_FREE;
	slab_give(&tasks, task);
}

static void leave_innermost(thread_state *state, uint32_t cause)
{
	dmprof_task *task = (dmprof_task *)state->spans.task;
	span_scope *scope = &task->scope;
	task->left = process_age();
	task->cause = cause;
	readings_tick(task->left);
	pid_t tid = LOAD(state->tid);
	for (const open_span *span = scope->innermost; span; span = span->outer)
		events_add_slice(tid, larger(span->begun.time, scope->entered), task->left,
				 span->context);
	events_add_slice(tid, scope->entered, task->left, scope->context);

	scope->net_bytes += balance_net_bytes(&state->balance);
	state->spans.task = scope->outer;
	state->spans.context = scope_context(current_scope(&state->spans));
	if (!change_phase(task, TASK_RUNNING, TASK_WAITING))
		finish(state, task);
}

/* Tasks that were entered inside it, and not left, are left with it. */
static void leave(thread_state *state, dmprof_task *task, const char *waits_for)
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

void dmprof_task_leave(dmprof_task *task, const char *waits_for)
{
	API_ENTERED(state);
	if (state && task)
		leave(state, task, waits_for);
}

void dmprof_task_free(dmprof_task *task)
{
	API_ENTERED(state);
	if (!state || !task)
		return;
	leave(state, task, NULL);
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
