/*
 * Tasks: pieces of work that stop, wait and go on, on any thread, each with its own open spans.
 * These are the calls of dmprof.h(3), with the calling thread's state. A call that does not fit the
 * task's phase, such as entering a task that is running, does nothing.
 */
#pragma once

#include "runtime/track/thread.h"

typedef struct dmprof_task dmprof_task;

/* Returns a task that waits to be entered, under the current context; or NULL if memory ran out. */
dmprof_task *task_new(thread_state *state, const char *name);

/* Makes the thread run the task. */
void task_enter(thread_state *state, dmprof_task *task);

/* Makes the thread stop running the task, and any entered inside it. waits_for may be NULL. */
void task_leave(thread_state *state, dmprof_task *task, const char *waits_for);

/* Ends the task and its spans. If another thread runs it, that happens when that thread leaves. */
void task_free(thread_state *state, dmprof_task *task);

/* Makes the thread leave every task that it has entered. */
void tasks_leave_all(thread_state *state);
