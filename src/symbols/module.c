#include "symbols/module.h"

#include "symbols/debug_info.h"
#include "symbols/go_table.h"
#include "symbols/names.h"
#include "symbols/symbol_table.h"

struct module_reader {
	const code_module *module;
	const symbols_options *options;
	GStringChunk *strings;
	module_files files;
	symbol_table *functions;
	debug_info *debug;
	go_table *go; /* Or NULL. */
	/* Addresses come sorted, so this saves nearly all repeated demangling. */
	const char *last_linkage_name, *last_name;
};

module_reader *module_reader_new(const code_map *code, const code_module *module,
				 const symbols_options *options, GStringChunk *strings)
{
	module_reader *reader = g_new0(module_reader, 1);
	reader->module = module;
	reader->options = options;
	reader->strings = strings;
	reader->files = locate_module(code, module, options);
	reader->go = go_table_new(reader->files.binary);
	return reader;
}

void module_reader_free(module_reader *reader)
{
	if (!reader)
		return;
	g_free(reader->go);
	debug_info_free(reader->debug);
	symbol_table_free(reader->functions);
	module_files_clear(&reader->files);
	g_free(reader);
}

const module_files *module_reader_files(const module_reader *reader)
{
	return &reader->files;
}

uint64_t module_reader_offset(const module_reader *reader, uint64_t address)
{
	return reader->files.has_bias
		       ? address - reader->files.bias
		       : address - reader->module->start + reader->module->file_offset;
}

static debug_info *open_debug_info(module_reader *reader)
{
	if (!reader->debug)
		reader->debug = debug_info_new(reader->module, &reader->files, reader->options,
					       reader->strings);
	return reader->debug;
}

const char *module_reader_name(module_reader *reader, uint64_t address)
{
	uint64_t call = module_reader_offset(reader, address) - 1;
	if (reader->go) {
		g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(source_frame));
		if (go_table_frames(reader->go, call, reader->strings, frames))
			return g_array_index(frames, source_frame, frames->len - 1).function;
	}
	if (!reader->functions)
		reader->functions = symbol_table_new(reader->files.binary, reader->files.debug);
	const char *linkage_name = symbol_table_find(reader->functions, call);
	if (!linkage_name)
		return debug_info_function(open_debug_info(reader), call);
	if (linkage_name != reader->last_linkage_name) {
		g_autofree char *name = name_from_linkage(linkage_name);
		/* It is still mangled if libiberty could not read it. */
		const char *from_dwarf =
			name_is_mangled(name) ? debug_info_function(open_debug_info(reader), call)
					      : NULL;
		reader->last_name = from_dwarf ? from_dwarf : name_intern(reader->strings, name);
		reader->last_linkage_name = linkage_name;
	}
	return reader->last_name;
}

bool module_reader_frames(module_reader *reader, uint64_t address, const char *name, GArray *frames)
{
	uint64_t call = module_reader_offset(reader, address) - 1;
	if (reader->go && go_table_frames(reader->go, call, reader->strings, frames)) {
		g_array_index(frames, source_frame, frames->len - 1).function = name;
		return true;
	}
	size_t first = frames->len;
	debug_info_frames(open_debug_info(reader), call, name, frames);
	/* A binary may have DWARF for only some of its code, and a debug file for the rest. */
	return debug_info_is_intact(reader->debug) &&
	       (g_array_index(frames, source_frame, first).source ||
		module_files_has_installed_debug(&reader->files));
}
