#include "run/process/process.h"

#include "base/error.h"
#include "base/files.h"
#include "base/paths.h"
#include "run/process/oom.h"
#include "run/process/peak.h"
#include "run/process/waited.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void clear_dump(void *element)
{
	process_dump *file = element;
	g_free(file->path);
	dump_meta_clear(&file->meta);
	g_clear_error(&file->damage);
}

/* Where the number that ends text begins, if a separator comes before it; or NULL. */
static const char *find_last_number(slice text, char separator, uint64_t *number)
{
	const char *mark = memrchr(text.start, separator, text.length);
	if (!mark || mark == text.start ||
	    !slice_to_decimal((slice){ mark + 1, text.start + text.length - mark - 1 }, number))
		return NULL;
	return mark;
}

process *process_new(const char *folder_part, slice label)
{
	process *found = g_new0(process, 1);
	found->prefix = g_strdup_printf("%s%.*s", folder_part, (int)label.length, label.start);
	found->label = found->prefix + strlen(folder_part);
	const char *name_end = find_last_number(label, '.', &found->pid);
	found->name =
		g_strndup(label.start, name_end ? (size_t)(name_end - label.start) : label.length);
	found->dumps = g_array_new(FALSE, FALSE, sizeof(process_dump));
	g_array_set_clear_func(found->dumps, clear_dump);
	found->side_numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	return found;
}

void process_free(void *element)
{
	process *found = element;
	g_free(found->prefix);
	g_free(found->name);
	g_array_unref(found->dumps);
	g_array_unref(found->side_numbers);
	status_clear(&found->status);
	g_clear_error(&found->status_damage);
	g_free(found);
}

char *process_numbered_path(const process *found, uint64_t number, const char *suffix)
{
	return g_strdup_printf("%s.%04" G_GUINT64_FORMAT ".%s", found->prefix, number, suffix);
}

typedef struct {
	slice label;
	uint64_t number;
	bool is_dump, is_status;
} file_name;

/* jemalloc's names end in .NUMBER.CAUSE.heap, where the cause is f, or i, m or u and a count. */
static const char *skip_jemalloc_cause(const char *text, const char *suffix)
{
	const char *dot = memrchr(text, '.', suffix - text);
	uint64_t count;
	bool is_cause = dot && (g_str_equal(dot, ".f.heap") ||
				(strchr("imu", dot[1]) &&
				 slice_to_decimal((slice){ dot + 2, suffix - dot - 2 }, &count)));
	return is_cause ? dot : suffix;
}

static bool file_name_parse(const char *text, file_name *name)
{
	*name = (file_name){ .is_status = g_str_has_suffix(text, ".status") };
	if (name->is_status) {
		name->label = (slice){ text, strlen(text) - strlen(".status") };
		return find_last_number(name->label, '.', &name->number) != NULL;
	}
	const char *suffix = strrchr(text, '.');
	if (!suffix)
		return false;
	name->is_dump = g_str_equal(suffix, ".heap");
	if (!name->is_dump && !g_str_equal(suffix, ".buckets") && !g_str_equal(suffix, ".names") &&
	    !g_str_equal(suffix, ".stacks"))
		return false;
	if (name->is_dump)
		suffix = skip_jemalloc_cause(text, suffix);
	const char *label_end =
		find_last_number((slice){ text, suffix - text }, '.', &name->number);
	name->label = (slice){ text, label_end ? label_end - text : 0 };
	return label_end != NULL;
}

static int compare_numbers(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
	return (left > right) - (left < right);
}

static int compare_dumps(const void *a, const void *b)
{
	return compare_numbers(&((const process_dump *)a)->number,
			       &((const process_dump *)b)->number);
}

static int compare_processes(const void *a, const void *b)
{
	const process *left = *(process *const *)a, *right = *(process *const *)b;
	int order = compare_numbers(&left->pid, &right->pid);
	if (order == 0)
		order = strcmp(left->name, right->name);
	return order ? order : strcmp(left->prefix, right->prefix);
}

