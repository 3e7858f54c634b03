#include "run/run.h"

#include "base/error.h"
#include "base/files.h"
#include "run/foreign_run.h"
#include "run/parse/maps.h"
#include "run/process/ancestors.h"
#include "run/process/merged.h"
#include "run/read_ahead.h"

/* What all stacks had allocated by each of the .stacks files that run_load_allocated has read. */
typedef struct running_totals {
	history *past;
	GArray *numbers,
		*totals; /* Both of uint64_t. They differ in length if a file was unreadable. */
	uint64_t next_number;
} running_totals;

void run_free(run *files)
{
	read_ahead_clear(files->reader);
	g_free(files->reader);
	history_free(files->totals->past);
	g_array_unref(files->totals->numbers);
	g_array_unref(files->totals->totals);
	g_free(files->totals);
	g_clear_pointer(&files->awaited, awaited_files_free);
	choice_clear(&files->choice);
	g_ptr_array_unref(files->dumps);
	buckets_free(files->buckets);
	names_free(files->names);
	g_clear_pointer(&files->code.given_names, g_hash_table_unref);
	g_free(files->maps_text);
	g_clear_pointer(&files->history, history_free);
	g_clear_pointer(&files->earlier_history, history_free);
	g_free(files);
}

static char *numbered_path(const run *files, uint64_t number, const char *suffix)
{
	return process_numbered_path(files->choice.process, number, suffix);
}

/* Counts the files of one suffix that a run should have and lacks, to warn of them once. */
typedef struct {
	const char *suffix, *effect;
	uint64_t first_number, count;
} gaps;

static void gaps_add(gaps *missing, uint64_t first_number, uint64_t count)
{
	if (missing->count == 0)
		missing->first_number = first_number;
	missing->count += count;
}

