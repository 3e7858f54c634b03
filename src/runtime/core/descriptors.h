/*
 * The few files that the runtime keeps open. They are in a table of descriptors that only the
 * helper thread has, so the program finds none of them, and none takes a number from it.
 *
 * A thread of the program's has them only within DESCRIPTORS_HELD(): to hand them to a new helper
 * or to a child, or to take a dump where there is no helper. It opens them by their paths, or
 * fetches them from the helper, since after a chroot or a change of user the paths may lead
 * nowhere. They then have high numbers, and are checked before each use, because the program may
 * close them.
 */
#pragma once

#include "runtime/core/runtime.h"

typedef enum {
	DESCRIPTOR_PROC,
	DESCRIPTOR_FOLDER,
	DESCRIPTOR_CLIENT, /* The connection to `dmprof attach`. It cannot be opened again. */
	DESCRIPTOR_PAGEMAP,
	DESCRIPTOR_STATM,
	DESCRIPTOR_COUNT,
} descriptor_name;

/*
 * Returns the descriptor, which it opens if need be; or a negative error number. Do not close it.
 */
int descriptor_get(descriptor_name name);

/* The last release closes what is in the program's table. */
bool descriptors_hold(void);
void descriptors_release(const bool *is_held);

/* Lets a thread of the program's call descriptor_get(), to the end of the scope. */
#define DESCRIPTORS_HELD()                                                                         \
	__attribute__((cleanup(descriptors_release), unused)) const bool holds_descriptors =       \
		descriptors_hold()

/*
 * Within such a scope, gets from the helper the folders and the connection, unless paths lead to
 * them.
 */
void descriptors_fetch(void);

/*
 * Before the helper ends for a time, gets those of its descriptors that no path leads to, and keeps
 * them in the program's table until descriptors_unpark().
 */
void descriptors_park(void);
void descriptors_unpark(void);

/* Parks the others too, before a call after which their paths may lead nowhere. */
void descriptors_park_all(void);

/*
 * Whether the root folder has changed since the run began, so that the descriptors lead out of it.
 */
bool descriptors_lead_out(void);

/* Whether a process with no helper could not open them again, after a chroot or as another user. */
bool descriptors_would_be_lost(void);

/*
 * Before a chroot, replaces the parked folders by mounts of their own, from which ".." leads
 * nowhere.
 */
void descriptors_confine(void);

/* Names the caller's set of descriptors, which a helper that it starts is to take over. */
uint8_t descriptors_of_caller(void);

/*
 * Gives the helper thread its own table, with only that set in it. Where the kernel allows none, it
 * holds them in the program's.
 */
void descriptors_make_private(uint8_t creators);

/*
 * Whether the caller's table has them anyway, so that using one takes no number from the program.
 */
bool descriptors_are_at_hand(void);

/* Whether the calling thread has a table of its own. */
bool descriptors_are_private(void);

/*
 * Starts afresh with the folder, which it takes over, and a copy of the client's connection. They
 * are the calling thread's alone, since it may not share the program's table.
 */
void descriptors_adopt(int folder, int client);

/* Closes those that the calling thread has, as it ends or the run does. */
void descriptors_close_all(void);

/*
 * Makes DESCRIPTOR_FOLDER this descriptor, which is of the run folder's subfolder for a user. Call
 * it while there is no helper.
 */
void descriptors_use_subfolder(int fd, uid_t user);

/*
 * Returns a descriptor of that subfolder which stays open across exec, for the next image; or -1.
 * The caller closes it if exec fails. Safe in the child of vfork.
 */
int descriptors_lend_subfolder(void);

/* Looks for such a descriptor from before exec, and uses it. Returns whether there was one. */
bool descriptors_inherit_subfolder(void);

/* Returns what follows the run folder's path in that of DESCRIPTOR_FOLDER: "" or "/uid-N". */
const char *descriptors_subfolder(void);

/* Returns why the run folder's path is of no use to this process: an error number, or 0. */
int descriptors_check_path(void);

/* Closes the descriptors that describe the parent, so that the child opens its own. */
void descriptors_after_fork(void);

/* Identifies the file that a descriptor is open on. Both fields are 0 for a closed descriptor. */
typedef struct {
	uint64_t device, inode;
} file_identity;

file_identity descriptor_identity(int fd);

/* Whether fd is still open on that file. */
bool descriptor_is(int fd, file_identity identity);
