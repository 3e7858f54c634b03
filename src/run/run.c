#include "run/run.h"

#include "base/error.h"
#include "base/files.h"
#include "run/allocated.h"
#include "run/foreign_run.h"
#include "run/parse/maps.h"
#include "run/process/merged.h"
#include "run/read_ahead.h"
#include "run/side_files.h"

void run_free(run *files)
{
	read_ahead_clear(files->reader);
	g_free(files->reader);
	running_totals_free(files->totals);
	g_clear_pointer(&files->awaited, awaited_files_free);
	choice_clear(&files->choice);
	g_ptr_array_unref(files->dumps);
	g_ptr_array_unref(files->member_runs);
	buckets_free(files->buckets);
	names_free(files->names);
	g_clear_pointer(&files->code.given_names, g_hash_table_unref);
	g_free(files->maps_text);
	g_clear_pointer(&files->history, history_free);
	g_clear_pointer(&files->earlier_history, history_free);
	g_free(files);
}

static void list_series(run *files)
{
	const process *found = files->choice.process;
	gaps missing = { .suffix = "heap", .effect = "the series has a gap" };
	g_ptr_array_set_size(files->dumps, 0);
	for (size_t i = 0; i < found->dumps->len; i++) {
		const process_dump *file = process_dump_at(found, i);
		if (i > 0 && file->number - file[-1].number > 1)
			gaps_add(&missing, file[-1].number + 1, file->number - file[-1].number - 1);
		if (i == files->choice.dump_index)
			files->chosen = files->dumps->len;
		if (process_skips(found, file))
			g_warning("%s; it is left out", file->damage->message);
		else if (!files->choice.has_only_scans || file->meta.is_scanned)
			g_ptr_array_add(files->dumps, (void *)file);
	}
	/* In a followed folder, dumps may be deleted to save space, or be on their way. */
	if (!found->is_followed && missing.count > 0 && !merged_run_is_thinned(found))
		gaps_warn(&missing, files);
}

/*
 * A dump without a time has its file's mtime, which is false if a later dump says an earlier one.
 */
static void find_origin(run *files)
{
	files->origin_seconds = run_dump_at(files, 0)->meta.time_seconds;
	for (size_t i = 0; i < files->dumps->len; i++) {
		const dump_meta *meta = &run_dump_at(files, i)->meta;
		if (meta->has_time) {
			files->has_false_mtimes = meta->time_seconds < files->origin_seconds;
			files->origin_seconds = MIN(files->origin_seconds, meta->time_seconds);
			return;
		}
	}
}

static bool parse_buckets(void *table, cursor at, GError **error)
{
	return buckets_parse(table, at, error);
}

static bool parse_names(void *target, cursor at, GError **error)
{
	run *files = target;
	return names_parse(files->names, files->buckets, at, error);
}

static const side_files buckets_files = { "buckets", "rows may count as no-bucket", true,
					  parse_buckets };
static const side_files names_files = { "names", "modules, threads and contexts may lack names",
					false, parse_names };
static bool parse_inherited_names(void *target, cursor at, GError **error)
{
	run *files = target;
	return names_parse_inherited(files->names, files->buckets, at, error);
}

static bool load_inherited_names(run *files, GError **error)
{
	static const side_files sort = {
		"names",
		"small rows from before the fork count as no-bucket, and lines of scripts may lack names",
		false, parse_inherited_names
	};
	return side_files_load_inherited(files, &sort, files, &(bool){ false }, error);
}

static bool load_maps(run *files, GError **error)
{
	g_autofree char *plain = g_strconcat(files->choice.process->prefix, ".maps", NULL);
	g_autofree char *path = file_or_gzipped(plain);
	if (!file_exists(path))
		return true;
	g_autoptr(GBytes) contents = file_read(path, error);
	if (!contents)
		return false;

	GArray *modules = files->names->modules;
	GString *text = g_string_new(NULL);
	bool parsed =
		maps_parse(cursor_over(path, contents), text, modules->len ? NULL : modules, error);
	g_free(files->maps_text);
	files->maps_text = g_string_free(text, FALSE);
	return parsed;
}

static int compare_modules(const void *a, const void *b)
{
	const code_module *left = a, *right = b;
	return (left->start > right->start) - (left->start < right->start);
}

static int compare_made_up(const void *a, const void *b)
{
	const made_up_frame *left = a, *right = b;
	return (left->address > right->address) - (left->address < right->address);
}

