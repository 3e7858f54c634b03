#include "base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define STEP_FLAGS (O_PATH | O_CLOEXEC)

enum {
	LINK_LIMIT = 40,
	NOBODY = 65534,
};

typedef struct {
	int folder;
	char *rest; /* What is still to be followed from folder. */
} walk;

static void walk_clear(walk *at)
{
	int cause = errno;
	if (at->folder >= 0)
		close(at->folder);
	g_free(at->rest);
	errno = cause;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(walk, walk_clear)

/* Takes folder and rest. */
static void move_to(walk *at, int folder, char *rest)
{
	walk_clear(at);
	*at = (walk){ folder, rest };
}

/* Most paths have no link, and then the kernel reaches their folder in one call. */
static walk walk_begin(const char *path)
{
	const char *slash = strrchr(path, '/');
	if (slash) {
		g_autofree char *parent = g_strndup(path, slash + 1 - path);
		struct open_how how = { .flags = STEP_FLAGS, .resolve = RESOLVE_NO_SYMLINKS };
		int folder = (int)syscall(SYS_openat2, AT_FDCWD, parent, &how, sizeof(how));
		if (folder >= 0)
			return (walk){ folder, g_strdup(slash[1] ? slash + 1 : ".") };
	}
	return (walk){ open(*path == '/' ? "/" : ".", STEP_FLAGS), g_strdup(path) };
}

/* The kernel makes the links in /proc, and some lead where no text could. */
static bool is_in_proc(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool expand_link(walk *at, int link, const char *after)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(link, "", target, sizeof(target));
	if (length <= 0)
		return false;
	move_to(at, openat(at->folder, *target == '/' ? "/" : ".", STEP_FLAGS),
		g_strdup_printf("%.*s%s", (int)length, target, after));
	return true;
}

/*
 * Goes on until one name is left that is no link, unless the kernel made it; or until another
 * user's link comes next, which sets the trail's chooser. Returns false with errno.
 */
static bool walk_on(walk *at, path_trail *trail)
{
	for (int link_count = 0; at->folder >= 0;) {
		const char *start = at->rest + strspn(at->rest, "/");
		const char *after = start + strcspn(start, "/");
		g_autofree char *name = *start || start == at->rest
						? g_strndup(start, after - start)
						: g_strdup(".");
		int follow = is_in_proc(at->folder) ? 0 : O_NOFOLLOW;
		g_auto(walk) next = { openat(at->folder, name, STEP_FLAGS | follow), NULL };
		struct stat file;
		if (next.folder < 0 || fstat(next.folder, &file) != 0)
			return false;
		bool is_link = S_ISLNK(file.st_mode);
		if (is_link ? user_is_other(file.st_uid) : !*after) {
			*trail = (path_trail){ is_link, .chooser = user_of(&file) };
			char *rest = g_strconcat(name, after, NULL);
			g_free(at->rest);
			at->rest = rest;
			return fstat(at->folder, &trail->folder) == 0;
		}
		errno = ELOOP;
		if (!is_link) {
			move_to(at, next.folder, g_strdup(after));
			next.folder = -1;
		} else if (++link_count > LINK_LIMIT || !expand_link(at, next.folder, after)) {
			return false;
		}
	}
	return false;
}

/* A hard link does not say who made it, so it is put down to whoever can write to its folder. */
static bool may_be_planted(int fd, path_trail *trail)
{
	struct stat file;
	if (fstat(fd, &file) != 0 || S_ISDIR(file.st_mode) || file.st_nlink < 2)
		return false;
	if (user_is_other(trail->folder.st_uid))
		trail->chooser = user_of(&trail->folder);
	else if (trail->folder.st_mode & S_IWOTH && !user_is_other(file.st_uid))
		trail->chooser = (file_user){ NOBODY, NOBODY };
	else
		return false;
	return trail->has_chooser = file.st_uid != trail->chooser.uid;
}

/* The link may lie in a folder that its owner has no way to reach, and lead on from there. */
static int open_through_link(const walk *at, const file_user *user, int flags)
{
	int fd = user_open(user, at->folder, at->rest, flags, false);
	struct stat file;
	if (fd < 0 || (fstat(fd, &file) == 0 && file.st_uid == user->uid))
		return fd;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *whole = g_file_read_link(link, NULL);
	close(fd);
	errno = EACCES;
	return whole ? user_open(user, AT_FDCWD, whole, flags, false) : -1;
}

int path_open(const char *path, int flags, path_trail *trail)
{
	path_trail unwanted;
	trail = trail ? trail : &unwanted;
	g_auto(walk) at = walk_begin(path);
	if (!walk_on(&at, trail))
		return -1;
	if (user_is_other(trail->folder.st_uid) && fstatat(at.folder, "..", &trail->above, 0) != 0)
		trail->above = trail->folder;
	if (trail->has_chooser)
		return open_through_link(&at, &trail->chooser, flags);
	int fd = openat(at.folder, at.rest, flags | (is_in_proc(at.folder) ? 0 : O_NOFOLLOW));
	if (fd < 0 || !may_be_planted(fd, trail))
		return fd;
	close(fd);
	return user_open(&trail->chooser, at.folder, at.rest, flags, false);
}

int path_open_parent(const char *path)
{
	g_autofree char *parent = g_path_get_dirname(path);
	path_trail trail;
	int fd = path_open(parent, STEP_FLAGS | O_DIRECTORY, &trail);
	struct stat folder;
	if (fd < 0 || !trail.has_chooser ||
	    (fstat(fd, &folder) == 0 && folder.st_uid == trail.chooser.uid))
		return fd;
	close(fd);
	errno = EACCES;
	return -1;
}
