/* A dump's header and its division into sections. */
#include "base/error.h"
#include "base/files.h"
#include "base/index_map.h"
#include "run/parse/dump_sections.h"
#include "run/parse/foreign.h"
#include "run/parse/foreign_formats.h"
#include "run/parse/foreign_pprof.h"
#include "run/parse/foreign_text.h"
#include "run/parse/foreign_v8.h"

#include <sys/stat.h>

typedef enum {
	SECTION_META,
	SECTION_MMAP_LIST,
	SECTION_GLOBAL_STATS,
	SECTION_STACKTRACES,
	SECTION_REGIONS,
	SECTION_SMALL_ROWS,
	SECTION_POOLS,
	SECTION_SPANS,
	SECTION_WAITS,
	SECTION_OPEN_FILES,
	SECTION_HOLDERS,
	SECTION_RISES,
	SECTION_HEAP_GRAPH,
	SECTION_GO_HEAP,
	SECTION_END,
	SECTION_UNKNOWN,
} section;

static const struct {
	const char *heading;
	bool (*read_line)(dump_parser *parser, GError **error);
} sections[] = {
	[SECTION_META] = { "META:", dump_read_meta },
	[SECTION_MMAP_LIST] = { "MMAP_LIST:", dump_read_mmap_list },
	[SECTION_GLOBAL_STATS] = { "GLOBAL_STATS:", dump_read_stats },
	[SECTION_STACKTRACES] = { "STACKTRACES:", dump_read_row },
	[SECTION_REGIONS] = { "REGIONS:", dump_read_regions },
	[SECTION_SMALL_ROWS] = { "SMALL_ROWS:", dump_read_small_row },
	[SECTION_POOLS] = { "POOLS:", dump_read_pools },
	[SECTION_SPANS] = { "SPANS:", dump_read_spans },
	[SECTION_WAITS] = { "WAITS:", dump_read_waits },
	[SECTION_OPEN_FILES] = { "OPEN_FILES:", dump_read_open_files },
	[SECTION_HOLDERS] = { "HOLDERS:", dump_read_holders },
	[SECTION_RISES] = { "RISES:", dump_read_rises },
	[SECTION_HEAP_GRAPH] = { "HEAP_GRAPH:", dump_read_graph },
	[SECTION_GO_HEAP] = { "GO_HEAP:", dump_read_go_heap },
	[SECTION_END] = { "END:", NULL },
	[SECTION_UNKNOWN] = { NULL, NULL },
};

dump *dump_new(const char *path)
{
	dump *loaded = g_new0(dump, 1);
	loaded->path = g_strdup(path);
	loaded->rows = g_array_new(FALSE, FALSE, sizeof(dump_row));
	loaded->mappings = g_array_new(FALSE, FALSE, sizeof(dump_mapping));
	loaded->pieces = g_array_new(FALSE, FALSE, sizeof(dump_piece));
	loaded->pools = g_array_new(FALSE, FALSE, sizeof(dump_pool));
	loaded->spans = g_array_new(FALSE, FALSE, sizeof(dump_span));
	loaded->waits = g_array_new(FALSE, FALSE, sizeof(dump_wait));
	loaded->open_files = g_array_new(FALSE, FALSE, sizeof(dump_open_file));
	loaded->remarks = g_array_new(FALSE, FALSE, sizeof(dump_remark));
	loaded->holdings = g_array_new(FALSE, FALSE, sizeof(dump_holding));
	loaded->rises = g_array_new(FALSE, FALSE, sizeof(dump_rise));
	loaded->go.mappings = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	loaded->go.samples = g_array_new(FALSE, FALSE, sizeof(dump_go_sample));
	loaded->strings = g_string_chunk_new(4096);
	return loaded;
}

void dump_drop_block_rows(dump *loaded)
{
	g_auto(index_map) mappers = { 0 };
	for (size_t i = 0; i < loaded->pieces->len; i++)
		index_map_set(&mappers, g_array_index(loaded->pieces, dump_piece, i).bucket_id, 0);
	g_autoptr(GArray) rows = loaded->rows;
	loaded->rows = g_array_new(FALSE, FALSE, sizeof(dump_row));
	for (size_t i = 0; i < rows->len; i++)
		if (index_map_get(&mappers, g_array_index(rows, dump_row, i).bucket_id) !=
		    INDEX_NONE)
			g_array_append_val(loaded->rows, g_array_index(rows, dump_row, i));
}

