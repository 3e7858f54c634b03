#include "symbols/locate.h"

#include "base/authors.h"
#include "base/files.h"
#include "symbols/debuginfod.h"
#include "symbols/elf/build_id_index.h"
#include "symbols/elf/deleted.h"
#include "symbols/lifetime.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/* Tries one place after another, until a file there passes for the wanted one. */
typedef struct {
	const symbols_options *options;
	const char *named_by; /* For file_open_named(). */
	const char *build_id; /* If NULL, the file must have this checksum: */
	GElf_Word checksum;
	bool needs_symbols; /* A stripped binary has the same build id as its debug file. */
	elf_file *found;
} search;

static bool has_checksum(const elf_file *file, GElf_Word checksum)
{
	size_t size_bytes;
	const char *bytes = elf_rawfile(file->elf, &size_bytes);
	return bytes && crc32_z(0, (const Bytef *)bytes, size_bytes) == checksum;
}

static void try_path(search *wanted, const char *named_by, const char *root, const char *path)
{
	if (wanted->found)
		return;
	g_autoptr(elf_file) file = elf_file_open_named(named_by, root, path);
	if (!file) {
		file_warn_if_special(root, path);
		return;
	}
	if (wanted->build_id ? g_strcmp0(file->build_id, wanted->build_id) != 0
			     : !has_checksum(file, wanted->checksum))
		return;
	if (!wanted->needs_symbols || elf_file_has_dwarf(file) || elf_file_section(file, ".symtab"))
		wanted->found = g_steal_pointer(&file);
}

/* Tries folder/name as the recorded process saw it, and then as we do. */
static void try_recorded(search *wanted, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	if (wanted->options->sysroot)
		try_path(wanted, wanted->named_by, wanted->options->sysroot, path);
	try_path(wanted, wanted->named_by, NULL, path);
}

static void try_in(search *wanted, const char *named_by, const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);
	try_path(wanted, named_by, NULL, path);
}

static void try_debug_dirs(search *wanted, const char *name)
{
	/* Whoever gave us a folder has offered what is in it, but nothing above it. */
	for (const char *const *dir = wanted->options->debug_dirs; dir && *dir; dir++)
		try_in(wanted, strstr(name, "../") ? wanted->named_by : NULL, *dir, name);
	try_recorded(wanted, SYSTEM_DEBUG_DIR, name);
}

static void try_build_id(search *wanted)
{
	const char *id = wanted->build_id;
	if (!id || strlen(id) <= 2)
		return;
	g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", id, id + 2);
	try_debug_dirs(wanted, name);
}

/* This reads every file of each --debug-dir, so it comes after the searches by name. */
static void try_any_name(search *wanted)
{
	for (const char *const *dir = wanted->options->debug_dirs;
	     dir && *dir && wanted->build_id && !wanted->found; dir++) {
		const GPtrArray *paths = build_id_index_find(*dir, wanted->build_id);
		for (size_t i = 0; paths && i < paths->len; i++)
			try_path(wanted, NULL, NULL, paths->pdata[i]);
	}
}

static void try_debuginfod(search *wanted, const char *name)
{
	if (wanted->found || !wanted->build_id || wanted->options->is_offline)
		return;
	g_autofree char *path = debuginfod_fetch(wanted->build_id, name, wanted->options);
	if (path)
		try_path(wanted, NULL, NULL, path);
}

/* The places where GDB looks for the file that .gnu_debuglink names. */
static void try_link(search *wanted, const char *binary_path, const char *name)
{
	g_autofree char *folder = g_path_get_dirname(binary_path);
	g_autofree char *hidden = g_build_filename(folder, ".debug", NULL);
	g_autofree char *mirrored = g_build_filename(folder, name, NULL);
	try_recorded(wanted, folder, name);
	try_recorded(wanted, hidden, name);
	try_debug_dirs(wanted, mirrored);
	try_debug_dirs(wanted, name);
}

