#include "symbols/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_in_root(const char *root, const char *path, int flags)
{
	if (!root)
		return open(path, flags);

	int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root_fd < 0)
		return -1;
	struct open_how how = { .flags = flags, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	/* Before Linux 5.6, and under older seccomp profiles. */
	if (fd < 0 && (errno == ENOSYS || errno == EPERM))
		fd = openat(root_fd, g_path_is_absolute(path) ? g_path_skip_root(path) : path,
			    flags);
	close(root_fd);
	return fd;
}

static int open_if_regular(const char *root, const char *path, int flags)
{
	int fd = open_in_root(root, path, flags | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	errno = EINVAL;
	return -1;
}

int file_open_regular(const char *root, const char *path)
{
	/* Merely opening a device can act on it, so look first. */
	int fd = open_if_regular(root, path, O_PATH);
	if (fd < 0)
		return -1;
	close(fd);
	return open_if_regular(root, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

GBytes *file_map_regular(const char *path)
{
	int fd = file_open_regular(NULL, path);
	if (fd < 0)
		return NULL;
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, NULL);
	close(fd);
	return file ? g_mapped_file_get_bytes(file) : NULL;
}

file_size_guard file_size_guard_begin(void)
{
	struct sigaction before;
	sigaction(SIGXFSZ, &(struct sigaction){ .sa_handler = SIG_IGN }, &before);
	return before;
}

void file_size_guard_end(file_size_guard *guard)
{
	sigaction(SIGXFSZ, guard, NULL);
}

gboolean file_replace(const char *path, const char *contents, size_t size_bytes, GError **error)
{
	g_auto(file_size_guard) guard = file_size_guard_begin();
	return g_file_set_contents_full(
		path, contents, (gssize)size_bytes,
		G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, 0600, error);
}
