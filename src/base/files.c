#include "base/files.h"

#include "base/authors.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define UNZIPPED_LIMIT_BYTES ((size_t)2 << 30)
#define LOCK_PATIENCE_MILLISECONDS 5000

/* A process may have 65,530 mappings by default. Further pinned files are copied instead. */
#define PINNED_MAPPING_LIMIT 30000

typedef struct {
	const file_user *user; /* Or NULL. */
	const char *root;      /* Or NULL. */
	const char *path;
	path_trail trail; /* Set only without a user and a root. */
} open_request;

static int open_as_asked(open_request *asked, int flags)
{
	if (!asked->root && !asked->user)
		return path_open(asked->path, flags, &asked->trail);
	if (!asked->root) {
		/* The user may have no way to reach our working directory. */
		g_autofree char *here = g_path_is_absolute(asked->path) ? NULL : getcwd(NULL, 0);
		g_autofree char *whole = g_build_filename(here ? here : "/", asked->path, NULL);
		return user_open(asked->user, AT_FDCWD, whole, flags, false);
	}
	int root_fd = open(asked->root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root_fd < 0)
		return -1;
	int fd = user_open(asked->user, root_fd, asked->path, flags, true);
	close(root_fd);
	return fd;
}

static int open_if_regular(open_request *asked, int flags)
{
	int fd = open_as_asked(asked, flags | O_CLOEXEC);
	struct stat status = { 0 };
	if (fd < 0 || (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)))
		return fd;
	close(fd);
	errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
	return -1;
}