static void gaps_warn(const gaps *missing, const run *files)
{
	g_autofree char *path = numbered_path(files, missing->first_number, missing->suffix);
	if (missing->count > 0 && files->awaited)
		awaited_files_add(files->awaited, path, 0);
	if (missing->count == 1)
		g_warning("%s is missing; %s", path, missing->effect);
	else if (missing->count > 1)
		g_warning("%s and %" G_GUINT64_FORMAT " more are missing; %s", path,
			  missing->count - 1, missing->effect);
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

static bool parse_history(void *past, cursor at, GError **error)
{
	return history_parse(past, at, error);
}

typedef struct {
	const char *suffix, *effect_if_missing;
	bool is_classic;
	bool (*parse)(void *target, cursor at, GError **error);
} side_files;

static const side_files buckets_files = { "buckets", "rows may count as no-bucket", true,
					  parse_buckets };
static const side_files names_files = { "names", "modules, threads and contexts may lack names",
					false, parse_names };
static const side_files stacks_files = { "stacks", "what was ever allocated comes out too low",
					 false, parse_history };

/* A .buckets file has no end line, so the newest may have been cut between two lines. */
static void await_more_buckets(const run *files, uint64_t number, size_t read_bytes)
{
	g_autofree char *earlier = numbered_path(files, number - 1, buckets_files.suffix);
	g_autofree char *path = numbered_path(files, number, buckets_files.suffix);
	awaited_files_remove(files->awaited, earlier);
	awaited_files_add(files->awaited, path, read_bytes);
}

/*
 * Each file is looked for by name: the folder's listing may have caught a dump that was being
 * published without the files that came just before it.
 */
static bool load_side_files(const run *files, const side_files *sort, void *target,
			    uint64_t first_number, uint64_t last_number, GError **error)
{
	const GArray *numbers = files->choice.process->side_numbers;
	uint64_t last_dump_number = run_dump_at(files, files->dumps->len - 1)->number;
	gaps missing = { .suffix = sort->suffix, .effect = sort->effect_if_missing };
	bool is_loaded = true, is_thinned = merged_run_is_thinned(files->choice.process);
	uint64_t first_unread = first_number;
	for (size_t i = 0; is_loaded && i < numbers->len; i++) {
		const uint64_t *number = &g_array_index(numbers, uint64_t, i);
		if (*number > last_number)
			break;
		if (*number < first_number)
			continue;
		uint64_t expected = MAX(i > 0 ? number[-1] + 1 : 0, first_number);
		if (expected > 0 && *number > expected && !is_thinned)
			gaps_add(&missing, expected, *number - expected);
		g_autofree char *plain = numbered_path(files, *number, sort->suffix);
		g_autofree char *path = file_or_gzipped(plain);
		if (!file_exists(path)) {
			g_autofree char *heap = numbered_path(files, *number, "heap");
			if (*number <= last_dump_number && (!is_thinned || file_exists(heap)))
				gaps_add(&missing, *number, 1);
			continue;
		}
		g_autoptr(GBytes) contents = file_read(path, error);
		g_autoptr(GBytes) unread =
			contents ? merged_parts_from(contents, first_unread) : NULL;
		first_unread = *number + 1;
		is_loaded = unread && sort->parse(target, cursor_over(path, unread), error);
		if (is_loaded && files->awaited && sort == &buckets_files)
			await_more_buckets(files, *number, g_bytes_get_size(contents));
	}
	/* After a failure too, as a file that is missing makes the next one look damaged. */
	if (missing.effect && (sort->is_classic || run_dump_at(files, files->chosen)->meta.format))
		gaps_warn(&missing, files);
	return is_loaded;
}

/* Reads what a forked child's run builds on. If that is gone, it warns and sets *is_missing. */
static bool load_inherited(const run *files, const side_files *sort, void *target, bool *is_missing,
			   GError **error)
{
	g_autoptr(GError) cause = NULL;
	if (ancestors_read(files->choice.process, &run_dump_at(files, files->chosen)->meta,
			   sort->suffix, sort->parse, target, &cause))
		return true;
	*is_missing = cause->code == ERROR_EMPTY;
	if (!*is_missing)
		g_propagate_error(error, g_steal_pointer(&cause));
	else if (sort->effect_if_missing)
		g_warning("%s; %s", cause->message, sort->effect_if_missing);
	return *is_missing;
}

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
	return load_inherited(files, &sort, files, &(bool){ false }, error);
}

static bool load_inherited_history(const run *files, const char *effect_if_missing, history *past,
				   GError **error)
{
	side_files sort = { "stacks", effect_if_missing, false, parse_history };
	return load_inherited(files, &sort, past, &past->lacks_parent, error);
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
	       load_side_files(files, &buckets_files, files->buckets, first_number, last_number,
			       error) &&
	       load_side_files(files, &names_files, files, first_number, last_number, error) &&
	       load_maps(files, error);
}

static bool is_foreign(const run *files)
{
	return run_dump_at(files, files->chosen)->meta.other_profiler != NULL;
}

static run *run_new(void)
{
	run *files = g_new0(run, 1);
	files->dumps = g_ptr_array_new();
	files->buckets = buckets_new();
	files->names = names_new();
	files->reader = g_new0(read_ahead, 1);
	files->totals = g_new(running_totals, 1);
	*files->totals = (running_totals){ history_new_without_frames(),
					   g_array_new(FALSE, FALSE, sizeof(uint64_t)),
					   g_array_new(FALSE, FALSE, sizeof(uint64_t)), 0 };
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
	    !(is_foreign(files) ? foreign_load_series : load_own_files)(files, error))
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
	bool was_foreign = is_foreign(files);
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