static elf_file *locate_debug(const code_module *module, const module_files *files,
			      const char *kept, const symbols_options *options)
{
	const elf_file *binary = files->binary;
	search wanted = { .options = options,
			  .named_by = files->named_by,
			  .build_id = binary ? binary->build_id : module->build_id,
			  .needs_symbols = true };
	const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &wanted.checksum) : NULL;

	g_autofree char *kept_debug = g_build_filename(kept, KEPT_DEBUG, NULL);
	g_autoptr(elf_file) saved = elf_file_open(NULL, kept_debug);
	if (!saved)
		file_warn_if_special(NULL, kept_debug);
	if (saved && g_strcmp0(saved->build_id, wanted.build_id) != 0)
		g_clear_pointer(&saved, elf_file_free);
	if ((saved && elf_file_has_dwarf(saved)) || (!wanted.build_id && !link))
		return g_steal_pointer(&saved);

	try_build_id(&wanted);
	if (link)
		try_link(&wanted, module->path, link);
	if (wanted.build_id) {
		/* A deployed binary is often a stripped copy of one that is still at hand. */
		g_autofree char *name = g_path_get_basename(module->path);
		g_autofree char *suffixed = g_strconcat(name, ".debug", NULL);
		try_link(&wanted, module->path, suffixed);
		try_debug_dirs(&wanted, name);
	}
	try_any_name(&wanted);
	try_debuginfod(&wanted, module->path);
	return wanted.found ? wanted.found : g_steal_pointer(&saved);
}

/* Why file cannot be what was loaded as module, or NULL. A copy's age says nothing. */
static const char *difference(const code_map *code, const code_module *module, const elf_file *file,
			      bool is_copy)
{
	if (module->build_id)
		return g_strcmp0(file->build_id, module->build_id) == 0
			       ? NULL
			       : "changed since the recording (its build id differs)";
	/* Chromium's times are whole seconds. */
	double slack_seconds = code->run_id ? 0.001 : 1;
	if (!is_copy && code->time_seconds > 0 &&
	    file->modified_seconds > lifetime_start_seconds(code) + slack_seconds)
		return "changed since the recording (it is newer, and no build id was recorded)";
	uint64_t bias;
	if (!module->has_bias &&
	    !elf_file_bias(file, module->start, module->end, module->file_offset, &bias))
		return "changed since the recording (its code does not fit the mapping)";
	return NULL;
}

static void try_binary(module_files *files, const code_map *code, const code_module *module,
		       const char *root, const char *path)
{
	if (files->binary)
		return;
	g_autoptr(elf_file) file =
		elf_file_open_named(path == module->path ? files->named_by : NULL, root, path);
	const char *cause = file ? difference(code, module, file, root || path != module->path)
			    : errno == ENOEXEC ? "not a whole ELF file"
			    : errno == EACCES && !root && eaccess(path, R_OK) == 0
				    ? "the run's owner may not read it"
				    : file_strerror(errno);
	if (!file && path != module->path)
		file_warn_if_special(root, path);
	if (!cause) {
		files->binary = g_steal_pointer(&file);
	} else if (path == module->path && !files->problem) {
		files->problem = g_strdup_printf("%s%s: %s", root ? root : "", path, cause);
		files->changed = file != NULL;
	}
}

static void try_deleted(module_files *files, const code_map *code, const code_module *module,
			const GPtrArray *deleted_files)
{
	for (size_t i = 0; deleted_files && i < deleted_files->len && !files->binary; i++) {
		const deleted_file *deleted = deleted_files->pdata[i];
		if (deleted->fd < 0 || !g_str_equal(deleted->path, module->path))
			continue;
		g_autofree char *path = descriptor_path(deleted->fd);
		g_autoptr(elf_file) file = elf_file_open(NULL, path);
		if (file && !difference(code, module, file, false))
			files->binary = g_steal_pointer(&file);
	}
}

/* Even a stripped copy names the functions that it exports. */
static void try_copies(module_files *files, const code_module *module,
		       const symbols_options *options)
{
	for (const char *const *dir = options->debug_dirs;
	     dir && *dir && module->build_id && !files->binary; dir++) {
		const GPtrArray *paths = build_id_index_find(*dir, module->build_id);
		for (size_t i = 0; paths && i < paths->len && !files->binary; i++) {
			g_autoptr(elf_file) file = elf_file_open(NULL, paths->pdata[i]);
			uint64_t bias;
			if (file &&
			    (module->has_bias || elf_file_bias(file, module->start, module->end,
							       module->file_offset, &bias)))
				files->binary = g_steal_pointer(&file);
		}
	}
}

/* For a binary that is no longer at its recorded path. */
static void try_elsewhere(module_files *files, const code_map *code, const code_module *module,
			  const symbols_options *options)
{
	try_copies(files, module, options);
	try_deleted(files, code, module, options->deleted_files);
	if (files->binary || !code->run_id)
		return;
	g_autoptr(GPtrArray) still_mapped = deleted_files_new();
	deleted_files_add(still_mapped, files->named_by, code->pid, module->path);
	try_deleted(files, code, module, still_mapped);
}

