#include "report/page/sources.h"

#include "base/authors.h"
#include "base/files.h"
#include "report/json.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
	SNIPPET_LIMIT = 200,
	LINES_AROUND = 3,
	LINE_BYTES = 200,
};

#define LEAST_WEIGHT 0.001

/* A run can name any path, and the page may be passed on. So only source code is read. */
static bool is_source_code(const char *path)
{
	static const char *const suffixes[] = { ".c",   ".h",   ".cc",   ".cpp", ".cxx",
						".hh",  ".hpp", ".inc",  ".rs",  ".go",
						".zig", ".py",  ".pyx",  ".js",  ".mjs",
						".cjs", ".ts",  ".java", NULL };
	const char *suffix = strrchr(path, '.');
	return suffix && g_strv_contains(suffixes, suffix);
}

static FILE *open_unchanged(const char *sysroot, const char *path, double run_seconds)
{
	int fd = is_source_code(path) ? file_open_named(AUTHORS_OF_ALL, sysroot, path) : -1;
	struct stat file;
	if (fd >= 0 && fstat(fd, &file) == 0 && (double)file.st_mtime <= run_seconds)
		return fdopen(fd, "r");
	if (fd >= 0)
		close(fd);
	return NULL;
}

static void add_snippet(json_t *snippets, const char *place, const char *sysroot,
			double run_seconds)
{
	const char *colon = place ? strrchr(place, ':') : NULL;
	if (!colon || json_object_get(snippets, place) ||
	    json_object_size(snippets) >= SNIPPET_LIMIT)
		return;
	int64_t wanted = g_ascii_strtoll(colon + 1, NULL, 10), number = 0;
	g_autofree char *path = g_strndup(place, colon - place), *line = NULL;
	FILE *file = wanted > 0 && wanted < INT32_MAX ? open_unchanged(sysroot, path, run_seconds)
						      : NULL;
	if (!file)
		return;
	json_t *lines = json_array();
	size_t capacity = 0;
	while (number < wanted + LINES_AROUND && getline(&line, &capacity, file) >= 0) {
		line[MIN(strcspn(line, "\r\n"), LINE_BYTES)] = '\0';
		if (++number >= wanted - LINES_AROUND)
			json_array_append_new(lines, json_text(line));
	}
	fclose(file);
	if (number >= wanted)
		json_object_set_new(snippets, place,
				    json_pack("{sI sO}", "first",
					      (json_int_t)MAX(wanted - LINES_AROUND, 1), "lines",
					      lines));
	json_decref(lines);
}

static void add_findings(json_t *snippets, const json_t *findings, const char *sysroot,
			 double run_seconds)
{
	for (size_t i = 0; i < json_array_size(findings); i++)
		add_snippet(
			snippets,
			json_string_value(json_object_get(json_array_get(findings, i), "source")),
			sysroot, run_seconds);
}

json_t *page_sources(const page_series *series, const char *sysroot)
{
	double run_seconds = run_dump_at(profile_run(series->profile), 0)->meta.time_seconds;
	json_t *snippets = json_object();
	add_findings(snippets, json_object_get(series->head, "answer"), sysroot, run_seconds);
	add_findings(snippets, json_object_get(series->head, "findings"), sysroot, run_seconds);
	for (size_t i = 0; i < series->items.all->len; i++) {
		if (g_array_index(series->weights, double, i) < LEAST_WEIGHT)
			continue;
		const page_place *place =
			page_series_place(series, page_series_item(series, i)->place);
		add_snippet(snippets,
			    profile_facts(series->profile, place->calling_bucket)->caller_source,
			    sysroot, run_seconds);
	}
	return snippets;
}
