#include "run/process/arrival.h"

#include "base/error.h"
#include "base/files.h"

#include <sys/stat.h>

static const struct {
	const char *suffix, *ending;
	bool may_be_empty;
} side_files[] = {
	{ "buckets", "\n", true },
	{ "names", "\nend\n", false },
	{ "stacks", "\nend\n", false },
};

static char *existing_path(const process *found, uint64_t number, const char *suffix)
{
	g_autofree char *plain = process_numbered_path(found, number, suffix);
	g_autofree char *path = file_or_gzipped(plain);
	return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

static bool ends_with(GBytes *contents, const char *ending)
{
	size_t size_bytes, length = strlen(ending);
	const char *text = g_bytes_get_data(contents, &size_bytes);
	return size_bytes >= length && memcmp(text + size_bytes - length, ending, length) == 0;
}

bool arrival_check_side_files(const process *found, uint64_t number, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(side_files); i++) {
		const char *suffix = side_files[i].suffix;
		g_autofree char *path = existing_path(found, number, suffix);
		if (!path) {
			g_autofree char *earlier = existing_path(found, number - 1, suffix);
			if (!earlier)
				continue;
			path = process_numbered_path(found, number, suffix);
		}
		g_autoptr(GBytes) contents = file_read(path, error);
		if (!contents)
			return false;
		bool is_whole = g_bytes_get_size(contents) == 0
					? side_files[i].may_be_empty
					: ends_with(contents, side_files[i].ending);
		if (!is_whole) {
			g_set_error(error, DMPROF_ERROR, ERROR_CUT, "%s: the file is cut", path);
			return false;
		}
	}
	return true;
}

struct awaited_files {
	GHashTable *read_bytes; /* By path. */
};

awaited_files *awaited_files_new(void)
{
	awaited_files *awaited = g_new(awaited_files, 1);
	awaited->read_bytes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return awaited;
}

void awaited_files_free(awaited_files *awaited)
{
	g_hash_table_unref(awaited->read_bytes);
	g_free(awaited);
}

void awaited_files_add(awaited_files *awaited, const char *path, size_t read_bytes)
{
	g_hash_table_insert(awaited->read_bytes, g_strdup(path), GSIZE_TO_POINTER(read_bytes));
}

void awaited_files_remove(awaited_files *awaited, const char *path)
{
	g_hash_table_remove(awaited->read_bytes, path);
}

bool awaited_files_check(const awaited_files *awaited, GError **error)
{
	GHashTableIter each;
	void *path, *read_bytes;
	for (g_hash_table_iter_init(&each, awaited->read_bytes);
	     g_hash_table_iter_next(&each, &path, &read_bytes);) {
		struct stat file;
		if (stat(path, &file) == 0 && (size_t)file.st_size > GPOINTER_TO_SIZE(read_bytes)) {
			g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
				    "%s: the file was completed after it was read", (char *)path);
			return false;
		}
	}
	return true;
}
