/*
 * Lets the thread that dumps write to the run's folder while the program has, for a time, another
 * effective user. The thread takes its first user's id for file access only, which the kernel
 * allows just if the process could return to that user anyway.
 */
#pragma once

#include "runtime/core/runtime.h"

#include <sys/types.h>

/* Returns the id to give to folder_access_end(); -1 if nothing had to change. */
long folder_access_begin(void);
void folder_access_end(const long *old_user);

/* Has that access to the end of the scope. The program's signal handlers must not run meanwhile. */
#define FOLDER_ACCESS()                                                                            \
	__attribute__((cleanup(folder_access_end), unused)) const long old_file_user =             \
		folder_access_begin()
