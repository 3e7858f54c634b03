/* The runs in a folder, one for each process image, known by their file names and dumps' heads. */
#pragma once

#include "run/dump.h"

typedef struct {
	uint64_t number;
	char *path;
	dump_meta meta; /* All zeros if the dump is damaged. */
	GError *damage; /* Why its head cannot be read, or NULL. */
} process_dump;

typedef struct {
	char *prefix;      /* DIR/NAME.PID, with DIR as the user wrote it. */
	const char *label; /* NAME.PID */
	char *name;
	uint64_t pid;         /* 0 if the prefix has none. */
	GArray *dumps;        /* Of process_dump, by number. There is at least one. */
	GArray *side_numbers; /* Of uint64_t: sorted numbers that a dump or its side files have. */
} process;

/* The processes of a folder, sorted by pid; there is at least one. Hidden files are ignored. */
GPtrArray *process_list_folder(const char *folder, GError **error);

/* A list of the one process that wrote a dump, and that dump's index. */
GPtrArray *process_list_for_dump(const char *path, size_t *index, GError **error);

/* Reads the head of each dump; call it once. Until then, meta and damage are empty. */
void process_read_heads(process *found);

static inline const process_dump *process_dump_at(const process *found, size_t index)
{
	return &g_array_index(found->dumps, process_dump, index);
}

/* What the peak is the highest of: the total less the profiler's own memory. */
uint64_t process_dump_footprint(const process_dump *file);

/* The first dump with the highest footprint; a damaged one only if all are. */
const process_dump *process_peak(const process *found);

/* Whether a series does without this dump: it is empty, or it is the last and is cut. */
bool process_skips(const process *found, const process_dump *file);

/* Whether PID, NAME or NAME.PID names this process, which is one of all. */
bool process_matches(const process *found, const GPtrArray *all, const char *wanted);