static void sort_files(process *found)
{
	g_array_sort(found->dumps, compare_dumps);
	g_array_sort(found->side_numbers, compare_numbers);
	uint64_t *numbers = (uint64_t *)found->side_numbers->data;
	unsigned distinct = 0;
	for (unsigned i = 0; i < found->side_numbers->len; i++)
		if (distinct == 0 || numbers[i] != numbers[distinct - 1])
			numbers[distinct++] = numbers[i];
	g_array_set_size(found->side_numbers, distinct);
}

static bool fail_on_path(const char *path, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, g_strerror(errno));
	return false;
}

static void start_list(process_list *list)
{
	*list = (process_list){ g_ptr_array_new_with_free_func(process_free),
				g_ptr_array_new_with_free_func(g_free),
				g_ptr_array_new_with_free_func(g_free),
				g_ptr_array_new_with_free_func(process_free) };
}

void process_list_clear(process_list *list)
{
	g_clear_pointer(&list->processes, g_ptr_array_unref);
	g_clear_pointer(&list->unreadable, g_ptr_array_unref);
	g_clear_pointer(&list->left_out, g_ptr_array_unref);
	g_clear_pointer(&list->gone, g_ptr_array_unref);
}

static void add_file(process *found, const file_name *name, const char *folder_part,
		     const char *base_name)
{
	g_autofree char *path = g_strconcat(folder_part, base_name, NULL);
	if (name->is_status) {
		status_load(path, &found->status, &found->status_damage);
		return;
	}
	g_array_append_val(found->side_numbers, name->number);
	if (name->is_dump) {
		process_dump file = { .number = name->number, .path = g_steal_pointer(&path) };
		g_array_append_val(found->dumps, file);
	}
}

static bool is_user_folder(const char *folder_part, const char *base_name)
{
	if (!g_str_has_prefix(base_name, "uid-"))
		return false;
	const char *digits = base_name + strlen("uid-");
	g_autofree char *path = g_strconcat(folder_part, base_name, NULL);
	uint64_t user;
	struct stat file;
	return slice_to_decimal((slice){ digits, strlen(digits) }, &user) &&
	       lstat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

/*
 * Adds one folder's processes to all, or just the one with only_label. folder_part is empty or ends
 * with a slash. Unless user_folders is NULL, the paths of the uid-N subfolders are added to it.
 */
static bool list_processes(GPtrArray *all, const char *folder_part, const char *only_label,
			   GPtrArray *user_folders, GError **error)
{
	const char *folder = *folder_part ? folder_part : ".";
	int fd = path_open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC, NULL);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	if (!listing)
		return fail_on_path(folder, error);

	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (user_folders && is_user_folder(folder_part, entry->d_name))
			g_ptr_array_add(user_folders,
					g_strconcat(folder_part, entry->d_name, "/", NULL));
		file_name name;
		g_autofree char *plain = file_name_unzipped(entry->d_name);
		/* gzip -k leaves both forms of a file, and then the plain one is read. */
		if (!g_str_equal(plain, entry->d_name) &&
		    faccessat(dirfd(listing), plain, F_OK, 0) == 0)
			continue;
		if (!file_name_parse(plain, &name) ||
		    (only_label ? !slice_is(name.label, only_label) : entry->d_name[0] == '.'))
			continue;
		g_autofree char *label = slice_copy(name.label);
		process *found = g_hash_table_lookup(by_label, label);
		if (!found) {
			found = process_new(folder_part, name.label);
			g_ptr_array_add(all, found);
			g_hash_table_insert(by_label, (char *)found->label, found);
		}
		add_file(found, &name, folder_part, entry->d_name);
	}
	closedir(listing);
	return true;
}

/*
 * Sorts the processes and their files, drops those that have only side files so far, and settles
 * their endings. parents are the processes that may have waited for them.
 */