void dump_free(dump *loaded)
{
	g_free(loaded->path);
	dump_meta_clear(&loaded->meta);
	g_array_unref(loaded->rows);
	g_array_unref(loaded->mappings);
	g_array_unref(loaded->pieces);
	g_array_unref(loaded->pools);
	g_array_unref(loaded->spans);
	g_array_unref(loaded->waits);
	g_array_unref(loaded->open_files);
	g_array_unref(loaded->holdings);
	g_array_unref(loaded->remarks);
	g_array_unref(loaded->rises);
	g_array_unref(loaded->go.mappings);
	g_array_unref(loaded->go.samples);
	g_string_chunk_free(loaded->strings);
	g_clear_pointer(&loaded->foreign, foreign_profile_free);
	g_free(loaded);
}

static bool fail_obsolete(const cursor *at, char version, GError **error)
{
	return cursor_fail(at, error, "DUMP_DEEP_%c is obsolete; DUMP_DEEP_5 and _6 are read",
			   version);
}

static bool read_header(cursor *at, GError **error)
{
	if (!cursor_next_line(at)) {
		if (cursor_finish(at, error))
			g_set_error(error, DMPROF_ERROR, ERROR_EMPTY, "%s: the dump is empty",
				    at->path);
		return false;
	}
	if (cursor_accept(at, "STACKTRACES:"))
		return fail_obsolete(at, '1', error);
	if (cursor_accept(at, "MMAP_STACKTRACES:"))
		return fail_obsolete(at, '2', error);

	cursor whole_line = *at;
	if (cursor_accept(at, "heap profile:")) {
		slice version = cursor_word(at);
		if (slice_is(version, "DUMP_DEEP_5") || slice_is(version, "DUMP_DEEP_6"))
			return true;
		for (char obsolete[] = "DUMP_DEEP_1"; obsolete[10] <= '4'; obsolete[10]++)
			if (slice_is(version, obsolete))
				return fail_obsolete(at, obsolete[10], error);
	}
	return cursor_fail_expected(at, "\"" FORMAT_DUMP_HEADER "\"", cursor_rest(&whole_line),
				    error);
}

/* A heading is a line of capitals and a colon. */
static bool is_heading(const cursor *at)
{
	if (at->line_end[-1] != ':' || !g_ascii_isupper(*at->at))
		return false;
	for (const char *next = at->at; next < at->line_end - 1; next++)
		if (!g_ascii_isupper(*next) && !g_ascii_isdigit(*next) && *next != '_')
			return false;
	return true;
}

static section section_named(slice heading)
{
	section found = 0;
	while (found < SECTION_UNKNOWN && !slice_is(heading, sections[found].heading))
		found++;
	return found;
}

/* Looks at the file's last bytes alone. */
static bool ends_with_end_heading(const cursor *at)
{
	const char *end = at->end;
	while (end > at->next_line && g_ascii_isspace(end[-1]))
		end--;
	return end - at->next_line >= 5 && memcmp(end - 5, "\nEND:", 5) == 0;
}

static bool fail_missing(const cursor *at, section missing, GError **error)
{
	g_set_error(error, DMPROF_ERROR, ERROR_CUT, "%s:%zu: the dump is cut: it has no %s line",
		    at->path, at->line, sections[missing].heading);
	return false;
}

