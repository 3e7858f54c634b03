#include "upkeep/thinning.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/size.h"
#include "run/process/merged.h"
#include "run/process/pinned.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

/* Thinning begins at the first of these percentages of the limit, and ends at the second. */
enum {
	HIGH_PERCENT = 90,
	LOW_PERCENT = 75,
	RECENT_DUMPS = 8,
};

static uint64_t disk_bytes(const char *path)
{
	struct stat file;
	return lstat(path, &file) == 0 ? (uint64_t)file.st_blocks * 512 : 0;
}

/* Adds up the entries of a folder that match a pattern, and the folder itself. */
static uint64_t folder_bytes(const char *folder, const char *pattern, bool with_subfolders)
{
	int fd = path_open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC, NULL);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing)
		return 0;
	uint64_t size_bytes = 0;
	for (const struct dirent *entry; (entry = readdir(listing));) {
		const char *name = entry->d_name;
		struct stat file;
		if (g_str_equal(name, "..") ||
		    (!g_str_equal(name, ".") && fnmatch(pattern, name, 0) != 0) ||
		    fstatat(fd, name, &file, AT_SYMLINK_NOFOLLOW) != 0)
			continue;
		size_bytes += (uint64_t)file.st_blocks * 512;
		bool is_users = g_str_has_prefix(name, FORMAT_USER_FOLDER_PREFIX);
		if (with_subfolders && S_ISDIR(file.st_mode) &&
		    (is_users || g_str_has_suffix(name, ".pre"))) {
			g_autofree char *inner = g_build_filename(folder, name, NULL);
			size_bytes += folder_bytes(inner, pattern, is_users);
		}
	}
	closedir(listing);
	return size_bytes;
}

uint64_t thinning_most_bytes(const char *folder)
{
	return folder_bytes(folder, "*", true);
}

bool thinning_is_near(uint64_t used_bytes, uint64_t limit_bytes)
{
	return used_bytes > limit_bytes / 100 * HIGH_PERCENT;
}

static uint64_t remove_file(const char *path)
{
	uint64_t size_bytes = disk_bytes(path);
	return file_remove(path) ? size_bytes : 0;
}

/*
 * Sums what visit returns for each of a process's files. The .heap files come first, so that a
 * removal leaves no dump without its stacks.
 */
