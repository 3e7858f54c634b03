#include "run/process/pinned.h"

static bool is_thinned_folder(const char *path)
{
	g_autofree char *folder =
		g_file_test(path, G_FILE_TEST_IS_DIR) ? g_strdup(path) : g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(folder);
	g_autofree char *lock = g_build_filename(
		folder, g_str_has_prefix(name, FORMAT_USER_FOLDER_PREFIX) ? ".." : ".",
		THINNING_LOCK_NAME, NULL);
	return g_file_test(lock, G_FILE_TEST_EXISTS);
}

/* Returns false if the file is gone. */
static bool pin(file_pins *pins, const char *plain)
{
	g_autofree char *path = file_or_gzipped(plain);
	return file_pins_add(pins, path);
}

static bool pin_side_files(file_pins *pins, const process *found, uint64_t number)
{
	static const char *const suffixes[] = { "buckets", "names", "stacks" };
	bool has_any = false;
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *path = process_numbered_path(found, number, suffixes[i]);
		has_any |= pin(pins, path);
	}
	return has_any;
}

/*
 * Thinning removes a .heap file before its side files, and removes those only once a later dump's
 * have their contents. So in the order here, a .heap file that is still there has all that it
 * needs.
 */
static void pin_process(file_pins *pins, process *found)
{
	static const char *const suffixes[] = { ".maps", ".events" };
	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		g_autofree char *path = g_strconcat(found->prefix, suffixes[i], NULL);
		pin(pins, path);
	}
	for (unsigned side = 0, next = 0; side < found->side_numbers->len;) {
		uint64_t number = g_array_index(found->side_numbers, uint64_t, side);
		bool has_any = pin_side_files(pins, found, number);
		while (next < found->dumps->len && process_dump_at(found, next)->number == number) {
			if (file_pins_add(pins, process_dump_at(found, next)->path)) {
				has_any = true;
				next++;
			} else {
				g_array_remove_index(found->dumps, next);
			}
		}
		if (has_any)
			side++;
		else
			g_array_remove_index(found->side_numbers, side);
	}
}

file_pins *pinned_take(process_list *list, const char *path)
{
	if (!is_thinned_folder(path))
		return NULL;
	file_pins *pins = file_pins_new();
	for (size_t i = 0; i < list->processes->len; i++)
		pin_process(pins, list->processes->pdata[i]);
	return pins;
}
