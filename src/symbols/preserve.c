#include "symbols/preserve.h"

#include "base/authors.h"
#include "base/files.h"
#include "run/parse/history.h"
#include "run/parse/names.h"
#include "run/process/ancestors.h"
#include "symbols/keep.h"
#include "symbols/lifetime.h"
#include "symbols/module.h"
#include "symbols/perf_map.h"
#include "symbols/saved_lines.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* One build of a module, as the first process that loaded it saw it, and the calls of them all. */
typedef struct {
	code_map code;
	code_module module;
	GHashTable *offsets;
} wanted_module;

static void wanted_module_free(void *element)
{
	wanted_module *wanted = element;
	g_free(wanted->code.prefix);
	g_free(wanted->code.run_id);
	g_free(wanted->module.build_id);
	g_free(wanted->module.path);
	g_hash_table_unref(wanted->offsets);
	g_free(wanted);
}

static wanted_module *find_wanted(GHashTable *all, const code_map *code, const code_module *module)
{
	g_autofree char *id = module_identity(code, module);
	wanted_module *wanted = g_hash_table_lookup(all, id);
	if (wanted)
		return wanted;
	wanted = g_new(wanted_module, 1);
	*wanted = (wanted_module){ *code, *module, g_hash_table_new(NULL, NULL) };
	wanted->code.prefix = g_strdup(code->prefix);
	wanted->code.run_id = g_strdup(code->run_id);
	wanted->module.build_id = g_strdup(module->build_id);
	wanted->module.path = g_strdup(module->path);
	g_hash_table_insert(all, g_steal_pointer(&id), wanted);
	return wanted;
}

static const char *last_dump_path(const process *found)
{
	return process_dump_at(found, found->dumps->len - 1)->path;
}

bool preserve_is_recent(const process *found, double since_seconds)
{
	struct stat status;
	return found->dumps->len > 0 && stat(last_dump_path(found), &status) == 0 &&
	       (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec / 1e9 >=
		       since_seconds - FILE_CLOCK_SLACK_SECONDS;
}

static GBytes *read_side_file(const process *found, size_t index, const char *suffix)
{
	g_autofree char *path =
		g_strdup_printf("%s.%04" PRIu64 ".%s", found->prefix,
				g_array_index(found->side_numbers, uint64_t, index), suffix);
	GBytes *contents = file_read(path, NULL);
	return contents ? contents : g_bytes_new(NULL, 0);
}

static bool parse_inherited_names(void *live, cursor at, GError **error)
{
	g_autoptr(name_table) unused = names_new();
	return names_parse_inherited(unused, live, at, error);
}

static bool parse_history(void *past, cursor at, GError **error)
{
	return history_parse(past, at, error);
}

/*
 * Returns the distinct addresses of the process's stacks, live or not, and fills names. It leaves
 * out those that it inherited from one of the processes whose labels are in earlier.
 */
static GHashTable *read_addresses(const process *found, const dump_meta *meta, GHashTable *earlier,
				  name_table *names)
{
	g_autoptr(buckets) live = buckets_new();
	g_autoptr(history) past = history_new();
	past->lacks_parent =
		meta->inherits.label && g_hash_table_contains(earlier, meta->inherits.label);
	if (!past->lacks_parent) {
		ancestors_read(found, meta, "names", parse_inherited_names, live, NULL);
		past->lacks_parent =
			!ancestors_read(found, meta, "stacks", parse_history, past, NULL);
	}
	for (size_t i = 0; i < found->side_numbers->len; i++) {
		g_autoptr(GBytes) names_file = read_side_file(found, i, "names");
		g_autoptr(GBytes) buckets_file = read_side_file(found, i, "buckets");
		g_autoptr(GBytes) stacks_file = read_side_file(found, i, "stacks");
		names_parse(names, live, cursor_over("", names_file), NULL);
		buckets_parse(live, cursor_over("", buckets_file), NULL);
		history_parse(past, cursor_over("", stacks_file), NULL);
	}
	GHashTable *addresses = g_hash_table_new(NULL, NULL);
	for (size_t i = 0; i < live->addresses->len; i++)
		g_hash_table_add(addresses,
				 GSIZE_TO_POINTER(g_array_index(live->addresses, uint64_t, i)));
	for (size_t i = 0; i < past->nodes->len; i++)
		g_hash_table_add(
			addresses,
			GSIZE_TO_POINTER(g_array_index(past->nodes, history_node, i).address));
	return addresses;
}

static int compare_pointers(const void *left, const void *right)
{
	uintptr_t a = (uintptr_t) * (void *const *)left, b = (uintptr_t) * (void *const *)right;
	return (a > b) - (a < b);
}

static void **sorted_keys(GHashTable *table, unsigned *count)
{
	void **keys = g_hash_table_get_keys_as_array(table, count);
	qsort(keys, *count, sizeof(*keys), compare_pointers);
	return keys;
}

static int compare_modules(const void *a, const void *b)
{
	const code_module *left = a, *right = b;
	return (left->start > right->start) - (left->start < right->start);
}

static void add_process(GHashTable *all, const process *found, GHashTable *recent)
{
	g_autoptr(dump) head = dump_load(process_dump_at(found, 0)->path, DUMP_HEAD, NULL);
	if (!head || !head->meta.run_id)
		return;
	code_map code = { .prefix = found->prefix,
			  .run_id = head->meta.run_id,
			  .pid = found->pid,
			  .time_seconds = head->meta.time_seconds };
	g_autoptr(name_table) names = names_new();
	g_autoptr(GHashTable) distinct = read_addresses(found, &head->meta, recent, names);
	unsigned count, next = 0;
	g_autofree void **addresses = sorted_keys(distinct, &count);

	g_array_sort(names->modules, compare_modules);
	for (size_t i = 0; i < names->modules->len; i++) {
		const code_module *module = &g_array_index(names->modules, code_module, i);
		wanted_module *wanted = NULL;
		/* A call that ends its module returns to just past it. */
		for (; next < count && GPOINTER_TO_SIZE(addresses[next]) <= module->end; next++) {
			uint64_t address = GPOINTER_TO_SIZE(addresses[next]);
			if (address <= module->start)
				continue;
			wanted = wanted ? wanted : find_wanted(all, &code, module);
			g_hash_table_add(wanted->offsets, GSIZE_TO_POINTER(address - module->bias));
		}
	}
}

static void save_module(saved_lines *saved, const char *id, const wanted_module *wanted,
			const symbols_options *options)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(64 * 1024);
	module_reader *reader = module_reader_new(&wanted->code, &wanted->module, options, strings);
	const module_files *files = module_reader_files(reader);
	/*
	 * A debug package outlives any rebuild, and inflating its DWARF would take most of our
	 * time.
	 */
	bool is_name_only = module_files_has_installed_debug(files);
	unsigned count;
	g_autofree void **offsets = sorted_keys(wanted->offsets, &count);
	g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
	for (size_t i = 0; i < count && (files->binary || files->debug); i++) {
		uint64_t offset = GPOINTER_TO_SIZE(offsets[i]),
			 address = offset + wanted->module.bias;
		source_frame only = { .function = module_reader_name(reader, address) };
		g_array_set_size(frames, 0);
		saved_detail detail = is_name_only ? SAVED_NAME : SAVED_CALL;
		if (is_name_only)
			g_array_append_val(frames, only);
		else if (module_reader_frames(reader, address, only.function, frames))
			detail = SAVED_WHOLE;
		saved_lines_set(saved, id, offset, (source_frame *)frames->data, frames->len,
				detail);
	}
	module_reader_free(reader);
}