static void finish_list(GPtrArray *all, const GPtrArray *parents)
{
	for (unsigned i = all->len; i-- > 0;) {
		process *found = all->pdata[i];
		sort_files(found);
		if (found->dumps->len == 0 && !found->status.has_file && !found->status_damage)
			g_ptr_array_remove_index_fast(all, i);
	}
	g_ptr_array_sort(all, compare_processes);
	waited_resolve(all, parents);
	oom_judge(all);
}

static void list_user_folder(process_list *list, const char *folder_part)
{
	g_autoptr(GError) cause = NULL;
	if (eaccess(folder_part, R_OK | X_OK) != 0)
		fail_on_path(folder_part, &cause);
	else
		list_processes(list->processes, folder_part, NULL, NULL, &cause);
	if (cause)
		g_ptr_array_add(list->unreadable, g_strdup(cause->message));
}

/* Two subfolders can each hold a NAME.PID. Such processes are neighbours in the sorted list. */
static void qualify_labels(GPtrArray *all, size_t folder_length)
{
	for (size_t i = 1; i < all->len; i++) {
		process *left = all->pdata[i - 1], *right = all->pdata[i];
		if (left->pid == right->pid && g_str_equal(left->name, right->name)) {
			left->label = left->prefix + folder_length;
			right->label = right->prefix + folder_length;
		}
	}
}

bool process_list_folder(process_list *list, const char *folder, GError **error)
{
	start_list(list);
	g_autofree char *folder_part = g_build_filename(folder, "/", NULL);
	g_autoptr(GPtrArray) user_folders = g_ptr_array_new_with_free_func(g_free);
	if (!list_processes(list->processes, folder_part, NULL, user_folders, error))
		return false;
	for (size_t i = 0; i < user_folders->len; i++)
		list_user_folder(list, user_folders->pdata[i]);
	finish_list(list->processes, list->processes);
	qualify_labels(list->processes, strlen(folder_part));
	if (list->processes->len > 0)
		return true;
	if (list->unreadable->len > 0)
		g_set_error_literal(error, DMPROF_ERROR, ERROR_INPUT, list->unreadable->pdata[0]);
	else
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: the folder has no dumps (NAME.PID.NNNN.heap)", folder);
	return false;
}

/* A dump that was given another name has lost its side files, but can still be read. */
static process *make_lone_dump(const char *folder_part, const char *base_name)
{
	size_t suffix_length = g_str_has_suffix(base_name, ".heap") ? strlen(".heap") : 0;
	process *found =
		process_new(folder_part, (slice){ base_name, strlen(base_name) - suffix_length });
	add_file(found, &(file_name){ .number = 1, .is_dump = true }, folder_part, base_name);
	return found;
}

bool process_list_for_dump(process_list *list, const char *path, size_t *index, GError **error)
{
	start_list(list);
	struct stat status;
	if (stat(path, &status) != 0)
		return fail_on_path(path, error);
	if (!S_ISREG(status.st_mode)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: expected a dump or a folder, with the run's other files", path);
		return false;
	}

	const char *slash = strrchr(path, '/'), *base_name = slash ? slash + 1 : path;
	g_autofree char *folder_part = g_strndup(path, base_name - path);
	GPtrArray *all = list->processes;
	file_name name;
	g_autofree char *plain = file_name_unzipped(base_name);
	if (file_name_parse(plain, &name) && name.is_dump) {
		g_autofree char *label = slice_copy(name.label);
		if (!list_processes(all, folder_part, label, NULL, error))
			return false;
		g_autoptr(GPtrArray) parents = g_ptr_array_new_with_free_func(process_free);
		if (all->len > 0 && ((const process *)all->pdata[0])->status.lacks_last_dump)
			list_processes(parents, folder_part, NULL, NULL, NULL);
		finish_list(all, parents);
		const process *found = all->len ? all->pdata[0] : NULL;
		for (*index = 0; found && *index < found->dumps->len; ++*index)
			if (g_str_has_prefix(path, process_dump_at(found, *index)->path))
				return true;
	}
	*index = 0;
	g_ptr_array_set_size(all, 0);
	g_ptr_array_add(all, make_lone_dump(folder_part, base_name));
	return true;
}

