/* The environment variables that set up the runtime, and the parsers of their values. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define VARIABLE_OUTPUT "DMPROF_OUTPUT"
#define VARIABLE_INTERVAL "DMPROF_INTERVAL"
#define VARIABLE_SAMPLE "DMPROF_SAMPLE"
#define VARIABLE_SIGNAL "DMPROF_SIGNAL"
#define VARIABLE_THREAD_NAMES "DMPROF_THREAD_NAMES"
#define VARIABLE_PAUSED "DMPROF_PAUSED"
#define VARIABLE_NO_CHILDREN "DMPROF_NO_CHILDREN"
#define VARIABLE_NO_THREAD "DMPROF_NO_THREAD"
#define VARIABLE_NO_SCRIPT_FRAMES "DMPROF_NO_SCRIPT_FRAMES"
#define VARIABLE_V8_FLAGS "DMPROF_V8_FLAGS"
#define VARIABLE_LEAKS "DMPROF_LEAKS"
#define VARIABLE_SEED "DMPROF_SEED"
#define VARIABLE_CHECK_STACKS "DMPROF_CHECK_STACKS"
#define VARIABLE_NO_PAGEMAP_SCAN "DMPROF_NO_PAGEMAP_SCAN"

/* As the value of VARIABLE_NO_CHILDREN, before the id of the one process to record. */
#define ONLY_PID_PREFIX "pid:"

/*
 * Reads a size such as "4096", "512K" or "1.5 GiB". K, Ki and KiB are 1024 bytes and KB is 1000,
 * and likewise for M, G and T, in either case. Fails beyond 63 bits.
 */
bool setting_read_size(const char *text, uint64_t *size_bytes);

bool setting_read_seconds(const char *text, uint64_t *nanoseconds);

/* USR1, SIGUSR1, RTMIN+2 or a number; only a signal that a handler can return from. */
bool setting_read_signal(const char *text, int *signal_number);
