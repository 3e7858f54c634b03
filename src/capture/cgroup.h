/* Finds the limits that the calling process's control groups set, in v2 or in v1, without malloc.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
	CGROUP_MEMORY, /* In bytes. */
	CGROUP_PIDS    /* In processes and threads. */
} cgroup_resource;

typedef struct {
	uint64_t limit;       /* UINT64_MAX if no group sets one. */
	char usage_path[512]; /* The file that gives the use of the group that sets it. */
} cgroup_limit;

/* Finds the lowest limit of the process's group and those above it. proc is a descriptor of /proc.
 */
void cgroup_find_limit(int proc, cgroup_resource resource, cgroup_limit *found);

/* Returns what the group with that limit uses now; 0 if there is none, or it cannot be read. */
uint64_t cgroup_usage(const cgroup_limit *found);