static int open_regular(open_request *asked)
{
	/* Merely opening a device can act on it, so look first. */
	int fd = open_if_regular(asked, O_PATH);
	if (fd < 0)
		return -1;
	close(fd);
	return open_if_regular(asked, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

int file_open_regular(const char *root, const char *path)
{
	return open_regular(&(open_request){ .root = root, .path = path });
}

int file_open_of_run(const char *path)
{
	open_request asked = { .path = path };
	int fd = open_regular(&asked);
	if (fd >= 0)
		authors_note(path, fd, &asked.trail);
	return fd;
}

static bool is_same_file(int left_fd, int right_fd)
{
	struct stat left, right;
	return fstat(left_fd, &left) == 0 && fstat(right_fd, &right) == 0 &&
	       left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

int file_open_named(const char *named_by, const char *root, const char *path)
{
	g_autoptr(GArray) users = named_by ? authors_of(named_by) : NULL;
	if (!users || users->len == 0)
		return file_open_regular(root, path);
	open_request asked = { &g_array_index(users, file_user, 0), root, .path = path };
	int fd = open_regular(&asked);
	for (size_t i = 1; fd >= 0 && i < users->len; i++) {
		asked.user = &g_array_index(users, file_user, i);
		int again = open_regular(&asked);
		bool is_allowed = again >= 0 && is_same_file(fd, again);
		if (again >= 0)
			close(again);
		if (!is_allowed) {
			close(fd);
			errno = EACCES;
			return -1;
		}
	}
	return fd;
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

struct file_pins {
	GHashTable *contents; /* By path. */
};

static GSList *all_pins; /* The newest first. */
static unsigned pinned_count;

file_pins *file_pins_new(void)
{
	file_pins *pins = g_new(file_pins, 1);
	pins->contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
					       (GDestroyNotify)g_bytes_unref);
	all_pins = g_slist_prepend(all_pins, pins);
	return pins;
}

void file_pins_free(file_pins *pins)
{
	all_pins = g_slist_remove(all_pins, pins);
	pinned_count -= g_hash_table_size(pins->contents);
	g_hash_table_unref(pins->contents);
	g_free(pins);
}

bool file_pins_add(file_pins *pins, const char *path)
{
	int fd = file_open_of_run(path);
	if (fd < 0)
		return errno != ENOENT;
	GBytes *contents = read_descriptor(fd, pinned_count < PINNED_MAPPING_LIMIT, path, NULL);
	if (contents)
		pinned_count += g_hash_table_insert(pins->contents, g_strdup(path), contents);
	return true;
}

static GBytes *find_pinned(const char *path)
{
	GBytes *contents = NULL;
	for (const GSList *at = all_pins; at && !contents; at = at->next)
		contents = g_hash_table_lookup(((file_pins *)at->data)->contents, path);
	return contents;
}

bool file_exists(const char *path)
{
	return find_pinned(path) || access(path, F_OK) == 0;
}

GBytes *file_read(const char *path, GError **error)
{
	GBytes *pinned = find_pinned(path);
	return pinned ? g_bytes_ref(pinned)
		      : read_descriptor(file_open_of_run(path), true, path, error);
}

GBytes *file_read_owned(const char *path, file_user *owner, GError **error)
{
	open_request asked = { .path = path };
	int fd = open_regular(&asked);
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0)
		*owner = asked.trail.has_chooser ? asked.trail.chooser : user_of(&status);
	return read_descriptor(fd, true, path, error);
}

GBytes *file_read_argument(const char *path, GError **error)
{
	struct stat status;
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
		return read_descriptor(open(path, O_RDONLY | O_CLOEXEC), false, path, error);
	return read_descriptor(file_open_regular(NULL, path), true, path, error);
}

GBytes *file_read_saved(const char *path)
{
	g_autofree char *found = file_or_gzipped(path);
	int fd = file_open_of_run(found);
	if (fd < 0) {
		file_warn_if_special(NULL, found);
		if (errno == EACCES && g_file_test(found, G_FILE_TEST_IS_SYMLINK))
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
	return g_strdup(!file_exists(path) && file_exists(gzipped) ? gzipped : path);
}

char *file_name_unzipped(const char *name)
{
	bool has_suffix = g_str_has_suffix(name, FILE_GZIP_SUFFIX);
	return g_strndup(name, strlen(name) - (has_suffix ? strlen(FILE_GZIP_SUFFIX) : 0));
}

folder_lock folder_lock_take(const char *folder, int operation)
{
	int fd = path_open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC, NULL);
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

static bool write_all(int fd, const char *contents, size_t size_bytes)
{
	for (ssize_t count; size_bytes > 0; contents += count, size_bytes -= count)
		if ((count = write(fd, contents, size_bytes)) < 0)
			return false;
	return true;
}

/* Returns an error number, or 0. */
static int replace_in(int folder, const char *name, const char *contents, size_t size_bytes,
		      const file_user *owner)
{
	g_autofree char *temporary =
		g_strdup_printf(".new-%08x%08x", g_random_int(), (unsigned)getpid());
	int fd = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return errno;
	g_auto(file_size_guard) guard = file_size_guard_begin();
	/* A crash must not leave an empty file in place of one that was whole. */
	bool is_written =
		write_all(fd, contents, size_bytes) &&
		(!owner || owner->uid == geteuid() || fchown(fd, owner->uid, owner->gid) == 0) &&
		(faccessat(folder, name, F_OK, 0) != 0 || fsync(fd) == 0);
	int cause = is_written ? 0 : errno;
	if (close(fd) != 0 && !cause)
		cause = errno;
	if (!cause && renameat(folder, temporary, folder, name) != 0)
		cause = errno;
	if (cause)
		unlinkat(folder, temporary, 0);
	return cause;
}

gboolean file_replace_for(const file_user *owner, const char *path, const char *contents,
			  size_t size_bytes, GError **error)
{
	g_autofree char *name = g_path_get_basename(path);
	int folder = path_open_parent(path);
	int cause = folder < 0 ? errno : replace_in(folder, name, contents, size_bytes, owner);
	if (folder >= 0)
		close(folder);
	if (cause)
		fail(path, ERROR_INPUT, g_strerror(cause), error);
	return !cause;
}

gboolean file_replace(const char *path, const char *contents, size_t size_bytes, GError **error)
{
	return file_replace_for(NULL, path, contents, size_bytes, error);
}

bool file_remove(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	int folder = path_open_parent(path);
	if (folder < 0)
		return false;
	bool is_removed = unlinkat(folder, name, 0) == 0;
	close(folder);
	return is_removed;
}
