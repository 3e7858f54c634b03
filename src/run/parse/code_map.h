/* Where a process's code was: all that is needed to say what a frame's address means. */
#pragma once

#include <glib.h>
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

/* An address that stands for something other than machine code: a label, or a line of a script. */
typedef struct {
	uint64_t address;
	char *name;
	/* The rest are set only for a script frame. */
	char *source;         /* The script's path. */
	uint32_t line;        /* 0 if unknown. */
	uint64_t interpreter; /* An address in the module that ran the script. */
} made_up_frame;

/* One function at an address: the one that contains it, or one that was inlined there. */
typedef struct {
	const char *function;
	const char *source; /* A path, or NULL. */
	uint32_t line;      /* 0 if unknown. */
} source_frame;

/* What another profiler's file says is at an address. The strings are from intern(). */
typedef struct {
	const char *module;   /* A base name, or NULL. */
	source_frame *frames; /* At least one, innermost first, named as the file has them. */
	uint32_t frame_count;
} given_name;

typedef struct {
	char *prefix;         /* DIR/NAME.PID */
	char *run_id;         /* NULL unless dmprof wrote the run. */
	uint64_t pid;         /* 0 if unknown. */
	double time_seconds;  /* Unix time of the last dump. */
	code_module *modules; /* Sorted by start; they do not overlap. */
	size_t module_count;
	made_up_frame *made_up; /* Sorted by address. */
	size_t made_up_count;
	GHashTable *given_names; /* From an address to its given_name; or NULL. */
} code_map;
