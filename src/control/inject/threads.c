#include "control/inject/threads.h"

#include <string.h>
#include <sys/stat.h>

GArray *threads_list(pid_t pid)
{
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);
		g_array_append_val(tids, tid);
	}
	return tids;
}

pid_t threads_find_alive(pid_t pid)
{
	g_autoptr(GArray) tids = threads_list(pid);
	for (size_t i = 0; i < tids->len; i++) {
		g_autofree char *state = thread_status(pid, g_array_index(tids, pid_t, i), "State");
		if (!strchr("ZX", state[0]))
			return g_array_index(tids, pid_t, i);
	}
	return 0;
}

bool thread_is_named(pid_t pid, pid_t tid, const char *name)
{
	g_autofree char *found = thread_read(pid, tid, "comm");
	return found && g_str_equal(g_strchomp(found), name);
}

pid_t threads_find_named(pid_t pid, const char *name)
{
	g_autoptr(GArray) tids = threads_list(pid);
	for (size_t i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		if (tid != pid && thread_is_named(pid, tid, name))
			return tid;
	}
	return 0;
}

char *thread_path(pid_t pid, pid_t tid, const char *name)
{
	return g_strdup_printf("/proc/%d/task/%d/%s", pid, tid, name);
}

char *thread_read(pid_t pid, pid_t tid, const char *name)
{
	g_autofree char *path = thread_path(pid, tid, name);
	g_autofree char *text = NULL;
	g_file_get_contents(path, &text, NULL, NULL);
	return g_steal_pointer(&text);
}

char *thread_status(pid_t pid, pid_t tid, const char *key)
{
	g_autofree char *text = thread_read(pid, tid, "status");
	g_autofree char *label = g_strdup_printf("\n%s:\t", key);
	const char *line = text ? strstr(text, label) : NULL;
	const char *value = line ? line + strlen(label) : "";
	return g_strndup(value, strcspn(value, "\n"));
}

long thread_status_number(pid_t pid, pid_t tid, const char *key)
{
	g_autofree char *value = thread_status(pid, tid, key);
	return g_ascii_strtoll(strrchr(value, '\t') ?: value, NULL, 10);
}

bool thread_shares(pid_t pid, pid_t tid, const char *link)
{
	g_autofree char *their_path = thread_path(pid, tid, link);
	g_autofree char *our_path = g_strconcat("/proc/self/", link, NULL);
	struct stat theirs, ours;
	return stat(their_path, &theirs) != 0 || stat(our_path, &ours) != 0 ||
	       (theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino);
}
