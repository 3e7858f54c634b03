/*
 * The conservative scan for reachability: which blocks are lost, and what holds the others. It goes
 * with a dump, so only the thread that dumps may call these.
 */
#pragma once

#include "capture/proc/cgroup.h"
#include "capture/space/address_space.h"
#include "capture/sys/output.h"
#include "runtime/core/requests.h"

typedef struct {
	address_space *space;           /* As the dump has just read it. */
	void (*claim_known)(void);      /* Adds to space the claims of the runtime's own tables. */
	const cgroup *memory_group;     /* The scan gives up before it would fill this. */
	const thread_registers *sender; /* Of a thread that waits for the dump, or NULL. */
	bool is_at_exit;
} scan_request;

/* Returns why no scan of this recording could be trusted, as a constant clause; or NULL. */
const char *scan_find_obstacle(void);

/*
 * Scans the program, and keeps the result until scan_forget(). Returns why it could not, or NULL.
 */
const char *scan_run(const scan_request *asked);

/* These write the kept result's parts of a dump, and nothing if there is none. */
void scan_write_meta(output *out);
void scan_write_holders(output *out);

/* Calls write with each bucket that scan_write_holders() refers to. */
void scan_write_buckets(output *out, void (*write)(output *out, uint32_t bucket));

void scan_forget(void);

void scan_after_fork(void);
