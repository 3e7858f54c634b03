/*
 * Takes dumps: reads the process's memory, and writes the files. Only one thread at a time may call
 * these: the helper or, where there is none, the holder of LOCK_REQUESTS. Others send a request.
 */
#pragma once

#include "capture/write/run_files.h"
#include "runtime/core/requests.h"
#include "runtime/core/runtime.h"
#include "runtime/track/shadow.h"

/*
 * Takes a dump with this Reason. Returns an error number, or 0. If the disk is nearly full, or
 * no file can be opened, this dump is left out. After any other failure, recording stops for good.
 */
int dump_take(const char *reason);

/* Takes a dump for dmprof_dump(). The label is written as its Reason, and has no other effect. */
int dump_take_requested(const char *label);

/* Takes a timed dump. round is the clock's reading at which the whole tree is due to dump, or 0. */
int dump_take_timed(uint64_t round);

/*
 * Takes a dump that says what holds each block; see runtime/scan/scan.h. If the scan is refused,
 * the dump is written without it, and *refusal says why. sender and refusal may be NULL.
 */
int dump_take_scanned(const char *reason, const thread_registers *sender, const char **refusal);

/* Writes the checkpoints that are waiting. Returns an error number, or 0. */
int dump_flush_events(void);

/*
 * Starts the run by writing its .status file, or takes dump_end_run() back. Returns as dump_take().
 */
int dump_begin_run(void);

/*
 * Does what REQUEST_LAST asks. Afterwards dump_take() refuses, since a dump during exit or exec
 * would be cut short. A run that ends by exec with no dump at all is removed.
 */
void dump_end_run(const request *asked);

/* Lets go of a run that has ended. Afterwards dump_begin_run() starts a new one. */
void dump_close_run(void);

/* Moves the run to where a user can go on writing it, if that is needed and possible. */
void dump_move_run(uid_t user);

/*
 * Stops recording for good, and says why: on stderr, as diagnostics_print(), and in the .status
 * file.
 */
void dump_stop_recording(const char *cause, const char *subject, int error);

/* Notes that the program has used MADV_FREE, whose pages only smaps can tell. Any thread may. */
void dump_note_lazy_free(void);

/* Returns how many dumps this process has written. Any thread may ask. */
uint32_t dump_count(void);

/*
 * In nanoseconds: when the last dump began; the processor time that it took; and how long all
 * dumps, and the timed ones, took by the clock.
 */
typedef struct {
	uint64_t last_start, last_processor_time, all_cost, timed_cost;
	uint64_t last_heap_file_bytes;
} dump_times;

dump_times dump_times_so_far(void);

/* Returns the room in which dumps walk the shadow, for use between them. */
shadow_batch *dump_shadow_batch(void);

/* Writes the path of the newest .heap file. */
void dump_write_last_path(output *out);

/* Makes a forked child start a run of its own. */
void dump_after_fork(void);
