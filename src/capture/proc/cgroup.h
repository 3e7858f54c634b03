/* Reads the limits and the accounts of a process's control groups, v2 or v1, without malloc. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
	CGROUP_MEMORY, /* In bytes. */
	CGROUP_PIDS    /* In processes and threads. */
} cgroup_resource;

enum {
	CGROUP_PATH_BYTES = 400
};

typedef struct {
	cgroup_resource resource;
	bool is_v1;
	uint64_t limit; /* The lowest of the group's own and those above it; 0 if there is none. */
	uint64_t high;  /* Likewise for memory.high, above which the kernel throttles the group. */
	/* The caller's /sys/fs/cgroup has only other groups, as in a sidecar. */
	bool is_out_of_view;
	/* Under /sys/fs/cgroup: the process's group, and those that set the two. Any may be "". */
	char own_folder[CGROUP_PATH_BYTES], limiting_folder[CGROUP_PATH_BYTES];
	char throttling_folder[CGROUP_PATH_BYTES];
} cgroup;

/* proc is a descriptor of /proc, and process a folder in it, such as "self". */
void cgroup_find(int proc, const char *process, cgroup_resource resource, cgroup *found);

/* Sets name to the process's group as /proc/PID/cgroup has it; "" if it has none. Returns is_v1. */
bool cgroup_read_name(int proc, const char *process, cgroup_resource resource,
		      char name[CGROUP_PATH_BYTES]);

/* Whether a group is the one that is named outer, or lies below it. */
bool cgroup_is_within(const char *name, const char *outer);

/* Returns what the group that sets the limit uses now; 0 if there is none, or it cannot be read. */
uint64_t cgroup_usage(const cgroup *group);

/* What a memory group is charged for, in bytes. The parts add up to no more than current. */
typedef struct {
	uint64_t current, limit, high;
	uint64_t working_set; /* As Kubernetes has it: current less the inactive page cache. */
	uint64_t anonymous, page_cache, shared, zswap, reclaimable_slab;
	uint64_t kernel; /* Its other memory. Socket buffers are in no part. */
} cgroup_account;

/* Returns the folder that sets the lower of limit and high; "" if neither is set. */
const char *cgroup_tightest_folder(const cgroup *group);

/* Reads the account of one of a memory group's folders. Returns false if it has none. */
bool cgroup_read_account(const cgroup *group, const char *folder, cgroup_account *account);

/* Returns the name of the file in which a group counts the kills of the OOM killer. */
const char *cgroup_oom_file(const cgroup *group);

/* Returns that count, for the process's own group. */
uint64_t cgroup_oom_kills(const cgroup *group);
