/*
 * The open spans that are part of each thread's state. Only runtime/spans changes them; recording a
 * block needs no more than the current context.
 */
#pragma once

#include "runtime/core/runtime.h"

/* The values at the start of a span or a task, from which its outcome is measured. */
typedef struct {
	uint64_t time;       /* The process's age. */
	uint64_t waiting;    /* Its scope's waiting time. */
	uint64_t rss_sample; /* The number of the last sample of RSS. */
	int64_t net_bytes;   /* What its scope had allocated, less what it had freed. */
} span_mark;

typedef struct open_span open_span;
struct open_span {
	open_span *outer;
	uint32_t context;
	span_mark begun;
	int64_t high_bytes; /* Its scope's highest net bytes before the open inner span began. */
};

/* A stack of open spans. Each task has one, and so has each thread for when it runs no task. */
typedef struct span_scope span_scope;
struct span_scope {
	span_scope *outer; /* Where the thread was when it entered this task. */
	open_span *innermost;
	uint32_t context; /* The context when none of its spans is open. */
	uint32_t depth;
	uint64_t unkept;    /* How many open spans were nested too deep to be kept. */
	uint64_t entered;   /* When it last began to run. */
	uint64_t waiting;   /* For how long it has not run. */
	int64_t net_bytes;  /* Allocated less freed; while it runs, less the thread's own count. */
	int64_t high_bytes; /* Its highest net bytes before its open span began. */
};

typedef struct {
	uint32_t context; /* The context of what the thread allocates now. */
	uint32_t spare_count;
	span_scope *task; /* NULL in the thread's own scope. */
	span_scope own;
	open_span *spare; /* Records for the next spans, linked by outer. */
} thread_spans;
