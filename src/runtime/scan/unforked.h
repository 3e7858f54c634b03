/*
 * The roots that a fork does not freeze: shared mappings, which the program goes on changing; those
 * that it marked MADV_DONTFORK or MADV_WIPEONFORK; and the words that it gave to epoll.
 */
#pragma once

#include "capture/space/address_space.h"
#include "runtime/core/runtime.h"

typedef struct {
	const address_space *space; /* The program's, as it was read just before. */
	pid_t pid;
	uint64_t private_bytes, shared_bytes; /* What is resident of those mappings. */
	char *buffer;
	size_t buffer_bytes, used_bytes;
	VECTOR(address_range) copied; /* Where the buffer's parts are from, in order. */
	VECTOR(uint64_t) epolls;      /* Descriptors. */
	VECTOR(uintptr_t) epoll_words;
	bool ran_out;
} unforked_roots;

/* Finds them, before the pause. Returns 0, ENOMEM, or EFBIG if copying would take too long. */
int unforked_prepare(unforked_roots *roots, const address_space *space, pid_t pid);

/* Copies them while the program is paused. Returns false if memory ran out. */
bool unforked_copy(unforked_roots *roots);

/* In the forked child, puts the copies at their addresses. Returns false if it cannot. */
bool unforked_restore(const unforked_roots *roots);

/* In the program, frees the copies. */
void unforked_release(unforked_roots *roots);
