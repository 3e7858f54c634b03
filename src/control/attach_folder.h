/* The folder of a process that is attached to, which may be another user's, or in a container. */
#pragma once

#include "control/inject/target.h"

#include <limits.h>

/*
 * Makes the folder, and returns a descriptor through which the process can write its run; or -1
 * with an error. For another user, that is of the subfolder uid-N. For a process that is_confined
 * to another root, it leads nowhere else. Sets path to the absolute path of what it opened.
 */
int attach_folder_open(const char *folder, const target *process, bool is_confined,
		       char path[PATH_MAX], GError **error);

/* Copies the files that a process has written so far to another folder, without its .status. */
bool attach_folder_copy_run(const char *from, pid_t pid, const char *to, GError **error);
