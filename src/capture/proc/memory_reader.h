/*
 * Copies small parts of a process's memory without changing it. process_vm_readv would not do: it
 * pins the pages that it reads, which gives the process its own copy of any that it shares after a
 * fork. Another process is read through /proc/PID/mem. The caller's own memory is written to a pipe
 * and read back, which still works after a change of user has closed /proc/self/mem to it.
 *
 * Reading a page that is not in RAM would bring it in, so ask only for those that are.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MEMORY_READ_LIMIT = 4096, /* The most bytes that one call can copy. */
	MEMORY_RANGE_LIMIT = 256  /* The most addresses that one call can take. */
};

/* Memory that was saved earlier, as in a core file. read_each() is like memory_read_each(). */
typedef struct saved_memory {
	long (*read_each)(struct saved_memory *self, const uintptr_t *addresses, size_t count,
			  size_t size_bytes, void *copy);
} saved_memory;

typedef struct {
	int fd;       /* The file to read from, or a negative error number if it is refused. */
	int pipe_end; /* The pipe's end for writing, or -1 for another process. */
	saved_memory *saved; /* If it is not NULL, it is read in place of the process. */
} memory_reader;

/* Opens a reader for the thread with this folder in /proc. A refusal shows when it is used. */
memory_reader memory_reader_open(int proc, const char *thread, bool is_own);

void memory_reader_close(const memory_reader *reader);

/*
 * Copies size_bytes from each of count addresses to consecutive places in copy, and stops at the
 * first that is not mapped. Returns how many it copied, or a negative error number if it is
 * refused.
 */
long memory_read_each(const memory_reader *reader, const uintptr_t *addresses, size_t count,
		      size_t size_bytes, void *copy);
