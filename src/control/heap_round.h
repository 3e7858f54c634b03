/* Takes a heap graph of each of several processes, whether or not they are being recorded. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	const GArray *pids; /* Of pid_t. */
	const char *folder;
	uint64_t max_pause; /* In nanoseconds. With 0, no process is stopped. */
	/*
	 * The graph of a process that is being recorded goes into its recording, not into folder.
	 */
	bool joins_recordings;
	void (*progress)(const char *what, size_t done, size_t total);
} heap_round;

/* A process that cannot be read is passed over. */
void heap_round_take(const heap_round *asked);