bool preserve_names(const char *folder, const char *sysroot, double since_seconds,
		    const GPtrArray *deleted_files, GError **error)
{
	g_auto(process_list) list = { 0 };
	if (!process_list_folder(&list, folder, NULL))
		return true;
	g_autoptr(GHashTable) all =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, wanted_module_free);
	g_autoptr(GHashTable) recent = g_hash_table_new(g_str_hash, g_str_equal);
	for (size_t i = 0; i < list.processes->len; i++) {
		const process *found = list.processes->pdata[i];
		if (!preserve_is_recent(found, since_seconds))
			continue;
		add_process(all, found, recent);
		g_hash_table_add(recent, (char *)found->label);
	}
	if (g_hash_table_size(all) == 0)
		return true;

	g_autoptr(saved_lines) saved = saved_lines_new();
	symbols_options options = { .sysroot = sysroot,
				    .deleted_files = deleted_files,
				    .is_offline = true };
	GHashTableIter next;
	void *id, *wanted;
	for (g_hash_table_iter_init(&next, all); g_hash_table_iter_next(&next, &id, &wanted);)
		save_module(saved, id, wanted, &options);
	return saved_lines_write(saved, folder, error);
}

/* Adds the map's path to finished if it was kept and its process will write no more. */
static bool keep_map_of(const process *found, const char *sysroot, GPtrArray *finished,
			GError **error)
{
	g_autoptr(dump) head = dump_load(last_dump_path(found), DUMP_HEAD, NULL);
	if (!head)
		return true;
	code_map code = { .prefix = found->prefix,
			  .run_id = head->meta.run_id,
			  .pid = found->pid,
			  .time_seconds = head->meta.time_seconds };
	/* A launcher such as env shares its pid with the program that wrote the map. */
	symbols_options options = { .sysroot = sysroot,
				    .expects_no_map = found->status.ending == ENDING_EXEC };
	g_autoptr(GBytes) map = perf_map_read(&code, &options);
	if (!map)
		return true;
	if (!keep_perf_map(&code, map, error))
		return false;
	bool has_ended = found->status.ending == ENDING_EXIT ||
			 found->status.ending == ENDING_SIGNAL || found->status.lacks_last_dump;
	/* Another user's run could give any pid, and that user could not delete others' maps. */
	g_autofree char *path = perf_map_path(&code);
	g_autoptr(GArray) users = authors_of(found->prefix);
	struct stat file;
	if (has_ended && lstat(path, &file) == 0 &&
	    (users->len == 0 || file.st_uid == g_array_index(users, file_user, 0).uid))
		g_ptr_array_add(finished, g_steal_pointer(&path));
	return true;
}

bool preserve_perf_maps(const char *folder, const char *sysroot, double since_seconds,
			bool is_moved, GError **error)
{
	g_auto(process_list) list = { 0 };
	if (!process_list_folder(&list, folder, NULL))
		return true;
	/* They are deleted last, since a process has the same map before and after an exec. */
	g_autoptr(GPtrArray) finished = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < list.processes->len; i++)
		if (preserve_is_recent(list.processes->pdata[i], since_seconds) &&
		    !keep_map_of(list.processes->pdata[i], sysroot, finished, error))
			return false;
	for (size_t i = 0; is_moved && i < finished->len; i++)
		unlink(finished->pdata[i]);
	return true;
}