static uint64_t visit_files(const process *found, uint64_t (*visit)(const char *path))
{
	static const char *const numbered[] = { "heap", "buckets", "names", "stacks" };
	static const char *const others[] = {
		".status", ".maps",    ".events",     ".oom",
		".wait",   ".symbols", ".symbols.id", THINNED_SUFFIX
	};
	uint64_t size_bytes = 0;
	for (size_t sort = 0; sort < G_N_ELEMENTS(numbered); sort++) {
		for (size_t i = 0; i < found->side_numbers->len; i++) {
			g_autofree char *path = process_numbered_path(
				found, g_array_index(found->side_numbers, uint64_t, i),
				numbered[sort]);
			size_bytes += visit(path);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
		g_autofree char *path = g_strconcat(found->prefix, others[i], NULL);
		size_bytes += visit(path);
	}
	return size_bytes;
}

/* Something that can be removed: a dump, or all of a process that has ended. */
typedef struct {
	const process *found;
	const process_dump *file; /* NULL for the whole run. */
	double worth;
} candidate;

static double last_time(const process *found)
{
	return found->status.started_seconds + found->status.age_seconds;
}

/*
 * A dump is worth the gap that it would leave, over its age; so the older they are, the further
 * apart they end up. The recent ones, and the last scan, go only when nothing else is left. Of two
 * neighbours only one is offered, since the other is then worth more.
 */
static void offer_dumps(GArray *all, const process *found, double now_seconds)
{
	size_t count = found->dumps->len, last_scan = 0;
	for (size_t i = 0; i < count; i++)
		if (process_dump_at(found, i)->meta.is_scanned)
			last_scan = i;
	for (size_t i = 1; i + 1 < count; i++) {
		const process_dump *file = process_dump_at(found, i);
		if (i == found->peak_index || !file->meta.format)
			continue;
		double gap = file[1].meta.time_seconds - file[-1].meta.time_seconds;
		double share = gap / MAX(now_seconds - file[-1].meta.time_seconds, MAX(gap, 1e-3));
		bool is_dear = i == last_scan || (i + RECENT_DUMPS >= count &&
						  found->status.ending == ENDING_RUNNING);
		candidate offered = { found, file, share + is_dear * 2 };
		g_array_append_val(all, offered);
	}
}

/*
 * Returns the ids of the runs that a child's builds on, and the pids of the processes whose
 * children may be about to say so.
 */
static GHashTable *list_parents(const GPtrArray *processes)
{
	GHashTable *parents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (size_t i = 0; i < processes->len; i++) {
		const process *child = processes->pdata[i];
		const char *run_id =
			child->dumps->len ? process_dump_at(child, 0)->meta.inherits.run_id : NULL;
		if (run_id)
			g_hash_table_add(parents, g_strdup(run_id));
		else if (!child->dumps->len && child->status.is_forked &&
			 child->status.ending == ENDING_RUNNING)
			g_hash_table_add(parents, g_strdup_printf("%" G_GUINT64_FORMAT,
								  process_parent_pid(child)));
	}
	return parents;
}

static bool is_parent(GHashTable *parents, const process *found)
{
	g_autofree char *pid = g_strdup_printf("%" G_GUINT64_FORMAT, found->pid);
	return g_hash_table_contains(parents, pid) ||
	       (found->status.run_id && g_hash_table_contains(parents, found->status.run_id));
}

/*
 * Never offered are the first process, the one with the highest peak, the last to be killed, and
 * those that another needs.
 */
static void offer_runs(GArray *all, const GPtrArray *processes, double now_seconds)
{
	const process *first = processes->pdata[0], *highest = first, *killed = NULL;
	for (size_t i = 0; i < processes->len; i++) {
		const process *found = processes->pdata[i];
		if (found->status.started_seconds < first->status.started_seconds)
			first = found;
		if (found->highest_footprint_bytes > highest->highest_footprint_bytes)
			highest = found;
		if (found->status.lacks_last_dump && found->status.ending != ENDING_EXIT &&
		    (!killed || last_time(found) > last_time(killed)))
			killed = found;
	}
	g_autoptr(GHashTable) parents = list_parents(processes);
	for (size_t i = 0; i < processes->len; i++) {
		const process *found = processes->pdata[i];
		if (found == first || found == highest || found == killed ||
		    !found->status.has_file || found->status.ending == ENDING_RUNNING ||
		    is_parent(parents, found))
			continue;
		double life = found->status.age_seconds + 0.1;
		candidate offered = {
			found, NULL, life / MAX(now_seconds - found->status.started_seconds, life)
		};
		g_array_append_val(all, offered);
	}
}

static int compare_worth(const void *a, const void *b)
{
	const candidate *left = a, *right = b;
	return (left->worth > right->worth) - (left->worth < right->worth);
}

static bool join_side_files(const process *found, GHashTable *removed, GError **error)
{
	const uint64_t *numbers = (const uint64_t *)found->side_numbers->data;
	size_t first = 0, last = 0;
	for (size_t i = 0; i < found->dumps->len; i++) {
		const process_dump *file = process_dump_at(found, i);
		if (g_hash_table_contains(removed, file))
			continue;
		while (numbers[last] < file->number)
			last++;
		if (last > first && file->meta.format &&
		    !merged_join(found, numbers + first, last - first + 1, error))
			return false;
		first = last + 1;
	}
	return true;
}

static bool mark_thinned(const process *found, GError **error)
{
	g_autofree char *path = g_strconcat(found->prefix, THINNED_SUFFIX, NULL);
	return merged_run_is_thinned(found) || file_replace(path, "", 0, error);
}

/* Removes about this many bytes, or a third of the candidates. Counts what it removed. */
static bool thin_once(const GPtrArray *processes, uint64_t excess_bytes, size_t *removed_count,
		      GError **error)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(candidate));
	double now_seconds = (double)g_get_real_time() / G_USEC_PER_SEC;
	for (size_t i = 0; i < processes->len; i++) {
		process *found = processes->pdata[i];
		if (found->dumps->len)
			process_read_heads(found);
		offer_dumps(all, found, now_seconds);
	}
	offer_runs(all, processes, now_seconds);
	g_array_sort(all, compare_worth);

	g_autoptr(GHashTable) removed = g_hash_table_new(NULL, NULL);
	uint64_t freed_bytes = 0;
	for (size_t i = 0; i < (all->len + 2) / 3 && freed_bytes < excess_bytes; i++) {
		const candidate *least = &g_array_index(all, candidate, i);
		if (!least->file) {
			freed_bytes += visit_files(least->found, remove_file);
			g_hash_table_add(removed, (void *)least->found);
		} else if (!g_hash_table_contains(removed, least->found) &&
			   !g_hash_table_contains(removed, least->file - 1) &&
			   !g_hash_table_contains(removed, least->file + 1)) {
			if (!mark_thinned(least->found, error))
				return false;
			/* Its side files are taken to free as much again. */
			freed_bytes += 2 * remove_file(least->file->path);
			g_hash_table_add(removed, (void *)least->file);
		}
	}
	*removed_count = freed_bytes ? g_hash_table_size(removed) : 0;
	for (size_t i = 0; i < processes->len; i++)
		if (!g_hash_table_contains(removed, processes->pdata[i]) &&
		    !join_side_files(processes->pdata[i], removed, error))
			return false;
	return true;
}

