#include "fuzz.h"

#include "base/terminal.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
	const char *name;
	fuzz_target *run;
} targets[] = {
	{ "dump", fuzz_dump },       { "side", fuzz_side_files },    { "run", fuzz_run },
	{ "symbols", fuzz_symbols }, { "lines", fuzz_lines },        { "names", fuzz_names },
	{ "policy", fuzz_policy },   { "settings", fuzz_settings },  { "core", fuzz_core },
	{ "chunks", fuzz_chunks },   { "python", fuzz_python_heap }, { "code", fuzz_code },
};

static char *folder;

static void check_message(const char *message)
{
	if (!g_str_has_prefix(message, FUZZ_INPUT_NAME ":") && !strstr(message, folder))
		g_error("the message names no file: %s", message);
	g_autofree char *shown = terminal_text(message);
	g_assert(g_utf8_validate(shown, -1, NULL));
	for (const char *at = shown; *at; at = g_utf8_next_char(at))
		g_assert(!g_unichar_iscntrl(g_utf8_get_char(at)));
}

bool fuzz_check(bool succeeded, GError **error)
{
	g_assert(succeeded == !*error);
	if (*error)
		check_message((*error)->message);
	g_clear_error(error);
	return succeeded;
}

static void ignore_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
			   const char *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static int remove_below_top(const char *path, const struct stat *status G_GNUC_UNUSED,
			    int type G_GNUC_UNUSED, struct FTW *place)
{
	return place->level > 0 ? remove(path) : 0;
}

void fuzz_empty_folder(void)
{
	g_assert(nftw(folder, remove_below_top, 4, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_folder(void)
{
	fuzz_empty_folder();
	remove(folder);
}

fuzz_target *fuzz_start(const char *name)
{
	/* GLib's own warnings tell of misuse, such as an error that is set twice. */
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
	g_log_set_fatal_mask("GLib", G_LOG_LEVEL_WARNING);
	g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE, ignore_warning,
			  NULL);
	folder = g_dir_make_tmp("dmprof-fuzz-XXXXXX", NULL);
	g_assert(folder);
	atexit(remove_folder);

	for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
		if (g_strcmp0(name, targets[i].name) == 0)
			return targets[i].run;
	return NULL;
}

char *fuzz_source_path(const char *name)
{
	return g_build_filename(g_getenv("SOURCE"), name, NULL);
}

const char *fuzz_folder(void)
{
	return folder;
}

char *fuzz_path(const char *name)
{
	return g_build_filename(folder, name, NULL);
}

void fuzz_write(const char *path, const char *text, size_t size_bytes)
{
	g_assert(g_file_set_contents_full(path, text, (gssize)size_bytes, G_FILE_SET_CONTENTS_NONE,
					  0600, NULL));
}

void fuzz_unpack(const char *text, size_t size_bytes)
{
	fuzz_empty_folder();
	const char *end = text + size_bytes;
	for (const char *at = memmem(text, size_bytes, "==> ", 4); at;) {
		const char *name_start = at + 4;
		const char *name_end = memmem(name_start, end - name_start, " <==\n", 5);
		if (!name_end)
			return;
		const char *contents = name_end + 5;
		at = memmem(contents, end - contents, "==> ", 4);

		g_autofree char *name = g_strndup(name_start, MIN(name_end - name_start, 100));
		g_autofree char *path = fuzz_path(g_strdelimit(name, "/", '_'));
		if (!g_file_test(path, G_FILE_TEST_IS_DIR))
			fuzz_write(path, contents, (at ? at : end) - contents);
	}
}
