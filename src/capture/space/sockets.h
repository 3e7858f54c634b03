/*
 * Adds up what the kernel has queued for a process's TCP, UDP and Unix sockets. It asks the
 * kernel's tables by inode, and so needs none of the process's descriptors.
 */
#pragma once

#include "capture/space/address_space.h"

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	VECTOR(uint64_t) inodes; /* The caller lists the process's sockets here. */
	uint64_t size_bytes;
	/*
	 * Until this time on the monotonic clock, size_bytes is kept. Zero it to force a reading.
	 */
	uint64_t fresh_until;
} socket_buffers;

/*
 * Sets size_bytes. The tables list the whole network namespace, so where they are long, a process
 * that reads its own keeps the last result for a while.
 */
void socket_buffers_read(socket_buffers *found, const address_space *space);
