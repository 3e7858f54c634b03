#include "run/run.h"

#include "run/foreign/run.h"
#include "run/maps.h"

void run_free(run *opened)
{
	choice_clear(&opened->choice);
	g_ptr_array_unref(opened->dumps);
	buckets_free(opened->buckets);
	names_free(opened->names);
	g_free(opened->maps_text);
	g_clear_pointer(&opened->history, history_free);
	g_free(opened);
}

static char *numbered_path(const run *opened, uint64_t number, const char *suffix)
{
	return g_strdup_printf("%s.%04" G_GUINT64_FORMAT ".%s", opened->choice.process->prefix,
			       number, suffix);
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

static void gaps_warn(const gaps *missing, const run *opened)
{
	g_autofree char *path = numbered_path(opened, missing->first_number, missing->suffix);
	if (missing->count == 1)
		g_warning("%s is missing; %s", path, missing->effect);
	else if (missing->count > 1)
		g_warning("%s and %" G_GUINT64_FORMAT " more are missing; %s", path,
			  missing->count - 1, missing->effect);
}

static void list_series(run *opened)
{
	const process *found = opened->choice.process;
	gaps missing = { .suffix = "heap", .effect = "the series has a gap" };
	for (size_t i = 0; i < found->dumps->len; i++) {
		const process_dump *file = process_dump_at(found, i);
		if (i > 0 && file->number - file[-1].number > 1)
			gaps_add(&missing, file[-1].number + 1, file->number - file[-1].number - 1);
		if (i == opened->choice.dump_index)
			opened->chosen = opened->dumps->len;
		if (process_skips(found, file))
			g_warning("%s; it is left out", file->damage->message);
		else
			g_ptr_array_add(opened->dumps, (void *)file);
	}
	gaps_warn(&missing, opened);
}

static bool parse_buckets(run *opened, cursor at, GError **error)
{
	return buckets_parse(opened->buckets, at, error);
}

static bool parse_names(run *opened, cursor at, GError **error)
{
	return names_parse(opened->names, at, error);
}

static bool parse_history(run *opened, cursor at, GError **error)
{
	return history_parse(opened->history, at, error);
}

typedef struct {
	const char *suffix, *effect_if_missing;
	bool is_classic;
	bool (*parse)(run *opened, cursor at, GError **error);
} side_files;

static const side_files buckets_files = { "buckets", "rows may count as no-bucket", true,
					  parse_buckets };
static const side_files names_files = { "names", "modules, threads and contexts may lack names",
					false, parse_names };
static const side_files stacks_files = { "stacks", "what was ever allocated comes out too low",
					 false, parse_history };

/*
 * Each file is looked for by name: the folder's listing may have caught a dump that was being
 * published without the files that came just before it.
 */
static bool load_side_files(run *opened, const side_files *sort, uint64_t last_number,
			    GError **error)
{
	const GArray *numbers = opened->choice.process->side_numbers;
	uint64_t last_dump_number = run_dump_at(opened, opened->dumps->len - 1)->number;
	gaps missing = { .suffix = sort->suffix, .effect = sort->effect_if_missing };
	bool is_loaded = true;
	for (size_t i = 0; is_loaded && i < numbers->len; i++) {
		const uint64_t *number = &g_array_index(numbers, uint64_t, i);
		if (*number > last_number)
			break;
		if (i > 0 && *number - number[-1] > 1)
			gaps_add(&missing, number[-1] + 1, *number - number[-1] - 1);
		g_autofree char *path = numbered_path(opened, *number, sort->suffix);
		if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
			if (*number <= last_dump_number)
				gaps_add(&missing, *number, 1);
			continue;
		}
		g_autoptr(GBytes) contents = cursor_map_file(path, error);
		is_loaded = contents && sort->parse(opened, cursor_over(path, contents), error);
	}
	/* After a failure too, as a file that is missing makes the next one look damaged. */
	if (sort->is_classic || run_dump_at(opened, opened->chosen)->meta.format)
		gaps_warn(&missing, opened);
	return is_loaded;
}