static bool read_sections(dump_parser *parser, dump_reach reach, GError **error)
{
	cursor *at = &parser->at;
	const dump_meta *meta = &parser->loaded->meta;
	bool seen[G_N_ELEMENTS(sections)] = { false };
	section current = SECTION_UNKNOWN;
	while (cursor_next_line(at)) {
		if (!is_heading(at)) {
			if (sections[current].read_line &&
			    !sections[current].read_line(parser, error))
				return false;
			continue;
		}
		if (current == SECTION_GLOBAL_STATS && !dump_check_stats(parser, error))
			return false;
		if (current == SECTION_HEAP_GRAPH)
			dump_finish_graph(parser);
		if (reach == DUMP_HEAD &&
		    (meta->format ? current == SECTION_META && ends_with_end_heading(at)
				  : current == SECTION_GLOBAL_STATS))
			return true;

		current = section_named(cursor_rest(at));
		if (seen[current] && current != SECTION_UNKNOWN)
			return cursor_fail(at, error, "a second %s line",
					   sections[current].heading);
		if (current == SECTION_STACKTRACES && !seen[SECTION_GLOBAL_STATS])
			return cursor_fail(at, error, "expected GLOBAL_STATS: before STACKTRACES:");
		seen[current] = true;
	}
	if (!cursor_finish(at, error))
		return false;
	if (!seen[SECTION_STACKTRACES])
		return fail_missing(at, SECTION_STACKTRACES, error);
	if (meta->format && !seen[SECTION_END])
		return fail_missing(at, SECTION_END, error);
	if (seen[SECTION_SMALL_ROWS] && !dump_check_small_rows(parser, error))
		return false;
	section of_scan = meta->graph ? SECTION_HEAP_GRAPH : SECTION_HOLDERS;
	if (meta->is_scanned && !seen[of_scan])
		return fail_missing(at, of_scan, error);
	parser->loaded->has_regions = seen[SECTION_REGIONS];
	return !seen[SECTION_REGIONS] || dump_check_regions(parser, error);
}

/* Whether the first line is, or was before it was cut, the header of some version of a dump. */
static bool starts_as_dump(cursor at)
{
	/* With no first line, it is an empty or damaged dump, unless it has another format. */
	const cursor whole = at;
	if (!cursor_next_line(&at))
		return !memchr(whole.next_line, '\0', at.next_line - whole.next_line) &&
		       !formats_name(whole);
	size_t length = at.line_end - at.at;
	return (length <= strlen(FORMAT_DUMP_HEADER) &&
		!memcmp(at.at, FORMAT_DUMP_HEADER, length)) ||
	       cursor_accept(&at, "heap profile:") || cursor_accept(&at, "STACKTRACES:") ||
	       cursor_accept(&at, "MMAP_STACKTRACES:");
}

static bool fail_unknown(cursor *at, GError **error)
{
	const char *format = formats_name(*at);
	g_autoptr(GError) cause = NULL;
	if (!format)
		read_header(at, &cause);
	g_autofree char *problem = cause ? g_strdup(cause->message)
					 : g_strdup_printf("%s: this is %s", at->path, format);
	g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "%s; " FORMATS_READ_SENTENCE, problem);
	return false;
}

static bool read_any_format(dump_parser *parser, dump_reach reach, GError **error)
{
	if (text_profile_recognize(parser->at))
		return text_profile_read(parser, error);
	if (v8_profile_recognize(parser->at))
		return v8_profile_read(parser, error);
	if (starts_as_dump(parser->at))
		return read_header(&parser->at, error) && read_sections(parser, reach, error);
	g_autoptr(Pprof__Profile) message = pprof_decode(parser->at);
	return message ? pprof_read(parser, message, error) : fail_unknown(&parser->at, error);
}

dump *dump_parse(cursor at, dump_reach reach, GError **error)
{
	g_autoptr(dump) loaded = dump_new(at.path);
	dump_parser parser = { .at = at, .loaded = loaded };
	GError *cause = NULL;
	bool is_read = read_any_format(&parser, reach, &cause);
	g_clear_pointer(&parser.graph, graph_names_free);
	if (is_read) {
		loaded->amount_sum = parser.sum;
		return g_steal_pointer(&loaded);
	}

	/* What is wrong with a last line that has no line break is most likely that it is cut. */
	if (cause->code == ERROR_INPUT && !parser.at.line_is_terminated &&
	    parser.at.next_line == parser.at.end)
		cause->code = ERROR_CUT;
	g_propagate_error(error, cause);
	return NULL;
}

dump *dump_load(const char *path, dump_reach reach, GError **error)
{
	g_autoptr(GBytes) contents = file_read(path, error);
	if (!contents)
		return NULL;

	dump *loaded = dump_parse(cursor_over(path, contents), reach, error);
	if (loaded && loaded->foreign &&
	    (g_str_has_suffix(path, ".f.heap") ||
	     g_str_has_suffix(path, ".f.heap" FILE_GZIP_SUFFIX)))
		loaded->meta.reason = g_strdup("exit");
	struct stat status;
	if (loaded && !loaded->meta.has_time && stat(path, &status) == 0)
		loaded->meta.time_seconds =
			(double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
	return loaded;
}
