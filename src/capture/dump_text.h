/* Writes the parts of a run that a survey alone can fill. dmprof-dump(5) has the format. */
#pragma once

#include "capture/survey.h"
#include "capture/sys/output.h"

/* The addresses of the frames that every run makes up. */
#define MADE_UP_START UINT64_C(0x7fff000000000000)
#define MADE_UP_FRAME(number) (MADE_UP_START + 16 * (uint64_t)(number))
enum {
	MADE_UP_ALLOCATOR = 1,
	MADE_UP_PROFILER,
	MADE_UP_CUT,
	MADE_UP_THREADS
};

/* A row of STACKTRACES. */
typedef struct {
	uint64_t virtual_bytes, resident_bytes, slack_bytes, blocks;
	uint64_t allocations, error_bytes, pooled_virtual, pooled_resident;
	uint32_t bucket;
	bool is_mmap;
} dump_row;

typedef struct {
	uint64_t unix_milliseconds, age_nanoseconds;
	uint64_t run_id, sample_bytes;
	pid_t pid, parent_pid;
	const char *reason, *command_line, *allocator, *coverage;
} dump_facts;

/* The first line and META, to which the caller may add keys. */
void dump_write_meta(output *out, const dump_facts *facts, const survey *view, const dump_row *rows,
		     size_t row_count);

/* GLOBAL_STATS, STACKTRACES and REGIONS. The caller may add sections, and writes END. */
void dump_write_memory(output *out, const survey *view, const dump_row *rows, size_t row_count);

/* What the first .buckets and .names files of any run start with. */
void dump_write_first_buckets(output *out);
void dump_write_first_names(output *out);

void dump_write_maps(output *out, const survey *view);

/* A key and a time, as seconds. */
void dump_write_seconds(output *out, const char *key, uint64_t nanoseconds);

uint64_t dump_new_run_id(void);
uint64_t dump_unix_milliseconds(void);

/* Turns the length bytes of /proc/PID/cmdline into one string. */
void dump_join_arguments(char *arguments, size_t length);
