/*
 * A program that is about to confine itself may first make sure that it has one thread, by the
 * count of links of /proc/self/task, as Chromium's zygote does. The helper is left out of that
 * count, since it ends for the calls that need a lone thread.
 */
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/hooks/hooks.h"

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