bool run_load_history(run *files, size_t index, GError **error)
{
	uint64_t first_number = files->history_next_number;
	uint64_t last_number =
		run_dump_at(files, is_foreign(files) ? files->chosen : index)->number;
	if (files->history && (last_number < first_number || is_foreign(files)))
		return true;
	if (!files->history || files->history->lacks_frames) {
		g_clear_pointer(&files->history, history_free);
		files->history = history_new();
		first_number = 0;
		if (!load_inherited_history(files, stacks_files.effect_if_missing, files->history,
					    error))
			return false;
	}
	files->history_next_number = last_number + 1;
	if (is_foreign(files) ? !foreign_load_history(files, error)
			      : !load_side_files(files, &stacks_files, files->history, first_number,
						 last_number, error))
		return false;
	history_add_buckets(files->history, files->buckets);
	/* Only the stacks of later files refer to them. */
	if (!files->choice.process->is_followed)
		history_drop_frames(files->history);
	return true;
}

void run_drop_history(run *files)
{
	if (!files->choice.process->is_followed)
		g_clear_pointer(&files->history, history_free);
}

const history *run_history_at(run *files, size_t index, GError **error)
{
	uint64_t number = run_dump_at(files, index)->number;
	if (number + 1 == files->history_next_number)
		return files->history;
	if (is_foreign(files)) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: the bytes ever allocated are read from only one of another profiler's files at a time",
			run_dump_at(files, index)->path);
		return NULL;
	}
	if (number + 1 < files->earlier_next_number || !files->earlier_history) {
		g_clear_pointer(&files->earlier_history, history_free);
		files->earlier_history = history_new_without_frames();
		files->earlier_next_number = 0;
		if (!load_inherited_history(files, NULL, files->earlier_history, error))
			return NULL;
	}
	uint64_t first_number = files->earlier_next_number;
	files->earlier_next_number = number + 1;
	/* run_load_history has warned of missing files already. */
	static const side_files sort = { "stacks", NULL, false, parse_history };
	return load_side_files(files, &sort, files->earlier_history, first_number, number, error)
		       ? files->earlier_history
		       : NULL;
}

static bool parse_totals(void *target, cursor at, GError **error)
{
	running_totals *running = target;
	if (!history_parse(running->past, at, error))
		return false;
	g_array_append_val(running->totals, running->past->block_bytes);
	return true;
}

static void extend_totals(const run *files, uint64_t last_number)
{
	static const side_files sort = { "stacks", "idle time cannot be told from work", false,
					 parse_totals };
	running_totals *running = files->totals;
	if (last_number < running->next_number || running->totals->len != running->numbers->len)
		return;
	const GArray *numbers = files->choice.process->side_numbers;
	for (size_t i = 0; i < numbers->len; i++) {
		uint64_t number = g_array_index(numbers, uint64_t, i);
		if (number >= running->next_number && number <= last_number)
			g_array_append_val(running->numbers, number);
	}
	g_autoptr(GError) cause = NULL;
	if ((running->next_number == 0 &&
	     !load_inherited_history(files, NULL, running->past, &cause)) ||
	    !load_side_files(files, &sort, running, running->next_number, last_number, &cause))
		g_warning("%s; %s", cause->message, sort.effect_if_missing);
	running->next_number = last_number + 1;
}

GArray *run_load_allocated(const run *files)
{
	g_autoptr(GArray) by_dump = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	const process_dump *last = run_dump_at(files, files->dumps->len - 1);
	if (!last->meta.format || last->meta.coverage == COVERAGE_NONE)
		return g_steal_pointer(&by_dump);

	extend_totals(files, last->number);
	const GArray *numbers = files->totals->numbers, *by_file = files->totals->totals;
	for (size_t i = 0; i < by_file->len && by_dump->len < files->dumps->len; i++)
		if (g_array_index(numbers, uint64_t, i) == run_dump_at(files, by_dump->len)->number)
			g_array_append_val(by_dump, g_array_index(by_file, uint64_t, i));
	/* If a file is missing, the totals run out before the dumps do. */
	if (by_dump->len < files->dumps->len)
		g_array_set_size(by_dump, 0);
	return g_steal_pointer(&by_dump);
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
