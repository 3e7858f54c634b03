/* The runtime keeps its .status file mapped, so /proc/PID/maps names it. */
#include "run/process/recorded.h"

#include "base/error.h"
#include "run/parse/status.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

void recorded_place_clear(recorded_place *place)
{
	g_free(place->folder);
	g_free(place->pid_text);
}

/* The way through /proc ends with the process, so it serves only for another mount namespace. */
static char *reach(pid_t pid, const char *path)
{
	g_autofree char *through_root = g_strdup_printf("/proc/%d/root%s", pid, path);
	struct stat ours, theirs;
	bool is_same = stat(through_root, &theirs) != 0 ||
		       (stat(path, &ours) == 0 && ours.st_dev == theirs.st_dev &&
			ours.st_ino == theirs.st_ino);
	return is_same ? g_strdup(path) : g_steal_pointer(&through_root);
}

static void look_at(pid_t pid, const char *mapped_path, recorded_place *place)
{
	g_autofree char *path = reach(pid, mapped_path);
	process_status status = { 0 };
	if (status_load(path, &status, NULL) && status.ending == ENDING_RUNNING) {
		g_autofree char *folder = g_path_get_dirname(path);
		g_autofree char *name = g_path_get_basename(folder);
		place->folder = g_regex_match_simple("^" FORMAT_USER_FOLDER_PREFIX "[0-9]+$", name,
						     G_REGEX_RAW, 0)
					? g_path_get_dirname(folder)
					: g_steal_pointer(&folder);
		place->pid_text = g_strdup_printf("%" G_GUINT64_FORMAT, status.pid);
	}
	status_clear(&status);
}

bool recorded_find(pid_t pid, recorded_place *place, GError **error)
{
	g_autofree char *maps_path = g_strdup_printf("/proc/%d/maps", pid);
	FILE *maps = fopen(maps_path, "re");
	if (!maps) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "process %d: %s", pid,
			    errno == ENOENT ? "there is no such process, and no folder of that name"
			    : errno == EACCES
				    ? "permission denied; run dmprof as its user or as root"
				    : g_strerror(errno));
		return false;
	}
	char *line = NULL;
	size_t capacity = 0;
	while (!place->folder && getline(&line, &capacity, maps) > 0)
		if (g_str_has_suffix(line, ".status\n") && strchr(line, '/'))
			look_at(pid, strchr(g_strchomp(line), '/'), place);
	free(line);
	fclose(maps);
	return true;
}
