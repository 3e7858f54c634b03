/*
 * The few files that the runtime keeps open, since after a chroot or a change of user it could not
 * open them again. They have high numbers, and are checked before each use, because a program may
 * close every descriptor and reuse the numbers.
 */
#pragma once

#include "runtime/core/runtime.h"

typedef enum {
	DESCRIPTOR_PROC,
	DESCRIPTOR_PAGEMAP,
	DESCRIPTOR_STATM,
	DESCRIPTOR_FOLDER,
	DESCRIPTOR_CLIENT, /* The connection to `dmprof attach`. It cannot be opened again. */
	DESCRIPTOR_COUNT,
} descriptor_name;

/* Returns the descriptor, which it opens if need be; or a negative error number. Do not close it.
 */
int descriptor_get(descriptor_name name);

/* Opens every descriptor that is not open, while that is still possible. */
void descriptors_open_all(void);

/* Starts afresh with the folder, which it takes over, and a copy of the client's connection. */
void descriptors_adopt(int folder, int client);

/* Closes them all. The helper cannot, since it has no access to the program's table. */
void descriptors_close_all(void);

/*
 * Makes DESCRIPTOR_FOLDER this descriptor, which is of the run folder's subfolder for a user, and
 * stays open across exec. Call it while there is no helper.
 */
void descriptors_use_subfolder(int fd, uid_t user);

/* Looks for such a descriptor from before exec, and uses it. Returns whether there was one. */
bool descriptors_inherit_subfolder(void);

/* Returns what follows the run folder's path in that of DESCRIPTOR_FOLDER: "" or "/uid-N". */
const char *descriptors_subfolder(void);

/* Returns why a new image could not write to the folder: an error number, or 0. It changes nothing.
 */
int descriptors_folder_after_exec(void);

/* Closes the descriptors that describe the parent, so that the child opens its own. */
void descriptors_after_fork(void);

/*
 * Gives the helper thread a table of descriptors of its own, with only ours in it. Then nothing
 * that a dump opens takes a number from the program, and nothing that the program closes is the
 * dump's.
 */
void descriptors_make_private(void);

/* Whether the calling thread has such a table. */
bool descriptors_are_private(void);

/* Like pread(2) on that descriptor. Returns the length, or a negative error number. */
long descriptor_read(descriptor_name name, void *buffer, size_t size_bytes, uint64_t offset);

/* Identifies the file that a descriptor is open on. Both fields are 0 for a closed descriptor. */
typedef struct {
	uint64_t device, inode;
} file_identity;

file_identity descriptor_identity(int fd);

/* Whether fd is still open on that file. */
bool descriptor_is(int fd, file_identity identity);
