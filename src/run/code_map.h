/* Where a process's code was: all that is needed to say what a frame's address means. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
	uint64_t start, end;
	/* From .names, the bias is known. From a maps line, only the file offset of start is. */
	bool has_bias;
	uint64_t bias;
	uint64_t file_offset;
	char *build_id; /* Lower-case hexadecimal, or NULL. */
	char *path;
} code_module;

typedef struct {
	uint64_t address;
	char *name;
} made_up_frame;

typedef struct {
	char *prefix;         /* DIR/NAME.PID */
	char *run_id;         /* NULL unless dmprof wrote the run. */
	uint64_t pid;         /* 0 if unknown. */
	double time_seconds;  /* Unix time of the last dump. */
	code_module *modules; /* Sorted by start; they do not overlap. */
	size_t module_count;
	made_up_frame *made_up; /* Sorted by address. */
	size_t made_up_count;
} code_map;
