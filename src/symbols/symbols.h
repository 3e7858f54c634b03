/* Gives a run's addresses their names, through libdw and the run's cache. */
#pragma once

#include "format/format.h"
#include "run/parse/code_map.h"

#include <glib.h>

/*
 * What is at one address. Functions are named without parameters, template arguments or return
 * type. Strings are interned: within one symbols, equal strings are equal pointers.
 */
typedef struct {
	uint64_t address;
	const char *name;   /* As in .symbols: the containing function, module+0xOFFSET or "??". */
	const char *module; /* The base name of the module's path, or NULL. */
	const char *module_path; /* As recorded; NULL if the address is in no module. */
	bool named;              /* False for module+0xOFFSET and "??". */
	bool made_up;            /* [allocator], [profiler], [cut] or a thread's name. */
	bool is_script;          /* A function of a script. Its module is the interpreter's. */
	uint32_t frame_count;
	/* At least one. Innermost first, so the last is the containing function, called name. */
	const source_frame *frames;
} symbol;

/* Whether a frame stands for the import of a Python module, whose name follows that prefix. */
static inline bool symbol_is_import(const symbol *frame)
{
	return frame->is_script && g_str_has_prefix(frame->name, FORMAT_IMPORT_PREFIX);
}

typedef enum {
	SYMBOLS_NAMES, /* One frame with no source: a complete cache is enough. */
	SYMBOLS_LINES, /* Inlined frames, files and lines too. */
} symbols_detail;

typedef struct {
	const char *sysroot;           /* Or NULL. */
	const char *const *debug_dirs; /* Ends with NULL; or NULL. */
	bool keep;                     /* Save what symbolizing needs under PREFIX.pre/. */
	bool is_offline;               /* Do not ask debuginfod. */
	bool expects_no_map;  /* Say nothing of a perf map that does not fit the process. */
	bool reads_variables; /* Keep DWARF's lists of where variables are. */
	const GPtrArray *deleted_files; /* Of deleted_file: binaries that are held open; or NULL. */
	/* Called now and then during slow work; or NULL. */
	void (*progress)(const char *what, size_t done, size_t total);
} symbols_options;

typedef struct symbols symbols;

/* Borrows code and the strings of options for the life of the result. Reads nothing yet. */
symbols *symbols_new(const code_map *code, const symbols_options *options);
void symbols_free(symbols *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(symbols, symbols_free)

/*
 * Fills resolved[i] for each return address addresses[i], and brings the cache up to date. What
 * the symbols point to lives as long as table. It may be called again with other addresses,
 * also after code has gained modules and frames. A missing or changed binary is a warning, not an
 * error.
 */
bool symbols_resolve(symbols *table, const uint64_t *addresses, size_t count, symbols_detail detail,
		     symbol *resolved, GError **error);

/* These return the module, or the made-up frame, of a return address; or NULL. */
const code_module *symbols_find_module(const code_map *code, uint64_t address);
const made_up_frame *symbols_find_made_up(const code_map *code, uint64_t address);

/*
 * Demangles the type of a typed bucket. Returns "no typeinfo" for NULL and for "no_typeinfo". The
 * caller frees the result.
 */
char *symbols_type_name(const char *mangled);
