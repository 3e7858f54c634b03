/*
 * Spans: named stretches of a thread's or a task's work, which nest. A block is charged to the path
 * of the spans that are open when it is allocated. Each function takes the calling thread's state.
 */
#pragma once

#include "runtime/track/thread.h"

/* Opens a span inside the innermost open one. */
void span_begin(thread_state *state, const char *name);

/* Ends the innermost open span, if there is one, and adds it to its context's statistics. */
void span_end(thread_state *state);

/* Makes a thread that is ending leave its tasks, and ends its spans. */
void spans_end_thread(thread_state *state);

/* Likewise for the caller, which is ending the process, so that the last dump counts them. */
void spans_end_with_process(void);

/* Resets all statistics, and makes the spans that are open in a forked child start at its birth. */
void spans_after_fork(void);

/* The rest is for tasks.c. */

/* Returns the scope of the task that the thread runs, or else the thread's own. */
static inline span_scope *current_scope(thread_spans *spans)
{
	return spans->task ? spans->task : &spans->own;
}

/* Returns the context that blocks are charged to while a scope runs. */
static inline uint32_t scope_context(const span_scope *scope)
{
	return scope->innermost ? scope->innermost->context : scope->context;
}

/* Tells the running scopes how high the heap has been. Call it before the open spans change. */
void spans_note_high(thread_state *state);

/*
 * Adds what happened since begun to a context's statistics. net_bytes is the scope's count now, and
 * high_bytes the highest that it has been meanwhile.
 */
void span_count(uint32_t context, const span_mark *begun, const span_scope *scope, uint64_t now,
		int64_t net_bytes, int64_t high_bytes);

/* Ends every span that is open in a scope which is not running. */
void spans_end_all(thread_spans *spans, span_scope *scope, uint64_t now);
