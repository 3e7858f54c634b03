#include "base/files.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#define UNZIPPED_LIMIT_BYTES ((size_t)2 << 30)
#define LOCK_PATIENCE_MILLISECONDS 5000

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
	struct stat status = { 0 };
	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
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

const char *file_strerror(int cause)
{
	return cause == EINVAL ? "not a regular file, but a FIFO, a device or a socket"
			       : g_strerror(cause);
}

void file_warn_if_special(const char *root, const char *path)
{
	static GHashTable *warned;
	if (errno != EINVAL)
		return;
	if (!warned)
		warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	char *shown = g_strconcat(root ? root : "", path, NULL);
	if (g_hash_table_add(warned, shown))
		g_warning("%s: %s; it is not used", shown, file_strerror(EINVAL));
	errno = EINVAL;
}

static GBytes *fail(const char *path, error_code code, const char *cause, GError **error)
{
	g_set_error(error, DMPROF_ERROR, code, "%s: %s", path, cause);
	return NULL;
}

static GBytes *read_stream(gzFile stream, const char *path, GError **error)
{
	g_autoptr(GString) contents = g_string_new(NULL);
	char block[1 << 16];
	for (int count; (count = gzread(stream, block, sizeof(block))) > 0;) {
		if (contents->len + count >= UNZIPPED_LIMIT_BYTES)
			return fail(path, ERROR_INPUT, "its contents pass the limit of 2 GiB",
				    error);
		g_string_append_len(contents, block, count);
	}
	int status;
	gzerror(stream, &status);
	if (status == Z_BUF_ERROR)
		return fail(path, ERROR_CUT, "the file is cut: its gzip data ends too soon", error);
	if (status != Z_OK)
		return fail(path, ERROR_INPUT,
			    status == Z_ERRNO ? g_strerror(errno) : "its gzip data is damaged",
			    error);
	return g_string_free_to_bytes(g_steal_pointer(&contents));
}

static GBytes *map_descriptor(int fd, const char *path, GError **error)
{
	g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(fd, FALSE, error);
	if (!file)
		g_prefix_error(error, "%s: ", path);
	return file ? g_mapped_file_get_bytes(file) : NULL;
}

/* Closes fd. A plain file is mapped, so that reading only the head of a large dump is cheap. */
static GBytes *read_descriptor(int fd, bool can_map, const char *path, GError **error)
{
	gzFile stream = fd >= 0 ? gzdopen(fd, "r") : NULL;
	if (!stream)
		return fail(path, ERROR_INPUT, file_strerror(errno), error);
	GBytes *contents = can_map && gzdirect(stream) ? map_descriptor(fd, path, error)
						       : read_stream(stream, path, error);
	gzclose(stream);
	return contents;
}

GBytes *file_read(const char *path, GError **error)
{
	return read_descriptor(file_open_regular(NULL, path), true, path, error);
}

GBytes *file_read_argument(const char *path, GError **error)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return read_descriptor(open(path, O_RDONLY | O_CLOEXEC), false, path, error);
	return file_read(path, error);
}

/* Whether path is a link that another user made to fd, which is someone else's file. */
static bool is_planted_link(const char *path, int fd)
{
	struct stat name, file;
	return lstat(path, &name) != 0 || fstat(fd, &file) != 0 ||
	       (name.st_uid != file.st_uid && name.st_uid != geteuid() && name.st_uid != 0);
}

GBytes *file_read_saved(const char *path)
{
	g_autofree char *found = file_or_gzipped(path);
	int fd = file_open_regular(NULL, found);
	if (fd < 0) {
		file_warn_if_special(NULL, found);
		return NULL;
	}
	if (is_planted_link(found, fd)) {
		close(fd);
		g_warning("%s: a link that another user made; it is not used", found);
		return NULL;
	}
	g_autoptr(GError) error = NULL;
	GBytes *contents = read_descriptor(fd, true, found, &error);
	if (error)
		g_warning("%s; it is not used", error->message);
	return contents;
}

char *file_or_gzipped(const char *path)
{
	g_autofree char *gzipped = g_strconcat(path, FILE_GZIP_SUFFIX, NULL);
	return g_strdup(access(path, F_OK) != 0 && access(gzipped, F_OK) == 0 ? gzipped : path);
}

char *file_name_unzipped(const char *name)
{
	bool has_suffix = g_str_has_suffix(name, FILE_GZIP_SUFFIX);
	return g_strndup(name, strlen(name) - (has_suffix ? strlen(FILE_GZIP_SUFFIX) : 0));
}

folder_lock folder_lock_take(const char *folder, int operation)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int waited = 0; fd >= 0 && waited < LOCK_PATIENCE_MILLISECONDS; waited += 5) {
		if (flock(fd, operation | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			break;
		g_usleep(5000);
	}
	return fd;
}

void folder_lock_release(folder_lock lock)
{
	close(lock);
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
