#include "control/recorded_files.h"

#include "base/error.h"
#include "base/files.h"
#include "format/address_range.h"
#include "run/process/merged.h"

#include <sys/stat.h>

GArray *recorded_files_read_ranges(const char *path, bool is_exact, char **allocator,
				   GError **error)
{
	g_autoptr(dump) loaded = dump_load(path, DUMP_WHOLE, error);
	if (!loaded)
		return NULL;
	*allocator = g_strdup(loaded->meta.allocator ?: "other");
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(address_range));
	address_range range = { 0 };
	bool is_built_in = false;
	for (size_t i = 0; i < loaded->pieces->len; i++) {
		const dump_piece *piece = &g_array_index(loaded->pieces, dump_piece, i);
		range.start =
			MAX(range.end,
			    g_array_index(loaded->mappings, dump_mapping, piece->mapping).start);
		range.end = range.start + piece->size.virtual_bytes;
		/* A built-in allocator's piece has its name, and then come its blocks' pages. */
		is_built_in =
			piece->kind == KIND_HEAP_OTHER &&
			(*piece->text || (is_built_in && piece[-1].mapping == piece->mapping));
		if (piece->kind == KIND_PROFILER || (is_built_in && is_exact) ||
		    (piece->kind == KIND_HEAP_OTHER && !g_str_equal(*allocator, "glibc")))
			g_array_append_val(ranges, range);
	}
	return ranges;
}

static bool is_line(const char *line, const char *start)
{
	return g_str_has_prefix(line, start);
}

/* A section's title is capitals and a colon. */
static bool is_title(const char *line)
{
	size_t length = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");
	return length && is_line(line + length, ":\n");
}

static GString *splice(const char *text, const char *keys, const char *section)
{
	GString *joined = g_string_new(NULL);
	const char *title = "";
	for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
		if (is_title(line)) {
			if (is_line(title, "META:"))
				g_string_append(joined, keys);
			if (is_line(line, "END:"))
				g_string_append(joined, section);
			title = line;
		}
		bool is_of_scan =
			is_line(title, "META:")
				? is_line(line, "Lost:") || is_line(line, "ScanSeconds:") ||
					  is_line(line, "PauseSeconds:") ||
					  (is_line(line, "Trouble:") && strstr(keys, "\nTrouble:"))
				: is_line(title, "HOLDERS:");
		if (!is_of_scan)
			g_string_append_len(joined, line, end + 1 - line);
	}
	return joined;
}

static char *path_in(const char *folder, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	return g_build_filename(folder, name, NULL);
}

/* A dump's files may have joined a later one's meanwhile. */
static bool copy_if_there(char *taken_path, const char *folder, GError **error)
{
	g_autofree char *path = taken_path, *copy = path_in(folder, path);
	if (!file_exists(path))
		return true;
	g_autoptr(GBytes) contents = file_read(path, error);
	return contents && file_replace(copy, g_bytes_get_data(contents, NULL) ?: "",
					g_bytes_get_size(contents), error);
}

static bool copy_side_files(const process *found, uint64_t last_number, const char *folder,
			    GError **error)
{
	static const char *const suffixes[] = { "buckets", "names", "stacks" };
	for (size_t i = 0; i < found->side_numbers->len; i++) {
		uint64_t number = g_array_index(found->side_numbers, uint64_t, i);
		for (size_t k = 0; k < G_N_ELEMENTS(suffixes); k++)
			if (!copy_if_there(process_numbered_path(found, number, suffixes[k]),
					   folder, error))
				return false;
		if (number >= last_number)
			break;
	}
	g_autofree char *prefix = path_in(folder, found->prefix),
			*mark = g_strconcat(prefix, THINNED_SUFFIX, NULL);
	return copy_if_there(g_strconcat(found->prefix, ".maps", NULL), folder, error) &&
	       file_replace(mark, "", 0, error);
}

/* A forked child's stacks may be in its ancestors' files, which are known by their first dumps. */
static bool copy_stacks(const char *dump_path, const char *folder, GError **error)
{
	g_autofree char *path = g_strdup(dump_path), *source = g_path_get_dirname(dump_path);
	uint64_t last_number = UINT64_MAX;
	for (unsigned generation = 0; generation < FORMAT_GENERATION_LIMIT; generation++) {
		g_auto(process_list) list = { 0 };
		size_t index;
		g_autoptr(dump) head = dump_load(path, DUMP_HEAD, error);
		if (!head || !process_list_for_dump(&list, path, &index, error))
			return false;
		const process *found = list.processes->pdata[0];
		if (!copy_side_files(
			    found, generation ? last_number : process_dump_at(found, index)->number,
			    folder, error) ||
		    (generation && !copy_if_there(g_strdup(path), folder, error)))
			return false;
		g_free(path);
		path = g_strdup_printf("%s/%s.0001.heap", source, head->meta.inherits.label ?: "");
		last_number = head->meta.inherits.dump_number;
		if (!head->meta.inherits.label || !file_exists(path))
			break;
	}
	return true;
}

static bool is_same_file(const char *path, const char *other)
{
	struct stat first, second;
	return stat(path, &first) == 0 && stat(other, &second) == 0 &&
	       first.st_ino == second.st_ino && first.st_dev == second.st_dev;
}

char *recorded_files_write(const char *path, const char *keys, const char *section,
			   const char *folder, GError **error)
{
	file_user owner;
	g_autoptr(GBytes) contents = file_read_owned(path, &owner, error);
	if (!contents)
		return NULL;
	g_autofree char *text =
		g_strndup(g_bytes_get_data(contents, NULL) ?: "", g_bytes_get_size(contents));
	g_autoptr(GString) joined = splice(text, keys, section);
	g_autofree char *copy = folder ? path_in(folder, path) : g_strdup(path);
	bool is_written = is_same_file(path, copy)
				  ? file_replace_for(&owner, copy, joined->str, joined->len, error)
				  : copy_stacks(path, folder, error) &&
					    file_replace(copy, joined->str, joined->len, error);
	return is_written ? g_steal_pointer(&copy) : NULL;
}