static void describe_code(run *files)
{
	GArray *modules = files->names->modules, *made_up = files->names->made_up;
	g_array_sort(modules, compare_modules);
	g_array_sort(made_up, compare_made_up);
	/* A maps file is not read at one instant, so it can hold ranges that overlap. */
	for (size_t i = 1; i < modules->len; i++) {
		code_module *module = &g_array_index(modules, code_module, i);
		module[-1].end = MIN(module[-1].end, module->start);
	}

	const dump_meta *meta = &run_dump_at(files, files->chosen)->meta;
	files->code = (code_map){
		.prefix = files->choice.process->prefix,
		.run_id = meta->format ? meta->run_id : NULL,
		.pid = meta->pid ? meta->pid : files->choice.process->pid,
		.modules = (code_module *)modules->data,
		.module_count = modules->len,
		.made_up = (made_up_frame *)made_up->data,
		.made_up_count = made_up->len,
		.given_names = files->code.given_names,
	};
	for (size_t i = 0; i < files->dumps->len; i++)
		if (!run_dump_at(files, i)->damage)
			files->code.time_seconds = run_dump_at(files, i)->meta.time_seconds;
}

static bool load_own_files(run *files, GError **error)
{
	/* Whatever cut the last dump may have cut its side files, and nothing else needs them. */
	const process *found = files->choice.process;
	const process_dump *last = process_dump_at(found, found->dumps->len - 1);
	uint64_t last_number = process_skips(found, last) ? last->number - 1 : UINT64_MAX;
	uint64_t first_number = files->next_number;
	if (found->is_followed) {
		last_number = last->number;
		if (last_number < first_number)
			return true;
		files->next_number = last_number + 1;
	}
	return (first_number > 0 || load_inherited_names(files, error)) &&
	       side_files_load(files, &buckets_files, files->buckets, first_number, last_number,
			       error) &&
	       side_files_load(files, &names_files, files, first_number, last_number, error) &&
	       load_maps(files, error);
}

bool run_is_foreign(const run *files)
{
	return run_dump_at(files, files->chosen)->meta.other_profiler != NULL;
}

static run *run_new(void)
{
	run *files = g_new0(run, 1);
	files->dumps = g_ptr_array_new();
	files->member_runs = g_ptr_array_new();
	files->buckets = buckets_new();
	files->names = names_new();
	files->reader = g_new0(read_ahead, 1);
	files->totals = running_totals_new();
	return files;
}

static bool load_chosen(run *files, GError **error)
{
	if (files->choice.process->is_followed && !files->awaited)
		files->awaited = awaited_files_new();
	if (files->awaited && !awaited_files_check(files->awaited, error))
		return false;
	list_series(files);
	find_origin(files);
	if (!files->choice.service &&
	    !(run_is_foreign(files) ? foreign_load_series : load_own_files)(files, error))
		return false;
	describe_code(files);
	return true;
}

run *run_open(const char *path, const choice_request *request, GError **error)
{
	g_autoptr(run) files = run_new();
	return choice_make(&files->choice, path, request, error) && load_chosen(files, error)
		       ? g_steal_pointer(&files)
		       : NULL;
}

run *run_open_process(const process *found, GError **error)
{
	g_autoptr(run) files = run_new();
	files->choice.process = found;
	files->choice.dump_index = found->dumps->len - 1;
	while (process_dump_at(found, files->choice.dump_index)->damage)
		files->choice.dump_index--;
	return load_chosen(files, error) ? g_steal_pointer(&files) : NULL;
}

bool run_update(run *files, bool *has_changed, GError **error)
{
	*has_changed = false;
	if (!files->choice.followed_folder)
		return true;
	bool was_foreign = run_is_foreign(files);
	if (!choice_update(&files->choice, has_changed, error))
		return false;
	if (!was_foreign)
		return load_chosen(files, error);

	/*
	 * Each of another profiler's files has all of its stacks, so there is nothing to go on
	 * from.
	 */
	if (*has_changed) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s: the folder has changed",
			    files->choice.followed_folder);
		return false;
	}
	list_series(files);
	describe_code(files);
	return true;
}

bool run_update_process(run *files, GError **error)
{
	files->choice.dump_index = files->choice.process->dumps->len - 1;
	return load_chosen(files, error);
}

uint64_t run_dump_key(const run *files, size_t index)
{
	return files->choice.service ? timeline_moment_key(files->choice.service->line, index)
				     : run_dump_at(files, index)->number;
}

void run_expect_dump(const run *files, size_t index)
{
	if (!files->choice.service && !run_dump_at(files, index)->meta.other_profiler)
		read_ahead_expect(files->reader, run_dump_at(files, index)->path);
}

dump *run_load_dump(const run *files, size_t index, GError **error)
{
	if (files->choice.service)
		return service_make_dump(files->choice.service, index);
	return read_ahead_load(files->reader, run_dump_at(files, index)->path, error);
}

bool run_has_ended(const run *files)
{
	const process_dump *last = run_dump_at(files, files->dumps->len - 1);
	return !last->damage && (g_strcmp0(last->meta.reason, "exit") == 0 ||
				 g_strcmp0(last->meta.reason, "exec") == 0);
}

double run_age_seconds(const run *files, const dump_meta *meta)
{
	if (meta->format)
		return meta->age_seconds;
	if (files->has_false_mtimes && !meta->has_time)
		return 0;
	return MAX(meta->time_seconds - files->origin_seconds, 0);
}
