#include "run/process.h"

#include "base/error.h"
#include "base/files.h"

#include <dirent.h>
#include <errno.h>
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

static process *process_new(const char *folder_part, slice label)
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

static void process_free(void *element)
{
	process *found = element;
	g_free(found->prefix);
	g_free(found->name);
	g_array_unref(found->dumps);
	g_array_unref(found->side_numbers);
	g_free(found);
}

typedef struct {
	slice label;
	uint64_t number;
	bool is_dump;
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
	return order ? order : strcmp(left->name, right->name);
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

static GPtrArray *fail_on_path(const char *path, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: %s", path, g_strerror(errno));
	return NULL;
}

/* folder_part is empty or ends with a slash. With only_label, lists that process alone. */
static GPtrArray *list_processes(const char *folder_part, const char *only_label, GError **error)
{
	const char *folder = *folder_part ? folder_part : ".";
	DIR *listing = opendir(folder);
	if (!listing)
		return fail_on_path(folder, error);

	GPtrArray *all = g_ptr_array_new_with_free_func(process_free);
	g_autoptr(GHashTable) by_label = g_hash_table_new(g_str_hash, g_str_equal);
	for (const struct dirent *entry; (entry = readdir(listing));) {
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
		g_array_append_val(found->side_numbers, name.number);
		if (name.is_dump) {
			process_dump file = { .number = name.number,
					      .path = g_strconcat(folder_part, entry->d_name,
								  NULL) };
			g_array_append_val(found->dumps, file);
		}
	}
	closedir(listing);

	for (unsigned i = all->len; i-- > 0;) {
		process *found = all->pdata[i];
		sort_files(found);
		if (found->dumps->len == 0)
			g_ptr_array_remove_index_fast(all, i);
	}
	g_ptr_array_sort(all, compare_processes);
	return all;
}

GPtrArray *process_list_folder(const char *folder, GError **error)
{
	g_autofree char *folder_part = g_build_filename(folder, "/", NULL);
	g_autoptr(GPtrArray) all = list_processes(folder_part, NULL, error);
	if (all && all->len == 0) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: the folder has no dumps (NAME.PID.NNNN.heap)", folder);
		return NULL;
	}
	return g_steal_pointer(&all);
}

/* A dump that was given another name has lost its side files, but can still be read. */
static GPtrArray *list_lone_dump(const char *folder_part, const char *base_name)
{
	size_t suffix_length = g_str_has_suffix(base_name, ".heap") ? strlen(".heap") : 0;
	process *found =
		process_new(folder_part, (slice){ base_name, strlen(base_name) - suffix_length });
	process_dump file = { .number = 1, .path = g_strconcat(folder_part, base_name, NULL) };
	g_array_append_val(found->dumps, file);
	g_array_append_val(found->side_numbers, file.number);
	GPtrArray *all = g_ptr_array_new_with_free_func(process_free);
	g_ptr_array_add(all, found);
	return all;
}

GPtrArray *process_list_for_dump(const char *path, size_t *index, GError **error)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return fail_on_path(path, error);
	if (!S_ISREG(status.st_mode)) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT,
			    "%s: expected a dump or a folder, with the run's other files", path);
		return NULL;
	}

	const char *slash = strrchr(path, '/'), *base_name = slash ? slash + 1 : path;
	g_autofree char *folder_part = g_strndup(path, base_name - path);
	file_name name;
	g_autofree char *plain = file_name_unzipped(base_name);
	if (file_name_parse(plain, &name) && name.is_dump) {
		g_autofree char *label = slice_copy(name.label);
		g_autoptr(GPtrArray) all = list_processes(folder_part, label, error);
		if (!all)
			return NULL;
		const process *found = all->len ? all->pdata[0] : NULL;
		for (*index = 0; found && *index < found->dumps->len; ++*index)
			if (g_str_has_prefix(path, process_dump_at(found, *index)->path))
				return g_steal_pointer(&all);
	}
	*index = 0;
	return list_lone_dump(folder_part, base_name);
}

void process_read_heads(process *found)
{
	for (size_t i = 0; i < found->dumps->len; i++) {
		process_dump *file = &g_array_index(found->dumps, process_dump, i);
		g_autoptr(dump) head = dump_load(file->path, DUMP_HEAD, &file->damage);
		/* Chromium's dumps have no end mark, so only the rows show that the last is cut. */
		if (head && !head->meta.format && !head->foreign && i + 1 == found->dumps->len) {
			dump_free(head);
			head = dump_load(file->path, DUMP_WHOLE, &file->damage);
		}
		if (head) {
			file->meta = head->meta;
			head->meta = (dump_meta){ 0 };
		}
	}
}

uint64_t process_dump_footprint(const process_dump *file)
{
	return file->meta.total_bytes - MIN(file->meta.profiler_bytes, file->meta.total_bytes);
}

const process_dump *process_peak(const process *found)
{
	const process_dump *peak = process_dump_at(found, 0);
	for (size_t i = 1; i < found->dumps->len; i++) {
		const process_dump *file = process_dump_at(found, i);
		if (!file->damage &&
		    (peak->damage || process_dump_footprint(file) > process_dump_footprint(peak)))
			peak = file;
	}
	return peak;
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
