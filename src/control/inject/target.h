/* Finds out, without stopping it, whether a process can load the library, and where its code is. */
#pragma once

#include "format/address_range.h"

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdbool.h>

/* The functions of libc that the stub calls, in the order of its table. */
typedef enum {
	LIBC_ERRNO_LOCATION,
	LIBC_PTHREAD_CREATE,
	LIBC_PTHREAD_ATTR_SETSTACK,
	LIBC_PTHREAD_DETACH,
	LIBC_DLOPEN,
	LIBC_DLSYM,
	LIBC_DLERROR,
	LIBC_FUNCTION_COUNT,
} libc_function;

/* An arena of glibc's malloc, and where a thread keeps its own, from its thread pointer. */
typedef struct {
	uint64_t address, variable_offset;
} malloc_arena;

typedef struct {
	pid_t pid;
	/* A thread that is alive, since /proc shows little of a main thread that ended. */
	pid_t tid;
	int memory;    /* Its /proc/PID/mem. */
	GBytes *image; /* The auxiliary vector, which is different after an exec. */
	Dwfl *unwinder;
	/* A thread was killed as it was read. libdw would abort at the next, so open it anew. */
	bool is_spent;
	uint64_t functions[LIBC_FUNCTION_COUNT];
	address_range libc, raw_system_call; /* The second is libc's syscall(). */
	address_range libpthread; /* Empty since glibc 2.34, whose libc has those functions. */
	GArray *unsafe_code;      /* Of address_range: what may hold a lock that the stub needs. */
	bool has_own_malloc; /* The executable has an allocator, so any of its code may be that. */
	address_range padding;     /* The longest stretch of executable memory that nothing uses. */
	size_t thread_local_bytes; /* What its binaries' variables take of each thread's stack. */
	/* Of uint64_t: libc's thread-local ones, from the thread pointer. */
	GArray *libc_variables;
	uint64_t robust_list_offset; /* Of a thread's robust list, from its thread pointer. */
	malloc_arena arena;
} target;

/* Returns NULL with an error, which has the cause and the remedy, if it must not be attached to. */
target *target_open(pid_t pid, GError **error);
void target_free(target *process);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(target, target_free)

/* Whether a thread still runs the program that target_open() saw. */
bool target_has_same_image(const target *process, pid_t tid);

/* Returns an entry of its auxiliary vector, such as AT_ENTRY; or 0. */
uint64_t target_auxiliary_value(const target *process, uint64_t type);

/* Sets an error that says why a process cannot be attached to, and returns false. */
bool target_refuse(pid_t pid, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* The same for a system call on it that failed, which for want of permission explains Yama. */
bool target_refuse_for(pid_t pid, int cause, GError **error);
