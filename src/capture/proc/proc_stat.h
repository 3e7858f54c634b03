/* Reads /proc/PID/stat and /proc/PID/status without malloc. proc_pid_stat(5) numbers the fields. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Among the flags: it is the child of a fork, and has run no other program since. */
#define PROCESS_HAS_ONLY_FORKED 0x40

typedef struct {
	char state; /* Such as 'Z' once the main thread has ended. */
	pid_t parent;
	uint32_t flags;
	uint64_t children_faults; /* The minor page faults of the children that it has reaped. */
	uint64_t thread_count;
	uint64_t start_ticks; /* When the process began, in clock ticks since the boot. */
	uint64_t last_cpu;
	int wait_status;                          /* How the main thread ended. */
	uintptr_t arguments_start, arguments_end; /* Where its command line is in its memory. */
} proc_stat;

/* process is a folder of /proc, such as "self". Returns false if the file cannot be read. */
bool proc_stat_read(int proc, const char *process, proc_stat *found);

/* Likewise for the file's text, which may be NULL. */
bool proc_stat_parse(const char *text, proc_stat *found);

/* Returns the size in a line of the status file, such as "VmHWM:", in bytes; or 0. */
uint64_t proc_status_bytes(int proc, const char *process, const char *key);
