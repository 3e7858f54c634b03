/* The fuzz targets, which libFuzzer and the usual tests both call. A finding aborts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Errors must name the input by this, or by a path in the scratch folder. */
#define FUZZ_INPUT_NAME "input"

typedef void fuzz_target(const char *text, size_t size_bytes);

fuzz_target fuzz_dump, fuzz_side_files, fuzz_run;
fuzz_target fuzz_symbols, fuzz_lines, fuzz_names;
fuzz_target fuzz_core, fuzz_chunks, fuzz_python_heap;
fuzz_target fuzz_policy, fuzz_settings;
fuzz_target fuzz_code;

/* Prepares the process for targets, and returns the one of this name; or NULL. Call it once. */
fuzz_target *fuzz_start(const char *name);

/* Asserts that a call either succeeded or set a fit error, and clears that. Returns succeeded. */
bool fuzz_check(bool succeeded, GError **error);

/* A path within the source tree, which $SOURCE names. */
char *fuzz_source_path(const char *name);

/* The scratch folder lasts until exit. */
const char *fuzz_folder(void);
char *fuzz_path(const char *name);
void fuzz_empty_folder(void);
void fuzz_write(const char *path, const char *text, size_t size_bytes);

/*
 * Empties the scratch folder, and fills it with the files in text. As tail -v prints them, each
 * starts with a line "==> NAME <==".
 */
void fuzz_unpack(const char *text, size_t size_bytes);
