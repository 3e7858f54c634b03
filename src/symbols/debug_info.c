#include "symbols/debug_info.h"

#include "symbols/die_names.h"
#include "symbols/functions.h"
#include "symbols/line_table.h"
#include "symbols/locate.h"
#include "symbols/split/units.h"

typedef struct {
	Dwarf_Die die;
	/* NULL until an address falls in the unit. */
	line_table *lines;
	unit_functions *functions;
} unit;

struct debug_info {
	const elf_file *file;
	elf_file *shared_file;
	Dwarf *dwarf, *shared;
	GStringChunk *strings;
	line_sections sections;
	GArray *units;
	GArray *ranges; /* Their values index units. */
	split_units *split;
	die_names *names;
	GArray *chain; /* The functions at the last address. */
	bool warned_of_split, lacks_shared;
};

static uint64_t code_start(const elf_file *file)
{
	uint64_t lowest = UINT64_MAX;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			lowest = MIN(lowest, header.sh_addr);
	return lowest;
}

static void unit_clear(void *pointer)
{
	unit *entry = pointer;
	line_table_free(entry->lines);
	unit_functions_free(entry->functions);
}

/* From the units themselves, as clang writes no .debug_aranges. */
static void index_units(debug_info *debug)
{
	unit entry = { 0 };
	uint8_t type;
	for (Dwarf_CU *at = NULL;
	     dwarf_get_units(debug->dwarf, at, &at, NULL, &type, &entry.die, NULL) == 0;)
		if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
		    die_add_ranges(&entry.die, debug->sections.code_start, debug->ranges,
				   debug->units->len))
			g_array_append_val(debug->units, entry);
	ranges_sort(debug->ranges);
}

static void open_files(debug_info *debug, elf_file *file, const symbols_options *options)
{
	bool needs_shared;
	debug->shared_file = locate_shared(file, options, &needs_shared);
	debug->dwarf = elf_file_open_dwarf(file, options->reads_variables);
	if (!debug->dwarf) {
		g_warning("%s: cannot read its debug information: %s", file->path,
			  dwarf_errmsg(-1));
		return;
	}
	debug->shared = debug->shared_file ? elf_file_open_dwarf(debug->shared_file, false) : NULL;
	debug->lacks_shared = needs_shared && !debug->shared;
	if (debug->shared)
		dwarf_setalt(debug->dwarf, debug->shared);
	if (debug->lacks_shared)
		g_warning("%s: its dwz file is missing, and with it some inlined frames",
			  file->path);

	debug->sections = (line_sections){
		.lines = elf_file_section_bytes(file, ".debug_line"),
		.line_strings = elf_file_section_bytes(file, ".debug_line_str"),
		.strings = elf_file_section_bytes(file, ".debug_str"),
		.code_start = code_start(file),
	};
	index_units(debug);
}

debug_info *debug_info_new(const code_module *module, const module_files *files,
			   const symbols_options *options, GStringChunk *strings)
{
	elf_file *file = module_files_dwarf(files);
	debug_info *debug = g_new(debug_info, 1);
	*debug = (debug_info){
		.file = file,
		.strings = strings,
		.units = g_array_new(FALSE, FALSE, sizeof(unit)),
		.ranges = ranges_new(),
		.split = split_units_new(module, files, options),
		.names = die_names_new(strings),
		.chain = g_array_new(FALSE, FALSE, sizeof(Dwarf_Die)),
	};
	g_array_set_clear_func(debug->units, unit_clear);
	if (file)
		open_files(debug, file, options);
	return debug;
}

void debug_info_free(debug_info *debug)
{
	if (!debug)
		return;
	g_array_unref(debug->chain);
	die_names_free(debug->names);
	g_array_unref(debug->ranges);
	g_array_unref(debug->units);
	split_units_free(debug->split);
	dwarf_end(debug->dwarf);
	dwarf_end(debug->shared);
	elf_file_free(debug->shared_file);
	g_free(debug);
}

static void read_unit(debug_info *debug, unit *entry)
{
	entry->lines = line_table_new(&debug->sections,
				      die_number(&entry->die, DW_AT_stmt_list, UINT64_MAX),
				      die_string(&entry->die, DW_AT_comp_dir), debug->strings);
	Dwarf_Die split;
	const char *split_name = split_file_name(&entry->die);
	g_autoptr(elf_file) dwo =
		split_name ? split_units_open(debug->split, &entry->die, &split) : NULL;
	if (split_name && !dwo && !debug->warned_of_split) {
		debug->warned_of_split = true;
		g_warning("%s: %s is missing or of another build, and no .dwp file has its "
			  "unit, so inlined frames are missing",
			  debug->file->path, split_name);
	}
	entry->functions =
		unit_functions_new(dwo ? &split : &entry->die, debug->sections.code_start);
}

/* Also fills the chain. */
static unit *find_unit(debug_info *debug, uint64_t address)
{
	g_array_set_size(debug->chain, 0);
	/* Each unit that had a copy of a template may claim the one kept, which is the first's. */
	size_t first = SIZE_MAX;
	for (const indexed_range *range = ranges_find(debug->ranges, address); range;
	     range = ranges_find_next(debug->ranges, range, address))
		first = MIN(first, range->value);
	if (first == SIZE_MAX)
		return NULL;

	unit *entry = &g_array_index(debug->units, unit, first);
	if (!entry->lines)
		read_unit(debug, entry);
	unit_functions_find(entry->functions, address, debug->chain);
	return entry;
}

const char *debug_info_function(debug_info *debug, uint64_t address)
{
	if (!find_unit(debug, address) || debug->chain->len == 0)
		return NULL;
	return die_names_get(debug->names,
			     &g_array_index(debug->chain, Dwarf_Die, debug->chain->len - 1));
}

const GArray *debug_info_scopes(debug_info *debug, uint64_t address, uint32_t *line)
{
	unit *entry = find_unit(debug, address);
	uint64_t file;
	if (!entry || !line_table_find(entry->lines, address, &file, line))
		*line = 0;
	return debug->chain;
}

void debug_info_each_unit(debug_info *debug, unit_visitor *visit, void *data)
{
	Dwarf *files[] = { debug->dwarf, debug->shared };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		Dwarf_Die die, split;
		for (Dwarf_CU *at = NULL;
		     dwarf_get_units(files[i], at, &at, NULL, NULL, &die, NULL) == 0;) {
			g_autoptr(elf_file) dwo =
				split_file_name(&die) ? split_units_open(debug->split, &die, &split)
						      : NULL;
			visit(dwo ? &split : &die, data);
		}
	}
}

bool debug_info_is_intact(const debug_info *debug)
{
	return debug->dwarf && !debug->lacks_shared && !debug->warned_of_split;
}

void debug_info_frames(debug_info *debug, uint64_t address, const char *name, GArray *frames)
{
	source_frame frame = { 0 };
	unit *entry = find_unit(debug, address);
	uint64_t file;
	if (entry && line_table_find(entry->lines, address, &file, &frame.line))
		frame.source = line_table_path(entry->lines, file);

	for (size_t i = 0; entry && i + 1 < debug->chain->len; i++) {
		Dwarf_Die *call = &g_array_index(debug->chain, Dwarf_Die, i);
		frame.function = die_names_get(debug->names, call);
		if (frame.function)
			g_array_append_val(frames, frame);
		frame.source = line_table_path(entry->lines,
					       die_number(call, DW_AT_call_file, UINT64_MAX));
		frame.line = die_number(call, DW_AT_call_line, 0);
	}
	frame.function = name;
	g_array_append_val(frames, frame);
}
