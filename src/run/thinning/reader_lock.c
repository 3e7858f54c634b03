#include "run/thinning/reader_lock.h"

#include "base/files.h"

#include <sys/file.h>
#include <unistd.h>

struct reader_lock {
	int fd;
};

static reader_lock *take(const char *folder, int operation)
{
	g_autofree char *path = g_build_filename(folder, READER_LOCK_NAME, NULL);
	reader_lock lock = { file_open_regular(NULL, path) };
	if (lock.fd < 0)
		return NULL;
	if (flock(lock.fd, operation) == 0)
		return g_memdup2(&lock, sizeof(lock));
	close(lock.fd);
	return NULL;
}

reader_lock *reader_lock_share(const char *path)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return take(path, LOCK_SH);
	g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(folder);
	g_autofree char *parent = g_build_filename(folder, "..", NULL);
	return take(g_str_has_prefix(name, "uid-") ? parent : folder, LOCK_SH);
}

reader_lock *reader_lock_try_exclude(const char *folder, unsigned wait_seconds)
{
	int64_t deadline = g_get_monotonic_time() + wait_seconds * G_TIME_SPAN_SECOND;
	reader_lock *lock;
	while (!(lock = take(folder, LOCK_EX | LOCK_NB)) && g_get_monotonic_time() < deadline)
		g_usleep(20 * G_TIME_SPAN_MILLISECOND);
	return lock;
}

void reader_lock_free(reader_lock *lock)
{
	close(lock->fd);
	g_free(lock);
}
