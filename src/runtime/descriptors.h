/*
 * The few files that the runtime keeps open, since after a chroot or a change of user it could not
 * open them again. They have high numbers, and are checked before each use, because a program may
 * close every descriptor and reuse the numbers.
 */
#pragma once

#include "runtime/runtime.h"

typedef enum {
	DESCRIPTOR_PROC,
	DESCRIPTOR_PAGEMAP,
	DESCRIPTOR_STATM,
	DESCRIPTOR_FOLDER,
	DESCRIPTOR_COUNT,
} descriptor_name;

/* The descriptor, opened again if it was lost; or a negative error number. */
int descriptor_get(descriptor_name name);

void descriptors_open_all(void);

/* The parent's page map is not the child's. */
void descriptors_after_fork(void);

/*
 * Gives the helper thread a table of descriptors of its own, with only ours in it. Then nothing
 * that a dump opens takes a number from the program, and nothing that the program closes is the
 * dump's.
 */
void descriptors_make_private(void);
bool descriptors_are_private(void);

/* 0 if it cannot be read. */
uint64_t resident_bytes_now(void);

/* What a descriptor is open on; zero if it is closed. */
typedef struct {
	uint64_t device, inode;
} file_identity;

file_identity descriptor_identity(int fd);
bool descriptor_is(int fd, file_identity identity);
