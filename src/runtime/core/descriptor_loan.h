/* Copies descriptors from the helper's private table into the caller's, through a socket. */
#pragma once

#include <stddef.h>

enum {
	LOAN_LIMIT = 8
};

/*
 * lend runs on the helper. It puts a descriptor, or a negative number for none, in each of the
 * count places of fds. Afterwards those places have the caller's copies, or -1. The caller holds
 * LOCK_DESCRIPTORS.
 */
void descriptor_loan_take(void (*lend)(int *fds), int *fds, size_t count);

/*
 * Gives a descriptor a high number, which the program is unlikely to want meanwhile, and returns
 * it.
 */
int descriptor_move_up(int fd);
