/* Whether and how blocks are being recorded. blocks.h records them. */
#pragma once

#include "runtime/core/runtime.h"

typedef enum {
	RECORDING_OFF,
	RECORDING_EXACT,
	RECORDING_SAMPLED
} recording_mode;

typedef struct {
	_Atomic recording_mode mode;
	_Atomic uint8_t rate; /* The sampling rate; see sampler.h. */
	atomic_bool has_sampled, has_pools, has_samples_or_pools;
	atomic_bool has_started, has_missed, is_disabled;
	atomic_bool is_metered;  /* See meter.h. */
	atomic_bool is_limited;  /* A limit on the process's address space or data is in force. */
	atomic_bool wants_visit; /* See recorder_want_visit(). */
	_Atomic uint64_t sample_bytes; /* The mean gap at the last start, or 0 for every block. */
	void (*select_hooks)(recording_mode mode);
	struct {
		/* How many large blocks are being copied or cleared. A dump would not see them. */
		_Atomic unsigned slow_resizes;
		_Atomic int unentered_removals; /* See block_remove_unentered(). */
		/* The time for which recording was off, and the age at which it last went off. */
		_Atomic uint64_t off_nanoseconds, off_since;
	} per_process;
} recorder_state;

extern INTERNAL recorder_state recorder;

/* Registers the function that fits the hooks to a mode. Call it before any function below. */
void recorder_prepare(void (*select_hooks)(recording_mode mode));

/* Whether recording is off but could be started. Then no dump comes unasked, except at the end. */
bool recorder_is_paused(void);

/*
 * Records one block in sample_bytes on average, or all for 0 and 1. Returns an error number, or 0.
 */
int recorder_start(uint64_t sample_bytes);

/* Changes from recording all or most blocks to sampling, and returns whether it did. */
bool recorder_sample_instead(uint64_t sample_bytes);

/* Stops recording new blocks. Those that were recorded stay so until they are freed. */
void recorder_stop(void);

/* Stops recording blocks, and refuses to start again. Mappings and dumps go on. */
void recorder_disable(void);

/* Calls recorder_disable(), and warns that the runtime ran out of memory. */
void recorder_out_of_memory(void);

/* Stops all recording and all dumps, for good. */
void recorder_give_up(void);

/* Makes every later free take the full path, since a pool may have been carved from its block. */
void recorder_watch_pools(void);

/*
 * Says whether a limit could make an allocation fail, so that the hooks must look at each result.
 */
void recorder_set_limited(bool is_limited);

/* Makes each free call forking_visit(), on the program's own thread, until this is taken back. */
void recorder_want_visit(bool wants_visit);

/* Returns the value of a dump's Coverage key. */
const char *recorder_coverage(void);

/* Whether every block since the process began has been recorded. */
bool recorder_is_exact(void);

/* Returns for how many nanoseconds of this process's life recording has been off. */
uint64_t recorder_time_off(void);

void recorder_after_fork(void);
