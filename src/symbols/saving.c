#include "symbols/saving.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "capture/write/run_files.h"

#include <unistd.h>

bool saving_check_room(const char *path, uint64_t size_bytes, GError **error)
{
	int folder = path_open_parent(path);
	/* The write itself will say what is wrong with the folder. */
	if (folder < 0)
		return true;
	bool has_room = run_folder_has_room(folder, size_bytes);
	close(folder);
	if (!has_room)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: the disk is nearly full", path);
	return has_room;
}

bool saving_replace(const char *path, const char *contents, size_t size_bytes, GError **error)
{
	return saving_check_room(path, size_bytes, error) &&
	       file_replace(path, contents, size_bytes, error);
}
