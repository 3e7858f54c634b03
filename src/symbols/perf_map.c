#include "symbols/perf_map.h"

#include "base/cursor.h"
#include "base/files.h"
#include "symbols/lifetime.h"
#include "symbols/locate.h"
#include "symbols/names.h"
#include "symbols/ranges.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

struct perf_map {
	GBytes *text;
	GArray *names;                 /* Of slice. */
	GArray *ranges;                /* Their values index names. */
	GHashTable *interpreter_calls; /* A set of offsets; see perf_map_learn_calls(). */
};

/* A JIT may write its map as the process exits, after the last dump. */
#define EXIT_SLACK_SECONDS 5

static double seconds_of(struct statx_timestamp time)
{
	return (double)time.tv_sec + time.tv_nsec / 1e9;
}

/* Pids come round again, and anyone can write to /tmp. path is NULL within a sysroot. */
static const char *objection_to(const code_map *code, int fd, const char *path)
{
	struct statx file;
	if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &file) != 0)
		return g_strerror(errno);
	lifetime life = lifetime_of(code);
	if (path && g_file_test(path, G_FILE_TEST_IS_SYMLINK))
		return "it is a link";
	if (path && file.stx_uid != life.owner && file.stx_uid != geteuid())
		return "it is another user's";

	double modified_seconds = seconds_of(file.stx_mtime);
	if (modified_seconds < life.start_seconds - FILE_CLOCK_SLACK_SECONDS)
		return "it is older than the process";
	/* A process that lives on keeps adding to the file that it made. */
	double made_seconds = !life.has_ended && file.stx_mask & STATX_BTIME
				      ? MIN(seconds_of(file.stx_btime), modified_seconds)
				      : modified_seconds;
	return made_seconds > code->time_seconds + EXIT_SLACK_SECONDS ? "it is newer than the run"
								      : NULL;
}

char *perf_map_path(const code_map *code)
{
	return g_strdup_printf("/tmp/perf-%" PRIu64 ".map", code->pid);
}

char *perf_map_kept_path(const code_map *code)
{
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256,
							      code->run_id ? code->run_id : "", -1);
	g_autofree char *name = g_strdup_printf("perf-%.16s.map", hash);
	return kept_path(code, name);
}

GBytes *perf_map_read(const code_map *code, const symbols_options *options)
{
	/* Chromium's runs do not say when their process lived. */
	if (!code->run_id || !code->pid)
		return NULL;
	g_autofree char *path = perf_map_path(code);
	g_autofree char *saved = perf_map_kept_path(code);
	/* In this order, since record may be moving the map into the run. */
	int fd = file_open_named(code->prefix, options->sysroot, path);
	if (fd < 0)
		file_warn_if_special(options->sysroot, path);
	GBytes *kept = file_read_saved(saved);
	if (fd < 0)
		return kept;

	const char *objection = objection_to(code, fd, options->sysroot ? NULL : path);
	if (objection && !kept && !options->expects_no_map)
		g_message("%s%s: not used, as %s", options->sysroot ? options->sysroot : "", path,
			  objection);
	/* Read, not mapped: a JIT may cut it at any moment. */
	g_autofree char *fd_path = g_strdup_printf("/proc/self/fd/%d", fd);
	char *text;
	size_t size_bytes;
	bool is_read = !objection && g_file_get_contents(fd_path, &text, &size_bytes, NULL);
	close(fd);
	if (!is_read)
		return kept;
	g_bytes_unref(kept);
	return g_bytes_new_take(text, size_bytes);
}

