/*
 * Writes the parts of a run's files that the runtime and `dmprof snapshot` have in common.
 * dmprof-dump(5) has the format.
 */
#pragma once

#include "capture/proc/cgroup.h"
#include "capture/space/address_space.h"
#include "capture/space/kernel_facts.h"
#include "capture/sys/output.h"

/*
 * A made-up frame stands for something other than code, such as [cut] or a thread's name. It has an
 * address that no mapping can have. A thread's frame has the number MADE_UP_THREADS plus its label.
 */
#define MADE_UP_START UINT64_C(0x7fff000000000000)
#define MADE_UP_FRAME(number) (MADE_UP_START + 16 * (uint64_t)(number))
enum {
	MADE_UP_ALLOCATOR = 1,
	MADE_UP_PROFILER,
	MADE_UP_CUT,
	MADE_UP_SMALL,
	MADE_UP_WAITING,
	MADE_UP_THREADS,
	MADE_UP_SCRIPTS = 1 << 24 /* The lines of scripts are numbered from here. */
};

/* The live memory of one bucket, which becomes a row of the STACKTRACES section. */
typedef struct {
	uint64_t virtual_bytes, resident_bytes, slack_bytes, blocks;
	uint64_t allocations, error_bytes, pooled_virtual, pooled_resident;
	sharing shared, slack_shared; /* Of resident_bytes, and of slack_bytes. */
	uint32_t bucket;
	bool is_mmap;
	bool is_small; /* It goes in SMALL_ROWS. STACKTRACES has only the sum of such rows. */
} bucket_row;

/* The values of META's keys that cannot be worked out from the address space. */
typedef struct {
	uint64_t unix_milliseconds, age_nanoseconds;
	uint64_t clock;             /* The monotonic clock, in nanoseconds. */
	uint64_t highest_rss_bytes; /* The kernel's mark, in a snapshot; otherwise 0. */
	uint64_t round; /* The same in all the dumps that are taken together; otherwise 0. */
	const cgroup_account *account; /* NULL for none. */
	uint64_t run_id, sample_bytes;
	pid_t pid, parent_pid;
	const kernel_facts *kernel;
	const char *reason, *command_line, *allocator, *coverage;
} dump_facts;

/* Writes a dump's first line and its META section, to which the caller may then add keys. */
void dump_write_meta(output *out, const dump_facts *facts, const address_space *space,
		     const bucket_row *rows, size_t row_count);

/* Writes the sections GLOBAL_STATS, STACKTRACES and REGIONS. The caller may add others. */
void dump_write_memory(output *out, const address_space *space, const bucket_row *rows,
		       size_t row_count);

/* Writes the first lines of SMALL_ROWS, and returns the usual share that they state. */
uint64_t dump_begin_small_rows(output *out, const bucket_row *rows, size_t row_count);

/* Writes a row of SMALL_ROWS. last_bucket is that of the line before, or 0. */
void dump_write_small_row(output *out, const bucket_row *row, uint32_t last_bucket,
			  uint64_t usual_share);

/* Writes the section OPEN_FILES, if there are any. */
void dump_write_open_files(output *out, const open_files *files, const address_space *space);

/* Write the allocator's and the profiler's buckets, and the names of the made-up frames. */
void dump_write_first_buckets(output *out);
void dump_write_first_names(output *out);

/* Writes the mappings in the form of /proc/PID/maps. */
void dump_write_maps(output *out, const address_space *space);

/* Writes a line of META whose value is a time, in seconds. */
void dump_write_seconds(output *out, const char *key, uint64_t nanoseconds);

/* Returns a random number, to tell one run from any other. */
uint64_t dump_new_run_id(void);

uint64_t dump_unix_milliseconds(void);

/* Returns the monotonic clock, in nanoseconds, by a system call that works before libc is ready. */
uint64_t dump_clock(void);
