#include "control/inject/malloc_arena.h"

#include "capture/glibc/malloc.h"
#include "control/inject/threads.h"

enum {
	/* So many bytes of an arena come before its lists, at most. */
	ARENA_HEAD_BYTES = 128,
	/* The main thread nearly always has an arena, and a thread is stopped during the search. */
	THREAD_LIMIT = 8,
	/* For aarch64, GCC stores one offset for all of malloc's variables: that of the first. */
	NEIGHBOUR_WORDS = 4,
};

/* The kernel tells anyone who may trace a thread where its robust list is: in glibc's record. */
static uint64_t find_robust_list(pid_t tid)
{
	uint64_t address = 0;
	SYSTEM_CALL(SYS_get_robust_list, tid, &address, &(size_t){ 0 });
	return address;
}

void malloc_arena_locate_threads(target *process, const tracee *stopped)
{
	process->robust_list_offset =
		find_robust_list(stopped->tid) - stopped->registers[TRACED_THREAD_POINTER];
}

/* An arena is known by its last bin, which is always empty and so points to itself. */
static bool is_arena(const target *process, uint64_t address)
{
	uint64_t words[ARENA_HEAD_BYTES / sizeof(uint64_t) + 1];
	uint64_t start = address + offsetof(arena_lists, bins[BIN_COUNT - 1]);
	if (!address || pread(process->memory, words, sizeof(words), (off_t)start) != sizeof(words))
		return false;
	for (size_t i = 0; i + 1 < G_N_ELEMENTS(words); i++)
		if (words[i] == bin_address(address + i * sizeof(*words), BIN_COUNT - 1) &&
		    words[i + 1] == words[i])
			return true;
	return false;
}

static bool find_in_thread(target *process, pid_t tid)
{
	uint64_t list = find_robust_list(tid);
	for (size_t i = 0; list && i < process->libc_variables->len; i++) {
		uint64_t offset = g_array_index(process->libc_variables, uint64_t, i);
		uint64_t words[NEIGHBOUR_WORDS];
		if (pread(process->memory, words, sizeof(words),
			  (off_t)(list - process->robust_list_offset + offset)) != sizeof(words))
			continue;
		for (size_t k = 0; k < NEIGHBOUR_WORDS; k++)
			if (is_arena(process, words[k])) {
				process->arena =
					(malloc_arena){ words[k], offset + k * sizeof(*words) };
				return true;
			}
	}
	return false;
}

bool malloc_arena_find(target *process)
{
	g_autoptr(GArray) tids = threads_list(process->pid);
	for (size_t i = 0; i < MIN(tids->len, THREAD_LIMIT); i++)
		if (find_in_thread(process, g_array_index(tids, pid_t, i)))
			return true;
	return false;
}
