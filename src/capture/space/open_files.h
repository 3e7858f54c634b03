/*
 * Finds the memfd and tmpfs files that a process holds open but does not map. They are in memory
 * for as long as they are open, and yet are in no process's RSS.
 */
#pragma once

#include "capture/space/sockets.h"

typedef struct {
	uint64_t device, inode;
	uint64_t size_bytes, count;
	uint64_t name; /* An offset for address_space_text(). */
} open_file;

/* Start with a zeroed one. Using it again reuses its memory. */
typedef struct {
	VECTOR(open_file)
	groups; /* One for each name, the largest first. Past 32, they are "[others]". */
	VECTOR(uint64_t) tmpfs_devices;
	uint64_t size_bytes;
	socket_buffers sockets; /* Found in the same pass over the descriptors. */
} open_files;

/* Fills found, for the process whose mappings space has. What cannot be read is left out. */
void open_files_read(open_files *found, address_space *space);
