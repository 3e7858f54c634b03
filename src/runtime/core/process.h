/* What every layer may ask about the process: its name, its age, and how far it is recorded. */
#pragma once

#include "runtime/core/runtime.h"

#include <limits.h>

typedef struct {
	atomic_bool is_prepared;   /* The runtime's tables are set up, so hooks may use them. */
	atomic_bool can_watch;     /* There was memory for those tables. */
	atomic_bool is_watched;    /* Mappings and threads are being followed. */
	atomic_bool writes_dumps;  /* There is a folder to write to, and recording has not ended. */
	atomic_bool has_given_way; /* The arena is being unmapped; see lifecycle/memory_limit.h. */
	char name[NAME_MAX + 1];   /* The last part of the path that was executed. */
	char command_line[4096];   /* The arguments, joined by spaces and cut to fit. */
	bool is_forked;            /* The process began by fork, and has not called exec since. */
	/* `dmprof attach` began this recording, so the blocks from before it are unknown. */
	atomic_bool is_attached;
	bool is_injected; /* It also loaded the library, so the hooks are there only meanwhile. */
	void (*on_fork)(void);
	struct {
		_Atomic pid_t pid;
		uint64_t birth; /* On the monotonic clock. */
		_Atomic size_t
			watched_threads; /* See thread_state_watch() in runtime/track/thread.h. */
	} per_process;
} process_state;

extern INTERNAL process_state process;

/* Notes the process's id, name and time of birth. on_fork will be called once in each child. */
void process_start(void (*on_fork)(void));

void process_set_arguments(int count, char **arguments);

/* Makes the process's age count from now, and reads its command line as it is now. */
void process_restart(int proc);

static inline bool process_is_watched(void)
{
	return LOAD(process.is_watched);
}

static inline bool process_writes_dumps(void)
{
	return LOAD(process.writes_dumps);
}

/* Call it from a handler of fork, in the child. It calls on_fork, unless that has been done. */
void process_notice_fork(void);

/*
 * Returns false in the child of vfork, which shares the parent's memory and must leave it alone.
 * In the child of a fork that ran no handlers, such as _Fork or clone, it first calls on_fork.
 */
bool process_is_ours(void);

/* Returns how many threads the kernel counts, the helper included; 0 if that cannot be read. */
unsigned process_thread_count(void);

/* Waits until the kernel no longer counts a thread that has been joined. tid may be 0. */
void process_await_thread_exit(pid_t tid);

/* Returns the nanoseconds since this process image began, by exec or by fork. */
uint64_t process_age(void);
