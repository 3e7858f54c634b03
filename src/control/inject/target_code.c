#include "control/inject/target_code.h"

#include "base/files.h"
#include "capture/sys/system.h"
#include "control/inject/stub.h"
#include "control/inject/threads.h"

#include <stdio.h>
#include <string.h>

enum {
	HEAD_BYTES = 1024, /* So much of a binary's start has its headers and its build id. */
	RELOCATION_LIMIT = 100000,
};

static int open_if_loaded(const target *process, uint64_t start, const char *root, const char *path)
{
	char loaded[HEAD_BYTES], stored[HEAD_BYTES];
	int fd = file_open_regular(root, path);
	if (fd < 0 || (pread(fd, stored, HEAD_BYTES, 0) == HEAD_BYTES &&
		       pread(process->memory, loaded, HEAD_BYTES, (off_t)start) == HEAD_BYTES &&
		       memcmp(loaded, stored, HEAD_BYTES) == 0))
		return fd;
	close(fd);
	return -1;
}

/* A server's libraries may be in a container, and may have been upgraded since it loaded them. */
static int find_elf(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
		    char **found_path, Elf **elf)
{
	const target *process = *data;
	g_autofree char *root = thread_path(process->pid, process->tid, "root");
	g_autofree char *program = thread_path(process->pid, process->tid, "exe");
	int fd = open_if_loaded(process, start, root, path);
	if (fd < 0)
		fd = open_if_loaded(process, start, NULL, path);
	if (fd < 0)
		fd = open_if_loaded(process, start, NULL, program);
	/* Such a name makes libdw copy the file from the process's memory. */
	return fd >= 0 ? fd
		       : dwfl_linux_proc_find_elf(module, data, "/proc/self/ (deleted)", start,
						  found_path, elf);
}

static int find_no_debug_file(Dwfl_Module *module, void **data, const char *path, Dwarf_Addr start,
			      const char *file, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)data, (void)path, (void)start, (void)file, (void)link, (void)checksum;
	(void)found;
	return -1;
}

typedef struct {
	address_range extent;
	uint64_t inode;
	const char *path;
	bool has_code;
} mapped_file;

static void report_file(target *process, const mapped_file *file, GPtrArray *modules)
{
	Dwfl_Module *module = file->has_code
				      ? dwfl_report_module(process->unwinder, file->path,
							   file->extent.start, file->extent.end)
				      : NULL;
	if (!module)
		return;
	void **data;
	dwfl_module_info(module, &data, NULL, NULL, NULL, NULL, NULL, NULL);
	*data = process;
	g_ptr_array_add(modules, module);
}

static GPtrArray *report_modules(target *process)
{
	GPtrArray *modules = g_ptr_array_new();
	g_autofree char *maps = thread_read(process->pid, process->tid, "maps");
	mapped_file file = { 0 };
	char *rest = maps;
	for (char *line; (line = strsep(&rest, "\n"));) {
		address_range extent;
		uint64_t offset, inode;
		char permissions[5];
		int path_at = 0;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel's numbers fit. */
		if (sscanf(line, "%lx-%lx %4s %lx %*s %lu %n", &extent.start, &extent.end,
			   permissions, &offset, &inode, &path_at) != 5)
			continue;
		if (g_str_equal(line + path_at, "[vdso]"))
			g_array_append_val(process->unsafe_code, extent);
		if (!inode || permissions[3] != 'p')
			continue;
		if (inode != file.inode || (!offset && extent.start != file.extent.end)) {
			report_file(process, &file, modules);
			file = (mapped_file){ extent, inode, .path = line + path_at };
		}
		file.extent.end = extent.end;
		file.has_code |= permissions[2] == 'x';
	}
	report_file(process, &file, modules);
	dwfl_report_end(process->unwinder, NULL, NULL);
	return modules;
}

/* The first names are those of libc_function. */
static const char *const names[] = {
	"__errno_location",
	"pthread_create",
	"pthread_attr_setstack",
	"pthread_detach",
	"dlopen",
	"dlsym",
	"dlerror",
	"gnu_get_libc_version",
	"statx",
	"_dl_debug_state",
	"syscall",
	"__asan_init",
	"__tsan_init",
	"malloc",
	"calloc",
	"realloc",
	"free",
	"fork",
	"exit",
	"quick_exit",
	"dl_iterate_phdr",
};

enum {
	SIGN_OF_LIBC = LIBC_FUNCTION_COUNT,
	SIGN_OF_NEW_GLIBC, /* Of 2.28. */
	SIGN_OF_LOADER,
	RAW_SYSTEM_CALL,
	SIGN_OF_ASAN,
	SIGN_OF_TSAN,
	MALLOC, /* From here on, libc's functions run other code while they hold a lock. */
};

static void find_functions(Dwfl_Module *module, address_range found[G_N_ELEMENTS(names)])
{
	int count = dwfl_module_getsymtab(module);
	for (int index = MAX(dwfl_module_getsymtab_first_global(module), 0); index < count;
	     index++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *name =
			dwfl_module_getsym_info(module, index, &symbol, &address, NULL, NULL, NULL);
		if (!name || symbol.st_shndx == SHN_UNDEF)
			continue;
		size_t length = strcspn(name, "@");
		for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
			if (strncmp(name, names[i], length) == 0 && !names[i][length])
				found[i] = (address_range){ address, address + symbol.st_size };
	}
}

/* Returns a segment of zeros if there is none. */
static GElf_Phdr find_segment(Elf *elf, GElf_Word type)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == type)
			return segment;
	return (GElf_Phdr){ 0 };
}

static bool read_memory(const target *process, uint64_t address, void *bytes, size_t size_bytes)
{
	return pread(process->memory, bytes, size_bytes, (off_t)address) == (ssize_t)size_bytes;
}

