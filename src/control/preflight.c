#include "control/preflight.h"

#include "base/error.h"
#include "format/sanitizers.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

#define WAYS_WITHOUT_GLIBC                                                                         \
	". To see who allocates, record a build that is linked dynamically against glibc. "        \
	"dmprof snapshot PID works on this one, and shows its memory by mapping"

/* The kernel follows this many scripts to an interpreter. */
enum {
	SCRIPT_DEPTH_LIMIT = 5
};

static GMappedFile *map_regular_file(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_mapped_file_new(path, FALSE, NULL)
							 : NULL;
}

static Elf *elf_over(GMappedFile *file, GElf_Ehdr *header)
{
	elf_version(EV_CURRENT);
	g_autoptr(Elf) elf =
		file ? elf_memory(g_mapped_file_get_contents(file), g_mapped_file_get_length(file))
		     : NULL;
	return elf && gelf_getehdr(elf, header) ? g_steal_pointer(&elf) : NULL;
}

/* The loader ignores LD_PRELOAD when exec raises privileges. */
static bool gains_privileges(const char *path)
{
	struct stat file;
	struct statvfs mount;
	if (stat(path, &file) != 0 || (statvfs(path, &mount) == 0 && mount.f_flag & ST_NOSUID) ||
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1)
		return false;
	return (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
	       (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid()) ||
	       (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

static char *loader_of(Elf *elf)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *text = segment.p_type != PT_INTERP
					 ? NULL
					 : elf_getdata_rawchunk(elf, (int64_t)segment.p_offset,
								segment.p_filesz, ELF_T_BYTE);
		if (text)
			return g_strndup(text->d_buf, text->d_size);
	}
	return NULL;
}

typedef struct {
	bool is_library, has_sanitizer;
} traits;

static void read_dynamic_section(Elf *elf, Elf_Scn *section, size_t strings, traits *found)
{
	GElf_Dyn entry;
	Elf_Data *entries = elf_getdata(section, NULL);
	for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
		const char *needed = entry.d_tag == DT_NEEDED
					     ? elf_strptr(elf, strings, entry.d_un.d_val)
					     : NULL;
		found->has_sanitizer |=
			needed && (strstr(needed, "libasan.") || strstr(needed, "libtsan."));
		found->is_library |= entry.d_tag == DT_SONAME;
	}
}

static bool defines_sanitizer(Elf *elf, Elf_Scn *section, size_t strings)
{
	static const char *const signs[] = { SANITIZER_SYMBOLS, SANITIZER_SYMBOL_OF_PROGRAM, NULL };
	GElf_Sym entry;
	Elf_Data *entries = elf_getdata(section, NULL);
	for (int i = 0; entries && gelf_getsym(entries, i, &entry); i++) {
		const char *name = elf_strptr(elf, strings, entry.st_name);
		if (name && entry.st_shndx != SHN_UNDEF && g_strv_contains(signs, name))
			return true;
	}
	return false;
}

static traits traits_of(Elf *elf)
{
	traits found = { 0 };
	bool has_own_sanitizer = false;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		if (header.sh_type == SHT_DYNAMIC)
			read_dynamic_section(elf, section, header.sh_link, &found);
		if (header.sh_type == SHT_DYNSYM)
			has_own_sanitizer |= defines_sanitizer(elf, section, header.sh_link);
	}
	/* The loader, which can run a program, defines one of those symbols too. */
	found.has_sanitizer |= has_own_sanitizer && !found.is_library;
	return found;
}

/* Why the file cannot be recorded, or NULL. */
static const char *find_obstacle(const char *path, GMappedFile *file, const char *library)
{
	if (gains_privileges(path))
		return "it is setuid, setgid or has capabilities, so the loader would not preload the "
		       "runtime; run it as its owner, or record a copy";

	GElf_Ehdr header, own_header;
	g_autoptr(GMappedFile) own_file = map_regular_file(library);
	g_autoptr(Elf) elf = elf_over(file, &header);
	g_autoptr(Elf) own = elf_over(own_file, &own_header);
	if (!elf || !own)
		return NULL;
	if (header.e_machine != own_header.e_machine ||
	    header.e_ident[EI_CLASS] != own_header.e_ident[EI_CLASS])
		return "it is built for another architecture than the runtime";

	traits found = traits_of(elf);
	g_autofree char *loader = loader_of(elf);
	/* The loader itself has no loader either, and can run a program. */
	if (!loader && !found.is_library)
		return "it is statically linked, so nothing can be preloaded" WAYS_WITHOUT_GLIBC;
	if (loader && strstr(loader, "musl"))
		return "it uses musl, and the runtime needs glibc" WAYS_WITHOUT_GLIBC;
	if (found.has_sanitizer)
		return "it uses a sanitizer, which must be the first library loaded";
	return NULL;
}

static char *interpreter_of(GMappedFile *file)
{
	if (!file || g_mapped_file_get_length(file) < 3)
		return NULL;
	g_autofree char *line = g_strndup(g_mapped_file_get_contents(file),
					  MIN(g_mapped_file_get_length(file), 256));
	if (!g_str_has_prefix(line, "#!"))
		return NULL;
	const char *start = line + 2 + strspn(line + 2, " \t");
	return g_strndup(start, strcspn(start, " \t\n"));
}

bool preflight_check(const char *program, const char *library, GError **error)
{
	g_autofree char *path = g_find_program_in_path(program);
	for (int depth = 0; path && depth < SCRIPT_DEPTH_LIMIT; depth++) {
		g_autoptr(GMappedFile) file = map_regular_file(path);
		char *interpreter = interpreter_of(file);
		const char *obstacle = interpreter ? NULL : find_obstacle(path, file, library);
		if (obstacle) {
			g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "cannot record %s: %s", path,
				    obstacle);
			return false;
		}
		g_free(path);
		path = interpreter;
	}
	return true;
}