void perf_map_reload(perf_map *map, const code_map *code, const symbols_options *options)
{
	GBytes *text = perf_map_read(code, options);
	if (!text)
		return;
	g_bytes_unref(map->text);
	map->text = text;
	g_array_set_size(map->names, 0);
	g_array_set_size(map->ranges, 0);

	/* A last line with no line break is still being written. */
	for (cursor at = cursor_over("", map->text);
	     cursor_next_line(&at) && at.line_is_terminated;) {
		uint64_t start, size_bytes;
		if (!slice_to_hexadecimal(cursor_word(&at), &start) ||
		    !slice_to_hexadecimal(cursor_word(&at), &size_bytes) || cursor_at_line_end(&at))
			continue;
		slice name = cursor_rest(&at);
		ranges_add(map->ranges, start, start + size_bytes, map->names->len);
		g_array_append_val(map->names, name);
	}
	ranges_sort(map->ranges);
}

perf_map *perf_map_load(const code_map *code, const symbols_options *options)
{
	perf_map *map = g_new(perf_map, 1);
	*map = (perf_map){ .names = g_array_new(FALSE, FALSE, sizeof(slice)),
			   .ranges = ranges_new(),
			   .interpreter_calls = g_hash_table_new(NULL, NULL) };
	perf_map_reload(map, code, options);
	return map;
}

void perf_map_free(perf_map *map)
{
	if (!map)
		return;
	g_bytes_unref(map->text);
	g_array_unref(map->names);
	g_array_unref(map->ranges);
	g_hash_table_unref(map->interpreter_calls);
	g_free(map);
}

char *perf_map_find(const perf_map *map, uint64_t address)
{
	const indexed_range *last = ranges_find_highest(map->ranges, address);
	return last ? slice_copy(g_array_index(map->names, slice, last->value)) : NULL;
}

/* V8 marks with ~ a function that is interpreted. */
static bool is_interpreted(const perf_map *map, const indexed_range *range)
{
	slice name = g_array_index(map->names, slice, range->value);
	const char *colon = memchr(name.start, ':', name.length);
	return colon && colon + 1 < name.start + name.length && colon[1] == '~';
}

void perf_map_learn_calls(perf_map *map, const uint64_t *return_addresses, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t address = return_addresses[i] - 1;
		const indexed_range *range = ranges_find(map->ranges, address);
		if (range && !ranges_find_next(map->ranges, range, address) &&
		    is_interpreted(map, range))
			g_hash_table_add(map->interpreter_calls,
					 GSIZE_TO_POINTER(address - range->start));
	}
}

static bool could_call_from(const perf_map *map, const indexed_range *range, uint64_t address)
{
	return !is_interpreted(map, range) || g_hash_table_size(map->interpreter_calls) == 0 ||
	       g_hash_table_contains(map->interpreter_calls,
				     GSIZE_TO_POINTER(address - range->start));
}

static bool read_script_name(const perf_map *map, jit_form runtime, const indexed_range *range,
			     GStringChunk *strings, source_frame *found)
{
	g_autofree char *text = slice_copy(g_array_index(map->names, slice, range->value));
	return (runtime == JIT_NODE ? name_from_v8 : name_from_jvm)(text, strings, found);
}

bool perf_map_find_script(const perf_map *map, jit_form runtime, uint64_t address,
			  GStringChunk *strings, source_frame *found)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (const indexed_range *range = ranges_find(map->ranges, address); range;
	     range = ranges_find_next(map->ranges, range, address)) {
		source_frame one;
		if (!could_call_from(map, range, address) ||
		    !read_script_name(map, runtime, range, strings, &one) ||
		    g_ptr_array_find(names, one.function, NULL))
			continue;
		/*
		 * The map does not say when code was replaced, so any of them may have allocated.
		 */
		bool is_preferred = names->len == 0 ||
				    (found->source && g_str_has_prefix(found->source, "node:"));
		g_ptr_array_insert(names, is_preferred ? 0 : -1, (char *)one.function);
		if (is_preferred)
			*found = one;
	}
	if (names->len < 2)
		return names->len == 1;
	g_ptr_array_add(names, NULL);
	g_autofree char *joined = g_strjoinv(" or ", (char **)names->pdata);
	found->function = name_intern(strings, joined);
	return true;
}
