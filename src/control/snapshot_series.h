/*
 * Takes snapshots of a process, of its tree or of its control group: once, or in rounds over time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum {
	SNAPSHOT_DEFAULT_MAX_PAUSE = 500000000
};

typedef enum {
	SCOPE_PROCESS,
	SCOPE_TREE, /* The process and its descendants. */
	/* Every process of its memory cgroup and of those below it, with the account. */
	SCOPE_CGROUP,
} snapshot_scope;

typedef struct {
	pid_t pid;
	snapshot_scope scope;
	const char *folder;
	/* In nanoseconds. An interval of 0 means one round, and a duration of UINT64_MAX no end. */
	uint64_t interval, duration;
	bool reads_heap;
	bool takes_samples; /* Of the strings that have many copies. */
	uint64_t max_pause; /* In nanoseconds; 0 for the default. */
	void (*on_dump)(const char *path, void *data);
	void *data;
} snapshot_plan;

/*
 * Takes the rounds, until the time is up, no process is left, or SIGINT or SIGTERM comes. Fails if
 * pid itself cannot be read in the first round. Any other process that cannot be read gets a
 * warning.
 */
bool snapshot_series_take(const snapshot_plan *plan, GError **error);