/* The variables have no symbols, but the loader has stored their offsets for libc's own code. */
static void read_libc_variables(target *process, Elf *elf, GElf_Addr bias)
{
	uint64_t start = 0, count = 0;
	GElf_Dyn entry;
	for (uint64_t at = bias + find_segment(elf, PT_DYNAMIC).p_vaddr;
	     read_memory(process, at, &entry, sizeof(entry)) && entry.d_tag != DT_NULL;
	     at += sizeof(entry)) {
		if (entry.d_tag == DT_RELA)
			start = entry.d_un.d_ptr + (entry.d_un.d_ptr < bias ? bias : 0);
		if (entry.d_tag == DT_RELASZ)
			count = MIN(entry.d_un.d_val / sizeof(GElf_Rela), RELOCATION_LIMIT);
	}
	g_array_set_size(process->libc_variables, 0);
	g_autofree GElf_Rela *relocations = g_new(GElf_Rela, count);
	if (!read_memory(process, start, relocations, count * sizeof(GElf_Rela)))
		return;
	for (size_t i = 0; i < count; i++) {
		uint64_t offset;
		if (GELF_R_TYPE(relocations[i].r_info) == RELOCATION_THREAD_OFFSET &&
		    read_memory(process, bias + relocations[i].r_offset, &offset, sizeof(offset)))
			g_array_append_val(process->libc_variables, offset);
	}
}

/* Code seldom ends with its page, and the rest of that page is executable too. */
static void find_padding(target *process, Elf *elf, GElf_Addr bias)
{
	GElf_Phdr segment, next;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		uintptr_t end = bias + segment.p_vaddr + segment.p_memsz;
		address_range rest = { (end + 15) & ~(uintptr_t)15, page_ceiling(end) };
		bool is_shared = gelf_getphdr(elf, i + 1, &next) && next.p_type == PT_LOAD &&
				 bias + next.p_vaddr < rest.end;
		if (segment.p_type == PT_LOAD && segment.p_flags == (PF_R | PF_X) && !is_shared &&
		    rest.end - rest.start > process->padding.end - process->padding.start)
			process->padding = rest;
	}
}

static void read_functions(target *process, const address_range *found)
{
	for (size_t i = 0; i < LIBC_FUNCTION_COUNT; i++)
		process->functions[i] = found[i].start ?: process->functions[i];
	g_array_append_vals(process->unsafe_code, found + MALLOC, G_N_ELEMENTS(names) - MALLOC);
}

static void read_libc(target *process, address_range extent, const address_range *found)
{
	process->libc = extent;
	process->raw_system_call = found[RAW_SYSTEM_CALL];
	read_functions(process, found);
}

/* Until glibc 2.34 these two had some of the functions, and their version in their names. */
static void read_old_library(target *process, const char *path, address_range extent,
			     const address_range *found)
{
	if (strstr(path, "/libpthread-2."))
		process->libpthread = extent;
	else if (strstr(path, "/libdl-2."))
		g_array_append_val(process->unsafe_code, extent);
	else
		return;
	read_functions(process, found);
}

static void read_module(target *process, Dwfl_Module *module, code_traits *traits)
{
	address_range extent, found[G_N_ELEMENTS(names)] = { 0 };
	const char *path =
		dwfl_module_info(module, NULL, &extent.start, &extent.end, NULL, NULL, NULL, NULL);
	GElf_Addr bias;
	GElf_Ehdr header;
	Elf *elf = dwfl_module_getelf(module, &bias);
	if (!elf || !gelf_getehdr(elf, &header))
		return;
	/* Now, and not while a thread is stopped. */
	dwfl_module_eh_cfi(module, &(Dwarf_Addr){ 0 });
	find_functions(module, found);

	bool is_program = range_holds(extent, target_auxiliary_value(process, AT_ENTRY));
	bool is_loader = found[SIGN_OF_LOADER].start && !found[MALLOC].start;
	bool is_libc = found[SIGN_OF_LIBC].start && !is_program;
	traits->is_foreign |= !stub_suits(&header);
	traits->is_static |= is_program && !is_loader && !find_segment(elf, PT_INTERP).p_type;
	traits->has_musl |= strstr(path, "-musl") && found[SIGN_OF_LOADER].start;
	traits->has_new_glibc |= is_libc && found[SIGN_OF_NEW_GLIBC].start;
	traits->has_sanitizer |= found[SIGN_OF_ASAN].start || found[SIGN_OF_TSAN].start;
	process->has_own_malloc |= is_program && found[MALLOC].start;
	GElf_Phdr variables = find_segment(elf, PT_TLS);
	process->thread_local_bytes += variables.p_memsz + variables.p_align;
	if (is_libc)
		read_libc_variables(process, elf, bias);
	/* Of two copies of libc, the one that was loaded first lies higher. */
	if (is_libc)
		read_libc(process, extent, found);
	else if (is_loader || (found[MALLOC].start && !is_program))
		g_array_append_val(process->unsafe_code, extent);
	else
		read_old_library(process, path, extent, found);
	/* Only these are never unloaded. */
	if (is_libc || is_loader || is_program)
		find_padding(process, elf, bias);
}

code_traits target_read_code(target *process)
{
	static const Dwfl_Callbacks callbacks = { find_elf, .find_debuginfo = find_no_debug_file };
	process->unwinder = dwfl_begin(&callbacks);
	g_autoptr(GPtrArray) modules = report_modules(process);
	dwfl_linux_proc_attach(process->unwinder, process->tid, true);
	code_traits traits = { 0 };
	for (size_t i = 0; i < modules->len; i++)
		read_module(process, modules->pdata[i], &traits);
	return traits;
}
