#include "symbols/split/units.h"

#include "base/files.h"
#include "symbols/split/package.h"
#include "symbols/split/skeleton.h"

#include <inttypes.h>

struct split_units {
	const code_module *module;
	const module_files *files;
	const symbols_options *options;
	GPtrArray *copies;   /* Of skeleton_copy, which hold the open units. */
	GPtrArray *packages; /* NULL until a .dwo file is missing. */
	GHashTable *tried_packages;
};

/* Tries one file after another, until one has the skeleton's unit. */
typedef struct {
	split_units *units;
	Dwarf_Die *skeleton, *unit;
	elf_file *found;
} search;

split_units *split_units_new(const code_module *module, const module_files *files,
			     const symbols_options *options)
{
	split_units *units = g_new(split_units, 1);
	*units = (split_units){
		.module = module,
		.files = files,
		.options = options,
		.copies = g_ptr_array_new_with_free_func((GDestroyNotify)skeleton_copy_free),
		.tried_packages = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	return units;
}

void split_units_free(split_units *units)
{
	if (!units)
		return;
	g_ptr_array_unref(units->copies);
	g_clear_pointer(&units->packages, g_ptr_array_unref);
	g_hash_table_unref(units->tried_packages);
	g_free(units);
}

const char *split_file_name(Dwarf_Die *unit)
{
	const char *name = die_string(unit, DW_AT_dwo_name);
	return name ? name : die_string(unit, DW_AT_GNU_dwo_name);
}

char *split_kept_name(Dwarf_Die *skeleton)
{
	/* The unit's id. Stored runs have it cut or padded to the length of a short real name. */
	size_t length = strlen(split_file_name(skeleton));
	char id[17];
	g_snprintf(id, sizeof(id), "%016" PRIx64, skeleton_unit_id(skeleton));
	return g_strdup_printf("%.*s%s", (int)MIN(length, strlen(id)), id,
			       length == strlen(id) + 1 ? "-" : "");
}

static void add_package(split_units *units, const char *named_by, const char *root,
			const char *stem)
{
	g_autofree char *path = g_strconcat(stem, ".dwp", NULL);
	/* Several names may lead to one file, which should be warned of only once. */
	char *real_path = root ? NULL : realpath(path, NULL);
	if (!g_hash_table_add(units->tried_packages,
			      real_path ? real_path : g_strconcat(root ? root : "", path, NULL)))
		return;
	unit_package *package = package_open(named_by, root, path);
	if (package)
		g_ptr_array_add(units->packages, package);
}

static void add_packages_named_for(split_units *units, const char *root, const char *path)
{
	add_package(units, units->files->named_by, root, path);
	g_autofree char *name = g_path_get_basename(path);
	for (const char *const *dir = units->options->debug_dirs; dir && *dir; dir++) {
		g_autofree char *in_dir = g_build_filename(*dir, name, NULL);
		add_package(units, NULL, NULL, in_dir);
	}
	g_autofree char *installed = g_build_filename(SYSTEM_DEBUG_DIR, name, NULL);
	add_package(units, units->files->named_by, root, installed);
}

/* A package has no build id, so all are opened, and each unit's id picks among them. */
static void open_packages(split_units *units)
{
	units->packages = g_ptr_array_new_with_free_func((GDestroyNotify)package_free);
	if (units->options->sysroot)
		add_packages_named_for(units, units->options->sysroot, units->module->path);
	const elf_file *files[] = { units->files->binary, units->files->debug };
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
		g_autofree char *real_path = files[i] ? elf_file_real_path(files[i]) : NULL;
		if (real_path)
			add_packages_named_for(units, NULL, real_path);
	}
	add_packages_named_for(units, NULL, units->module->path);
}

/* Takes file, which may be NULL. */
static void try_file(search *wanted, elf_file *file)
{
	skeleton_copy *copy = file ? skeleton_tie(module_files_dwarf(wanted->units->files),
						  wanted->skeleton, file, wanted->unit)
				   : NULL;
	if (!copy) {
		elf_file_free(file);
		return;
	}
	g_ptr_array_add(wanted->units->copies, copy);
	wanted->found = file;
}

static char *path_from(const char *folder, const char *path)
{
	return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
}

static void try_in(search *wanted, const char *named_by, const char *root, const char *folder,
		   const char *name)
{
	if (wanted->found)
		return;
	g_autofree char *path = path_from(folder, name);
	elf_file *file = elf_file_open_named(named_by, root, path);
	if (!file)
		file_warn_if_special(root, path);
	try_file(wanted, file);
}

static void try_dwo_files(search *wanted)
{
	const char *name = split_file_name(wanted->skeleton);
	const char *unit_folder = die_string(wanted->skeleton, DW_AT_comp_dir);
	const char *sysroot = wanted->units->options->sysroot;
	g_autofree char *kept_name = split_kept_name(wanted->skeleton);
	g_autofree char *folder = elf_file_real_folder(module_files_dwarf(wanted->units->files));
	g_autofree char *built_in = path_from(folder, unit_folder ? unit_folder : ".");
	const char *named_by = wanted->units->files->named_by;
	try_in(wanted, NULL, NULL, folder, kept_name);
	try_in(wanted, named_by, NULL, folder, name);
	if (sysroot)
		try_in(wanted, named_by, sysroot, built_in, name);
	try_in(wanted, named_by, NULL, built_in, name);
}

elf_file *split_units_open(split_units *units, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
	search wanted = { units, skeleton, unit, NULL };
	try_dwo_files(&wanted);
	if (!wanted.found && !units->packages)
		open_packages(units);
	for (size_t i = 0; !wanted.found && i < units->packages->len; i++)
		try_file(&wanted,
			 package_extract(units->packages->pdata[i], skeleton_unit_id(skeleton)));
	return wanted.found;
}

void split_units_close_all(split_units *units)
{
	g_ptr_array_set_size(units->copies, 0);
}
