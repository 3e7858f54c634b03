/*
 * Follows a path so that another user's link leads only where that user could go. Each step is
 * taken from the descriptor of the one before, so no link can be slipped in after a check.
 */
#pragma once

#include "base/users.h"

/* Who, other than the file's owner, had a say in what a path led to. */
typedef struct {
	bool has_chooser; /* The rest of the path was followed with the rights of chooser. */
	file_user chooser;
	struct stat folder; /* The one that holds the file, or the chooser's link. */
	struct stat above;  /* The folder above that; only if the folder is another user's. */
} path_trail;

/* Like open(2), for flags that only read. trail may be NULL. */
int path_open(const char *path, int flags, path_trail *trail);

/*
 * Opens, with O_PATH, the folder that path is in, in order to change it. It fails with EACCES if
 * another user's link leads there, unless the folder is that user's own.
 */
int path_open_parent(const char *path);
