#include "symbols/lifetime.h"

#include "run/process/process.h"

#include <sys/stat.h>
#include <unistd.h>

static bool read_dump(const char *path, lifetime *life)
{
	g_autoptr(dump) head = dump_load(path, DUMP_HEAD, NULL);
	struct stat status;
	if (!head || stat(path, &status) != 0)
		return false;
	const char *reason = head->meta.reason;
	life->start_seconds = head->meta.time_seconds - head->meta.age_seconds;
	life->has_ended = g_strcmp0(reason, "exit") == 0 || g_strcmp0(reason, "exec") == 0;
	life->owner = status.st_uid;
	return true;
}

lifetime lifetime_of(const code_map *code)
{
	lifetime life = { .start_seconds = code->time_seconds, .owner = geteuid() };
	g_autofree char *folder = g_path_get_dirname(code->prefix);
	g_autofree char *label = g_path_get_basename(code->prefix);
	g_auto(process_list) list = { 0 };
	const GPtrArray *all =
		code->run_id && process_list_folder(&list, folder, NULL) ? list.processes : NULL;
	for (size_t i = 0; all && i < all->len; i++) {
		const process *found = all->pdata[i];
		for (size_t left = found->dumps->len; g_str_equal(found->label, label) && left > 0;
		     left--)
			if (read_dump(process_dump_at(found, left - 1)->path, &life))
				return life;
	}
	return life;
}

double lifetime_start_seconds(const code_map *code)
{
	/* It is asked for each module of a process in turn, and listing a folder can be slow. */
	static _Thread_local struct {
		char run[2 * PATH_MAX];
		double start_seconds;
	} last;
	g_autofree char *run = g_strconcat(code->prefix, " ", code->run_id, NULL);
	if (!code->run_id || !g_str_equal(run, last.run)) {
		g_strlcpy(last.run, run, sizeof(last.run));
		last.start_seconds = lifetime_of(code).start_seconds;
	}
	return last.start_seconds;
}
