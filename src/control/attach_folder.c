#include "control/attach_folder.h"

#include "base/error.h"
#include "base/files.h"
#include "capture/sys/system.h"
#include "capture/write/run_files.h"
#include "control/inject/threads.h"
#include "control/recording.h"
#include "format/format.h"

#include <linux/mount.h>
#include <sys/stat.h>

/*
 * Returns a descriptor of the folder, or of its subfolder for the user; or a negative error number.
 */
static int open_for_user(const char *folder, uid_t user, GString *path)
{
	int fd = run_folder_open(folder);
	struct stat found;
	if (fd < 0 || (fstat(fd, &found) == 0 && found.st_uid == user) || user == geteuid())
		return fd;
	g_autofree char *name = g_strdup_printf(FORMAT_USER_FOLDER_PREFIX "%u", user);
	g_string_append_printf(path, "/%s", name);
	bool is_new = mkdirat(fd, name, 0700) == 0;
	int inner = system_open(fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
	close(fd);
	if (inner < 0 || !is_new || fchownat(inner, "", user, -1, AT_EMPTY_PATH) == 0)
		return inner;
	int cause = errno;
	close(inner);
	return -cause;
}

int attach_folder_open(const char *folder, const target *process, bool is_confined,
		       char path[PATH_MAX], GError **error)
{
	if (!recording_make_folder(folder, error))
		return -1;
	g_autofree char *absolute = realpath(folder, NULL);
	g_autoptr(GString) opened = g_string_new(absolute ?: folder);
	uid_t user = (uid_t)thread_status_number(process->pid, process->tid, "Uid");
	int fd = open_for_user(folder, user, opened);
	g_strlcpy(path, opened->str, PATH_MAX);
	if (fd < 0) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, g_strerror(-fd));
		return -1;
	}
	if (!is_confined)
		return fd;
	/*
	 * ".." would lead from a plain descriptor to all of our files, but not from a mount's root.
	 */
	int mount = (int)SYSTEM_CALL(SYS_open_tree, fd, "",
				     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
	if (mount < 0) {
		g_warning("while it is attached, process %d can reach files outside its container "
			  "through the folder; as root on the host, that would be prevented",
			  process->pid);
		return fd;
	}
	close(fd);
	return mount;
}

bool attach_folder_copy_run(const char *from, pid_t pid, const char *to, GError **error)
{
	g_autofree char *pattern = g_strdup_printf("*.%d.*", pid);
	g_autoptr(GDir) listing = g_dir_open(from, 0, error);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *source = g_build_filename(from, name, NULL);
		g_autofree char *copy = g_build_filename(to, name, NULL);
		/* A copy of the .status file would say for ever that the process is running. */
		if (!g_pattern_match_simple(pattern, name) || g_str_has_suffix(name, ".status") ||
		    g_file_test(source, G_FILE_TEST_IS_SYMLINK) ||
		    !g_file_test(source, G_FILE_TEST_IS_REGULAR) || link(source, copy) == 0 ||
		    errno == EEXIST)
			continue;
		g_autoptr(GBytes) bytes = file_read(source, error);
		if (!bytes ||
		    !g_file_set_contents_full(copy, g_bytes_get_data(bytes, NULL) ?: "",
					      (gssize)g_bytes_get_size(bytes),
					      G_FILE_SET_CONTENTS_CONSISTENT, 0600, error))
			return false;
	}
	return listing;
}
