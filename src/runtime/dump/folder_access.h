/*
 * Keeps the run's folder within reach of a program that changes its user, for a time or for good.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <sys/types.h>

/*
 * For a program that is about to become another user for good. Unless that user can write to the
 * folder, makes the subfolder uid-N for that user alone, and returns a descriptor of it. Otherwise
 * returns -1.
 */
int folder_make_for_user(uid_t user);

/*
 * For a program that has another effective user for a time. Gives the calling thread its first
 * user's id for file access, which the kernel allows only if the process could return to that user
 * anyway. Returns the id to give to folder_access_end(); -1 if nothing had to change. */
long folder_access_begin(void);
void folder_access_end(const long *old_user);

/* Has that access to the end of the scope. The program's signal handlers must not run meanwhile. */
#define FOLDER_ACCESS()                                                                            \
	__attribute__((cleanup(folder_access_end), unused)) const long old_file_user =             \
		folder_access_begin()
