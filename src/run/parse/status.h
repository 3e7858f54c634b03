/*
 * Reads a process's .status file, which says whether the process still runs, and if not how it
 * ended. The process rewrites the file in place, and holds a lock on it for as long as it lives.
 */
#pragma once

#include "run/parse/dump.h"

typedef enum {
	ENDING_UNKNOWN,
	ENDING_RUNNING,
	ENDING_EXIT,
	ENDING_EXEC,
	ENDING_SIGNAL, /* It died of a signal other than SIGKILL. */
	/* It died of SIGKILL; or is gone, though an exit would have been recorded. */
	ENDING_KILLED,
	ENDING_STOPPED, /* Recording ended while the program ran on. */
	ENDING_UNSEEN,  /* It is gone, and is a program whose exit is not recorded either. */
} process_ending;

/* Returns the word that JSON and tables use for an ending, or NULL for ENDING_UNKNOWN. */
const char *ending_name(process_ending ending);

/* Whether it was the kernel's OOM killer that killed a process. See oom.h. */
typedef enum {
	OOM_NO,
	OOM_PROBABLE,
	OOM_CERTAIN,
} oom_verdict;

/* A child that a process has waited for. */
typedef struct {
	uint64_t pid, wait_status;
	uint64_t age_seconds; /* The parent's age at that time, rounded up. */
} reaped_child;

/* A number that is not known is 0, and a string is NULL. */
typedef struct {
	bool has_file; /* If not, the most that is known is what the last dump implies. */
	process_ending ending;
	uint64_t signal_number; /* With ENDING_SIGNAL, and with ENDING_KILLED if a parent saw it. */
	bool lacks_last_dump;   /* It is gone, and could not note its own ending. */
	bool has_wait_status;   /* Then its parent's wait(2) has told the ending. */
	uint64_t exit_status;   /* With that, unless there is a signal_number. */
	uint64_t exits_unseen;  /* 1 for a program that ends by its own system calls, as Go's do. */
	GArray *reaped;         /* Of reaped_child, or NULL. */
	char *cause;            /* With ENDING_STOPPED. */
	uint64_t highest_rss_bytes; /* Without the profiler's memory. */
	double age_seconds;         /* The process's age when it last updated the file. */
	double started_seconds;     /* Unix time. */
	char *command_line, *run_id;
	/* With the pid, these two tell the process from any other that has had that pid. */
	char *boot_id;
	uint64_t start_ticks;
	uint64_t pid, parent_pid;
	uint64_t is_forked;         /* 1 if the image began by fork, and not by exec. */
	double start_clock_seconds; /* On the monotonic clock. */
	/* These four are known if its cgroup has a memory limit. */
	uint64_t cgroup_current_bytes, cgroup_limit_bytes;
	char *oom_events;   /* The path of the file that counts the cgroup's OOM kills. */
	uint64_t oom_kills; /* That count when the process began. */
	oom_verdict oom;    /* Set when its folder is listed. */
} process_status;

/* Frees the strings of status, and sets all of it to zero. */
void status_clear(process_status *status);

/*
 * Parses a status into a struct of zeros, taking "running" at its word. One that is empty or cut,
 * as on a full disk, gives ENDING_STOPPED with no cause. On failure the struct is left as it was.
 */
bool status_parse(cursor at, process_status *status, GError **error);

/*
 * Like status_parse for the file at path, but sets lacks_last_dump if the file says "running" and
 * its process is gone or has been sent SIGKILL. It is not an error if there is no such file.
 */
bool status_load(const char *path, process_status *status, GError **error);

/* Sets the ending from the status that wait(2) gave. An unrecorded program stays "stopped". */
void status_take_wait_status(process_status *status, uint64_t wait_status);

/* Whether it is a program that a recorded process ran without the library. */
bool status_is_unrecorded(const process_status *status);

/* Whether recording stopped for a cause other than that the user detached. */
bool status_has_failed(const process_status *status);

/* Tells whether the process ran on this machine since it last booted. */
bool status_is_of_this_boot(const process_status *status);

/* Tells whether the process is alive, and is the one that has its pid as we see pids. */
bool status_is_in_process_table(const process_status *status);

/* Sets the ending of a run that has no status file, if the reason of its last dump tells it. */
void status_infer(process_status *status, const dump_meta *last);

/* Returns a new phrase that can follow the process's name, such as "died of SIGSEGV". */
char *status_describe(const process_status *status);
