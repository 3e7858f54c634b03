#include "run/side_files.h"

#include "base/error.h"
#include "base/files.h"
#include "run/process/ancestors.h"
#include "run/process/merged.h"

static char *numbered_path(const run *files, uint64_t number, const char *suffix)
{
	return process_numbered_path(files->choice.process, number, suffix);
}

void gaps_add(gaps *missing, uint64_t first_number, uint64_t count)
{
	if (missing->count == 0)
		missing->first_number = first_number;
	missing->count += count;
}

void gaps_warn(const gaps *missing, const run *files)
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

/* A classic side file has no end line, so the newest may have been cut between two lines. */
static void await_more_lines(const run *files, const side_files *sort, uint64_t number,
			     size_t read_bytes)
{
	g_autofree char *earlier = numbered_path(files, number - 1, sort->suffix);
	g_autofree char *path = numbered_path(files, number, sort->suffix);
	awaited_files_remove(files->awaited, earlier);
	awaited_files_add(files->awaited, path, read_bytes);
}

/*
 * Each file is looked for by name: the folder's listing may have caught a dump that was being
 * published without the files that came just before it.
 */
bool side_files_load(const run *files, const side_files *sort, void *target, uint64_t first_number,
		     uint64_t last_number, GError **error)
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
		if (is_loaded && files->awaited && sort->is_classic)
			await_more_lines(files, sort, *number, g_bytes_get_size(contents));
	}
	/* After a failure too, as a file that is missing makes the next one look damaged. */
	if (missing.effect && (sort->is_classic || run_dump_at(files, files->chosen)->meta.format))
		gaps_warn(&missing, files);
	return is_loaded;
}

bool side_files_load_inherited(const run *files, const side_files *sort, void *target,
			       bool *is_missing, GError **error)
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
