/*
 * A program may look at /proc/self/task to make sure that it has one thread, as Chromium's zygote
 * does before it confines itself; to wait until it has; or to signal each thread and await its
 * answer. The helper is left out of that folder's link count and of its listing. It ends for the
 * calls that need a lone thread.
 */
#include "capture/sys/output.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/hooks/hooks.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

static bool names_own_tasks(const char *path)
{
	static const char ending[] = "self/task";
	size_t length = strlen(path), ending_length = strlen(ending);
	length -= length && path[length - 1] == '/';
	return length >= ending_length &&
	       memcmp(path + length - ending_length, ending, ending_length) == 0;
}

static int hide_helper(int result, const char *path, void *found)
{
	struct stat *file = found;
	/* The folders of /proc have no size. */
	if (result == 0 && S_ISDIR(file->st_mode) && !file->st_size && file->st_nlink > 3 && path &&
	    names_own_tasks(path) && process_is_watched() && process_is_ours() &&
	    requests_have_server())
		file->st_nlink--;
	return result;
}

/* Programs that were built for a glibc before 2.33 call the form with a version. */
#define DEFINE_HOOK(name, parameters, arguments)                                                   \
	REAL_DECLARE(name);                                                                        \
	EXPORTED int hooked_##name parameters __asm__(#name);                                      \
	int hooked_##name parameters                                                               \
	{                                                                                          \
		__typeof__(&hooked_##name) real =                                                  \
			LOAD(real_##name.address) ?: real_function_fill(&real_##name);             \
		return hide_helper(real arguments, path, found); /* NOLINT */                      \
	}

/* clang-format off */
DEFINE_HOOK(stat, (const char *path, void *found), (path, found))
DEFINE_HOOK(stat64, (const char *path, void *found), (path, found))
DEFINE_HOOK(fstatat, (int folder, const char *path, void *found, int flags), (folder, path, found, flags))
DEFINE_HOOK(fstatat64, (int folder, const char *path, void *found, int flags), (folder, path, found, flags))
DEFINE_HOOK(__fxstatat64, (int version, int folder, const char *path, void *found, int flags),
	    (version, folder, path, found, flags))
/* clang-format on */

static bool names_helper(DIR *folder, const char *name)
{
	pid_t tid = requests_server_tid();
	if (!tid || text_read_number(&name, 10) != (uint64_t)tid || *name || !process_is_ours())
		return false;
	struct stat listed = { 0 }, own = { 0 };
	return SYSTEM_CALL(SYS_fstat, dirfd(folder), &listed) == 0 &&
	       SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &own, 0) == 0 &&
	       listed.st_dev == own.st_dev && listed.st_ino == own.st_ino;
}

#define DEFINE_LISTING_HOOK(name, entry_type)                                                      \
	REAL_DECLARE(name);                                                                        \
	EXPORTED struct entry_type *name(DIR *folder)                                              \
	{                                                                                          \
		struct entry_type *entry = REAL(name)(folder);                                     \
		return entry && names_helper(folder, entry->d_name) ? REAL(name)(folder) : entry;  \
	}

DEFINE_LISTING_HOOK(readdir, dirent)
DEFINE_LISTING_HOOK(readdir64, dirent64)
