/* Reads what /proc says of another process's threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Returns the ids of its threads, as pid_t. The array is empty if the process is gone. */
GArray *threads_list(pid_t pid);

/* Returns the first of its threads that has not ended, or 0. */
pid_t threads_find_alive(pid_t pid);

/* Returns the thread with this name, or 0. The main thread does not count, whatever its name. */
pid_t threads_find_named(pid_t pid, const char *name);

bool thread_is_named(pid_t pid, pid_t tid, const char *name);

/* Returns the path of one of a thread's files, such as "maps". */
char *thread_path(pid_t pid, pid_t tid, const char *name);

/* Returns the text of that file, or NULL. */
char *thread_read(pid_t pid, pid_t tid, const char *name);

/* Returns the value of a key of its status file, such as "State". It is "" if there is none. */
char *thread_status(pid_t pid, pid_t tid, const char *key);

/*
 * Returns the last number of that value, or 0. Of "NSpid", that is the id that it knows itself by.
 */
long thread_status_number(pid_t pid, pid_t tid, const char *key);

/* Whether a link of the thread's, such as "root" or "ns/net", leads where ours does. */
bool thread_shares(pid_t pid, pid_t tid, const char *link);