static bool load_maps(run *opened, GError **error)
{
	g_autofree char *path = g_strconcat(opened->choice.process->prefix, ".maps", NULL);
	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return true;
	g_autoptr(GBytes) contents = cursor_map_file(path, error);
	if (!contents)
		return false;

	GArray *modules = opened->names->modules;
	GString *text = g_string_new(NULL);
	bool parsed =
		maps_parse(cursor_over(path, contents), text, modules->len ? NULL : modules, error);
	opened->maps_text = g_string_free(text, FALSE);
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

static void describe_code(run *opened)
{
	GArray *modules = opened->names->modules, *made_up = opened->names->made_up;
	g_array_sort(modules, compare_modules);
	g_array_sort(made_up, compare_made_up);
	/* A maps file is not read at one instant, so it can hold ranges that overlap. */
	for (size_t i = 1; i < modules->len; i++) {
		code_module *module = &g_array_index(modules, code_module, i);
		module[-1].end = MIN(module[-1].end, module->start);
	}

	const dump_meta *meta = &run_dump_at(opened, opened->chosen)->meta;
	opened->code = (code_map){
		.prefix = opened->choice.process->prefix,
		.run_id = meta->format ? meta->run_id : NULL,
		.pid = meta->pid ? meta->pid : opened->choice.process->pid,
		.modules = (code_module *)modules->data,
		.module_count = modules->len,
		.made_up = (made_up_frame *)made_up->data,
		.made_up_count = made_up->len,
	};
	for (size_t i = 0; i < opened->dumps->len; i++)
		if (!run_dump_at(opened, i)->damage)
			opened->code.time_seconds = run_dump_at(opened, i)->meta.time_seconds;
}

static bool load_own_files(run *opened, GError **error)
{
	/* Whatever cut the last dump may have cut its side files, and nothing else needs them. */
	const process *found = opened->choice.process;
	const process_dump *last = process_dump_at(found, found->dumps->len - 1);
	uint64_t last_number = process_skips(found, last) ? last->number - 1 : UINT64_MAX;
	return load_side_files(opened, &buckets_files, last_number, error) &&
	       load_side_files(opened, &names_files, last_number, error) &&
	       load_maps(opened, error);
}

static bool is_foreign(const run *opened)
{
	return run_dump_at(opened, opened->chosen)->meta.other_profiler != NULL;
}

run *run_open(const char *path, const choice_request *request, GError **error)
{
	g_autoptr(run) opened = g_new0(run, 1);
	opened->dumps = g_ptr_array_new();
	opened->buckets = buckets_new();
	opened->names = names_new();
	if (!choice_make(&opened->choice, path, request, error))
		return NULL;
	list_series(opened);

	if (!(is_foreign(opened) ? foreign_load_series : load_own_files)(opened, error))
		return NULL;
	describe_code(opened);
	return g_steal_pointer(&opened);
}

dump *run_load_dump(const run *opened, size_t index, GError **error)
{
	return dump_load(run_dump_at(opened, index)->path, DUMP_WHOLE, error);
}

bool run_load_history(run *opened, GError **error)
{
	g_assert(!opened->history);
	opened->history = history_new();
	if (is_foreign(opened)
		    ? !foreign_load_history(opened, error)
		    : !load_side_files(opened, &stacks_files,
				       run_dump_at(opened, opened->chosen)->number, error))
		return false;
	history_add_buckets(opened->history, opened->buckets);
	return true;
}

bool run_has_ended(const run *opened)
{
	const process_dump *last = run_dump_at(opened, opened->dumps->len - 1);
	return !last->damage && (g_strcmp0(last->meta.reason, "exit") == 0 ||
				 g_strcmp0(last->meta.reason, "exec") == 0);
}

double run_age_seconds(const run *opened, const dump_meta *meta)
{
	return meta->format ? meta->age_seconds
			    : meta->time_seconds - run_dump_at(opened, 0)->meta.time_seconds;
}
