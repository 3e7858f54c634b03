/*
 * Finds the runs in a folder by their file names. There is one run for each process image, so a
 * process that calls exec has several. A process that changed to a user who cannot write to the
 * folder has its files in a subfolder called uid-N, and is listed with the rest.
 */
#pragma once

#include "run/parse/status.h"

typedef struct {
	uint64_t number;
	char *path;
	dump_meta meta;        /* All zeros if the dump is damaged. */
	GError *damage;        /* Why its META section cannot be read, or NULL. */
	bool has_head;         /* The META section has been read, or found damaged. */
	uint64_t in_use_bytes; /* Private to peak_find. */
} process_dump;

typedef struct {
	char *prefix;      /* DIR/NAME.PID, with DIR as the user wrote it. */
	const char *label; /* NAME.PID, or uid-N/NAME.PID if that would name two processes. */
	char *name;
	uint64_t pid;         /* 0 if the prefix has none. */
	GArray *dumps;        /* Of process_dump, by number. Empty if there is only a status. */
	GArray *side_numbers; /* Of uint64_t: sorted numbers that a dump or its side files have. */
	process_status status;
	GError *status_damage; /* Why its .status file cannot be read, or NULL. */
	bool is_followed;      /* More files may come; see follow/listing.h. */
	/* process_read_heads sets these. */
	size_t peak_index;
	uint64_t highest_footprint_bytes;
} process;

/* Makes a process that has no files. folder_part is empty or ends with a slash. */
process *process_new(const char *folder_part, slice label);
void process_free(void *element);

/* Returns the path of a process's file, PREFIX.NNNN.SUFFIX. The caller frees it. */
char *process_numbered_path(const process *found, uint64_t number, const char *suffix);

typedef struct {
	GPtrArray *processes;  /* Of process, sorted by pid, with their statuses read. */
	GPtrArray *unreadable; /* Of char *: "PATH: cause" for each uid-N that cannot be read. */
	/* These two are empty unless the folder is followed. */
	GPtrArray *left_out; /* Of char *: "PATH: cause" for each dump that is not whole yet. */
	GPtrArray *gone;     /* Of process: those whose files have been deleted. */
} process_list;

void process_list_clear(process_list *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(process_list, process_list_clear)

/*
 * Lists the processes of a folder, ignoring hidden files, and fails if there are none. Clear the
 * list even after a failure.
 */
bool process_list_folder(process_list *list, const char *folder, GError **error);

/* Likewise lists the one process that wrote the dump at path, and gives that dump's index. */
bool process_list_for_dump(process_list *list, const char *path, size_t *index, GError **error);

/*
 * Reads the META sections that have not been read, and finds the peak. If the process has no status
 * file, infers its ending from the last dump. Call it only for a process that has dumps.
 */
void process_read_heads(process *found);

static inline const process_dump *process_dump_at(const process *found, size_t index)
{
	return &g_array_index(found->dumps, process_dump, index);
}

/* The process must have a dump. */
static inline const dump_meta *process_last_meta(const process *found)
{
	return &process_dump_at(found, found->dumps->len - 1)->meta;
}

/* Returns a dump's footprint, which is its total without the profiler's own memory. */
static inline uint64_t process_dump_footprint(const process_dump *file)
{
	return dump_meta_footprint(&file->meta, VALUE_RESIDENT);
}

/* Returns the peak dump, as peak.h defines it, of a process whose heads have been read. */
static inline const process_dump *process_peak(const process *found)
{
	return process_dump_at(found, found->peak_index);
}

/* Returns the command line as the process last set it, or NULL. Its heads must have been read. */
const char *process_title(const process *found);

/* Returns the pid of the process that started it, or 0 if that is not known. */
uint64_t process_parent_pid(const process *found);

/* Counts the distinct pids in an array of processes that is sorted by pid. */
unsigned process_count_pids(const GPtrArray *processes);

/* Tells whether a series leaves this dump out, because it is empty, or is the last and is cut. */
bool process_skips(const process *found, const process_dump *file);

/* Tells whether wanted, which is a PID, NAME or NAME.PID, names this process among all. */
bool process_matches(const process *found, const GPtrArray *all, const char *wanted);