bool thinning_prepare(const char *folder, GError **error)
{
	g_autofree char *path = g_build_filename(folder, THINNING_LOCK_NAME, NULL);
	return g_file_test(path, G_FILE_TEST_EXISTS) || file_replace(path, "", 0, error);
}

/*
 * Lists the processes that the library has recorded. Snapshots, other profilers' dumps, and files
 * that only have names like ours are left out.
 */
static void list_recorded(process_list *list, const char *folder)
{
	process_list_folder(list, folder, NULL);
	for (unsigned i = list->processes->len; i-- > 0;) {
		const process *found = list->processes->pdata[i];
		if (!found->status.run_id && !(found->status.has_file && found->dumps->len))
			g_ptr_array_remove_index(list->processes, i);
	}
}

/* What --keep has saved is left out, since the user asked for it and it cannot be thinned. */
static uint64_t recorded_bytes(const char *folder, const GPtrArray *processes)
{
	uint64_t size_bytes = folder_bytes(folder, "dmprof.lines", false);
	for (size_t i = 0; i < processes->len; i++) {
		const process *found = processes->pdata[i];
		g_autofree char *kept = g_strconcat(found->prefix, ".pre", NULL);
		size_bytes +=
			visit_files(found, disk_bytes) + folder_bytes(kept, "perf-*.map", false);
	}
	return size_bytes;
}

/*
 * Returns false if another process holds the lock. Readers of earlier releases use flock(2) on the
 * file, which this kind of lock does not wait for. Without the file, there is nothing to wait for.
 */
static bool lock_out_other_thinners(const char *folder, unsigned wait_seconds, folder_lock *lock)
{
	g_autofree char *path = g_build_filename(folder, THINNING_LOCK_NAME, NULL);
	int parent = path_open_parent(path);
	if (parent < 0)
		return true;
	*lock = openat(parent, THINNING_LOCK_NAME, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	close(parent);
	int64_t deadline = g_get_monotonic_time() + wait_seconds * G_TIME_SPAN_SECOND;
	while (*lock >= 0 && fcntl(*lock, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) != 0 &&
	       errno == EAGAIN) {
		if (g_get_monotonic_time() >= deadline)
			return false;
		g_usleep(20 * G_TIME_SPAN_MILLISECOND);
	}
	return true;
}

bool thinning_run(const char *folder, uint64_t limit_bytes, unsigned wait_seconds, GError **error)
{
	g_auto(folder_lock) lock = -1;
	if (!lock_out_other_thinners(folder, wait_seconds, &lock))
		return true;
	uint64_t used_bytes, wanted_bytes = limit_bytes / 100 * LOW_PERCENT;
	size_t removed_count = 0;
	do {
		g_auto(process_list) list = { 0 };
		list_recorded(&list, folder);
		used_bytes = recorded_bytes(folder, list.processes);
		if (list.processes->len == 0 ||
		    (removed_count ? used_bytes <= wanted_bytes
				   : !thinning_is_near(used_bytes, limit_bytes)))
			return true;
		if (!thin_once(list.processes, used_bytes - wanted_bytes, &removed_count, error))
			return false;
	} while (removed_count);
	if (used_bytes > limit_bytes)
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: the stacks, and the first, peak and last dumps, take %s", folder,
			    size_format((int64_t)used_bytes).text);
	return used_bytes <= limit_bytes;
}

bool thinning_has_writers(const char *folder)
{
	g_auto(process_list) list = { 0 };
	process_list_folder(&list, folder, NULL);
	for (size_t i = 0; i < list.processes->len; i++)
		if (((const process *)list.processes->pdata[i])->status.ending == ENDING_RUNNING)
			return true;
	return false;
}