static void read_head(process_dump *file, bool is_last)
{
	file->has_head = true;
	g_autoptr(dump) head = dump_load(file->path, DUMP_HEAD, &file->damage);
	/* Chromium's dumps have no end mark, so only the rows show that the last is cut. */
	if (head && !head->meta.format && !head->foreign && is_last) {
		dump_free(head);
		head = dump_load(file->path, DUMP_WHOLE, &file->damage);
	}
	if (head) {
		file->meta = head->meta;
		head->meta = (dump_meta){ 0 };
	}
}

void process_read_heads(process *found)
{
	size_t count = found->dumps->len;
	g_autofree process_dump **files = g_new(process_dump *, count);
	found->highest_footprint_bytes = 0;
	for (size_t i = 0; i < count; i++) {
		process_dump *file = &g_array_index(found->dumps, process_dump, i);
		if (!file->has_head)
			read_head(file, i + 1 == count);
		found->highest_footprint_bytes =
			MAX(found->highest_footprint_bytes, process_dump_footprint(file));
		files[i] = file;
	}
	found->peak_index = peak_find(files, count);
	if (found->status.has_file || found->status_damage)
		return;
	status_clear(&found->status);
	status_infer(&found->status, &process_dump_at(found, count - 1)->meta);
}

/* Returns the META of the last dump whose head has been read, or NULL. */
static const dump_meta *last_meta(const process *found)
{
	for (size_t i = found->dumps->len; i-- > 0;)
		if (process_dump_at(found, i)->meta.format)
			return &process_dump_at(found, i)->meta;
	return NULL;
}

const char *process_title(const process *found)
{
	const dump_meta *meta = last_meta(found);
	if (!meta)
		return found->status.command_line;
	return meta->title && *meta->title ? meta->title : meta->command_line;
}

uint64_t process_parent_pid(const process *found)
{
	/* An orphan's later dumps name the process that adopted it. */
	for (size_t i = 0; i < found->dumps->len && !found->status.parent_pid; i++)
		if (process_dump_at(found, i)->meta.parent_pid)
			return process_dump_at(found, i)->meta.parent_pid;
	return found->status.parent_pid;
}

unsigned process_count_pids(const GPtrArray *processes)
{
	process *const *all = (process *const *)processes->pdata;
	unsigned count = 0;
	for (size_t i = 0; i < processes->len; i++)
		count += i == 0 || all[i]->pid != all[i - 1]->pid;
	return count;
}

bool process_skips(const process *found, const process_dump *file)
{
	return g_error_matches(file->damage, DMPROF_ERROR, ERROR_EMPTY) ||
	       (g_error_matches(file->damage, DMPROF_ERROR, ERROR_CUT) &&
		file == process_dump_at(found, found->dumps->len - 1));
}

/* NAME-2.PID is called NAME too if NAME.PID took the prefix first. clang-14.PID is not clang. */
static bool is_renamed_from(const process *found, const GPtrArray *all, const char *name)
{
	uint64_t count;
	const char *dash =
		find_last_number((slice){ found->name, strlen(found->name) }, '-', &count);
	if (!dash || !slice_is((slice){ found->name, dash - found->name }, name))
		return false;
	for (size_t i = 0; i < all->len; i++) {
		const process *other = all->pdata[i];
		if (other->pid == found->pid && g_str_equal(other->name, name))
			return true;
	}
	return false;
}

bool process_matches(const process *found, const GPtrArray *all, const char *wanted)
{
	uint64_t pid;
	return (slice_to_decimal((slice){ wanted, strlen(wanted) }, &pid) && pid == found->pid) ||
	       g_str_equal(wanted, found->label) || g_str_equal(wanted, found->name) ||
	       is_renamed_from(found, all, wanted);
}
