/* The open spans of a thread or of a task. A thread is in its own scope unless it has entered a
 * task. */
#pragma once

#include "runtime/runtime.h"

/* What a span or a task measures from. Times are the process's age. */
typedef struct {
	uint64_t time, waiting, reading;
	int64_t net_bytes;
} span_mark;

typedef struct open_span open_span;
struct open_span {
	open_span *outer;
	uint32_t context;
	span_mark begun;
};

typedef struct span_scope span_scope;
struct span_scope {
	span_scope *outer; /* Where the thread was when it entered this task. */
	open_span *innermost;
	uint32_t context; /* Outside all its spans. */
	uint32_t depth;
	uint64_t unkept;   /* Spans that are open too deep to be kept. */
	uint64_t entered;  /* When it last began to run. */
	uint64_t waiting;  /* For how long it has not run. */
	int64_t net_bytes; /* Allocated less freed; while it runs, less the thread's own count. */
};

typedef struct {
	uint32_t context; /* For what the thread allocates now. */
	uint32_t spare_count;
	span_scope *task; /* NULL in the thread's own scope. */
	span_scope own;
	open_span *spare;
} thread_spans;

static inline span_scope *current_scope(thread_spans *spans)
{
	return spans->task ? spans->task : &spans->own;
}

static inline uint32_t scope_context(const span_scope *scope)
{
	return scope->innermost ? scope->innermost->context : scope->context;
}

/* Adds what happened since begun to a context's statistics. net_bytes is the scope's, now. */
void span_count(uint32_t context, const span_mark *begun, const span_scope *scope, uint64_t now,
		int64_t net_bytes);

/* Ends every span that is open in a scope which is not running. */
void spans_end_all(thread_spans *spans, span_scope *scope, uint64_t now);

/* A thread is ending: it leaves its tasks, and its spans end. */
typedef struct thread_state thread_state;
void spans_end_thread(thread_state *state);
void tasks_leave_all(thread_state *state);

/* A forked child counts from nothing, and from its own birth. */
void spans_after_fork(void);
