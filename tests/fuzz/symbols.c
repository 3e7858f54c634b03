/* Targets for what gives addresses their names. */
#include "fuzz.h"

#include "symbols/line_table.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"
#include "symbols/saved_lines.h"

#include <stdio.h>
#include <string.h>

static const uint64_t addresses[] = { 0, 1, 0x1140, 0x401010, 0x401020, 0x401050, UINT64_MAX };
#define ADDRESS_COUNT G_N_ELEMENTS(addresses)

static symbols *resolve(const code_map *code, symbol *resolved)
{
	symbols *table = symbols_new(code, &(symbols_options){ .sysroot = fuzz_folder() });
	g_assert(symbols_resolve(table, addresses, ADDRESS_COUNT, SYMBOLS_NAMES, resolved, NULL));
	return table;
}

/* Files app.symbols, app.symbols.id, perf.map and dmprof.lines. What is saved must read back. */
void fuzz_symbols(const char *text, size_t size_bytes)
{
	fuzz_unpack(text, size_bytes);
	g_autofree char *prefix = fuzz_path("app"), *perf_path = fuzz_path("perf.map");
	code_map code = { .prefix = prefix, .run_id = "fixture", .pid = 77 };
	g_autofree char *kept_path = perf_map_kept_path(&code);
	g_autofree char *kept_folder = g_path_get_dirname(kept_path);
	if (g_mkdir_with_parents(kept_folder, 0700) == 0)
		rename(perf_path, kept_path);

	symbol first[ADDRESS_COUNT], second[ADDRESS_COUNT];
	g_autoptr(symbols) first_table = resolve(&code, first);
	g_autoptr(symbols) second_table = resolve(&code, second);
	for (size_t i = 0; i < ADDRESS_COUNT; i++)
		g_assert_cmpstr(first[i].name, ==, second[i].name);

	g_autoptr(saved_lines) saved = saved_lines_load(fuzz_folder());
	g_assert(saved_lines_write(saved, fuzz_folder(), NULL));
	g_autoptr(saved_lines) again = saved_lines_load(fuzz_folder());
	for (size_t i = 0; i < ADDRESS_COUNT; i++) {
		const saved_call *call = saved_lines_find(saved, "m", addresses[i]);
		const saved_call *copy = saved_lines_find(again, "m", addresses[i]);
		g_assert(!call || (copy && copy->frames[0].function == call->frames[0].function));
	}
}

/* As .debug_line, and as the sections of strings that it refers to. */
void fuzz_lines(const char *text, size_t size_bytes)
{
	byte_span all = { (const uint8_t *)text, (const uint8_t *)text + size_bytes };
	line_sections sections = { all, all, all, .code_start = 1 };
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	line_table *table = line_table_new(&sections, 0, "/build", strings);
	for (size_t i = 0; i < ADDRESS_COUNT; i++) {
		uint64_t file;
		uint32_t line;
		if (line_table_find(table, addresses[i], &file, &line))
			line_table_path(table, file);
		line_table_path(table, i);
	}
	line_table_free(table);
}

/* A name on each line. */
void fuzz_names(const char *text, size_t size_bytes)
{
	g_autofree char *terminated = g_strndup(text, size_bytes);
	g_auto(GStrv) names = g_strsplit(terminated, "\n", -1);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(256);
	for (char **name = names; *name; name++) {
		g_autofree char *shortened = name_from_source(*name);
		g_assert(strlen(shortened) <= strlen(*name));
		g_free(name_from_profile(*name));
		g_autofree char *demangled = name_from_linkage(*name);
		name_intern(strings, demangled);
		name_is_placeholder(demangled);
		g_free(symbols_type_name(*name));
	}
}
