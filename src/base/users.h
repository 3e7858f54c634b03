/* Opens a file with the rights of another user, so that root shows nobody what they cannot read. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

typedef struct {
	uid_t uid;
	gid_t gid; /* Of a file that the user has made. */
} file_user;

static inline file_user user_of(const struct stat *file)
{
	return (file_user){ file->st_uid, file->st_gid };
}

/* Tells whether this is neither our own user nor root. */
bool user_is_other(uid_t uid);

/*
 * Like openat(2), with the rights of user; or with our own if that is NULL. With is_in_root, folder
 * stands for "/". A process that cannot take on another user's rights goes by the permission bits
 * of the file that it has opened, and of the folders above it.
 */
int user_open(const file_user *user, int folder, const char *path, int flags, bool is_in_root);