char *kept_path(const code_map *code, const char *name)
{
	return g_strconcat(code->prefix, ".pre", name ? "/" : NULL, name, NULL);
}

char *module_identity(const code_map *code, const code_module *module)
{
	/* With no build id to tell by, the files must not pass for those of a later run. */
	g_autofree char *identity = module->build_id
					    ? g_strdup(module->build_id)
					    : g_strdup_printf("%s %" G_GINT64_MODIFIER "x %s",
							      code->run_id ? code->run_id : "",
							      module->start, module->path);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
	return g_strndup(hash, 16);
}

char *kept_folder(const code_map *code, const code_module *module)
{
	g_autofree char *identity = module_identity(code, module);
	g_autofree char *base = g_path_get_basename(module->path);
	g_autofree char *name = g_strdup_printf("%.200s-%s", base, identity);
	return kept_path(code, name);
}

module_files locate_module(const code_map *code, const code_module *module,
			   const symbols_options *options)
{
	module_files files = { .has_bias = module->has_bias, .bias = module->bias };
	/* A process that root has recorded may have run a binary that its user cannot read. */
	if (!module->build_id || !authors_were_invited(code->prefix))
		files.named_by = g_intern_string(code->prefix);
	g_autofree char *kept = kept_folder(code, module);
	g_autofree char *kept_binary = g_build_filename(kept, KEPT_BINARY, NULL);
	try_binary(&files, code, module, NULL, kept_binary);

	/* The vDSO has a name but no file. */
	if (strchr(module->path, '/')) {
		try_binary(&files, code, module, options->sysroot, module->path);
		if (options->sysroot && module->build_id)
			try_binary(&files, code, module, NULL, module->path);
		try_elsewhere(&files, code, module, options);
	}
	if (files.binary && !files.has_bias)
		files.has_bias = elf_file_bias(files.binary, module->start, module->end,
					       module->file_offset, &files.bias);
	if (files.has_bias &&
	    (files.binary ? !elf_file_has_dwarf(files.binary) : !!module->build_id))
		files.debug = locate_debug(module, &files, kept, options);
	if (module_files_dwarf(&files))
		module_files_dwarf(&files)->named_by = files.named_by;
	if (files.binary || files.debug) {
		g_clear_pointer(&files.problem, g_free);
		files.changed = false;
	}
	return files;
}

void module_files_clear(module_files *files)
{
	elf_file_free(files->binary);
	elf_file_free(files->debug);
	g_free(files->problem);
}

elf_file *module_files_dwarf(const module_files *files)
{
	elf_file *file = files->debug ? files->debug : files->binary;
	return file && elf_file_has_dwarf(file) ? file : NULL;
}

bool module_files_has_installed_debug(const module_files *files)
{
	return files->debug && g_str_has_prefix(files->debug->path, SYSTEM_DEBUG_DIR "/");
}

elf_file *locate_shared(const elf_file *debug, const symbols_options *options, bool *is_needed)
{
	/* A path, and then a build id. */
	Elf_Data *link = elf_getdata(elf_file_section(debug, SHARED_LINK_SECTION), NULL);
	const char *name = link ? link->d_buf : NULL;
	const char *name_end = name ? memchr(name, '\0', link->d_size) : NULL;
	*is_needed = name_end != NULL;
	if (!name_end)
		return NULL;
	g_autofree char *build_id = build_id_text(name_end + 1, name + link->d_size - name_end - 1);

	search wanted = { .options = options, .named_by = debug->named_by, .build_id = build_id };
	g_autofree char *folder = g_path_get_dirname(debug->path);
	g_autofree char *real_folder = elf_file_real_folder(debug);
	try_in(&wanted, NULL, folder, KEPT_SHARED);
	try_build_id(&wanted);
	if (g_path_is_absolute(name)) {
		try_recorded(&wanted, "/", name);
	} else {
		try_in(&wanted, wanted.named_by, real_folder, name);
		try_in(&wanted, wanted.named_by, folder, name);
	}
	if (g_str_has_prefix(name, SYSTEM_DEBUG_DIR "/"))
		try_debug_dirs(&wanted, name + strlen(SYSTEM_DEBUG_DIR));
	g_autofree char *base = g_path_get_basename(name);
	try_debug_dirs(&wanted, base);
	try_any_name(&wanted);
	try_debuginfod(&wanted, base);
	return wanted.found;
}
