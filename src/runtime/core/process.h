/* What every layer may ask about the process: its name, its age, and how far it is recorded. */
#pragma once

#include "runtime/core/runtime.h"

#include <limits.h>

/*
 * How far the runtime has come in this process. From PHASE_IDLE on, threads may use its tables;
 * from PHASE_TRACKING on, mappings and threads are followed.
 */
typedef enum __attribute__((packed)) {
	PHASE_LOADED,    /* Nothing is set up yet. */
	PHASE_CLOSED,    /* The tables are gone or going; see runtime/track/tables.h. */
	PHASE_IDLE,      /* The hooks only pass calls on. */
	PHASE_TRACKING,  /* There is no run, but dmprof.h can count blocks. */
	PHASE_ATTACHING, /* `dmprof attach` is starting a run. */
	PHASE_RECORDING, /* Dumps are being written. */
	PHASE_ENDING, /* The last dump is taken, for an exit, exec or filter that may yet fail. */
	PHASE_DETACHING, /* The run has ended, and the process is being put back as it was. */
} process_phase;

typedef struct {
	_Atomic process_phase phase;
	char name[NAME_MAX + 1]; /* The last part of the path that was executed. */
	char command_line[4096]; /* The arguments, joined by spaces and cut to fit. */
	bool is_forked;          /* The process began by fork, and has not called exec since. */
	/* `dmprof attach` began this recording, so the blocks from before it are unknown. */
	atomic_bool is_attached;
	bool is_injected; /* It also loaded the library, so the hooks are there only meanwhile. */
	bool lacks_cycle_counter; /* A thread has asked that reading it should fault. */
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

static inline bool process_is_prepared(void)
{
	return LOAD(process.phase) != PHASE_LOADED;
}

static inline bool process_has_tables(void)
{
	return LOAD(process.phase) >= PHASE_IDLE;
}

static inline bool process_is_watched(void)
{
	return LOAD(process.phase) >= PHASE_TRACKING;
}

static inline bool process_writes_dumps(void)
{
	process_phase phase = LOAD(process.phase);
	return phase == PHASE_RECORDING || phase == PHASE_ENDING;
}

/* Changes the phase if it is still from, and returns whether it did. */
static inline bool process_move(process_phase from, process_phase to)
{
	return atomic_compare_exchange_strong(&process.phase, &from, to);
}

/* Changes the phase from any in which the process is watched. */
void process_stop_watching(process_phase to);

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
