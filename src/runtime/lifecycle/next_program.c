#include "runtime/lifecycle/next_program.h"

#include "capture/sys/output.h"
#include "format/settings.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/errands.h"
#include "runtime/core/lock.h"
#include "runtime/core/preload.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

typedef struct {
	const program_launch *launch;
	const char *folders;
	unrecorded_cause found;
} inspection;

static int check_executable(const char *path)
{
	return (int)SYSTEM_CALL(SYS_faccessat, AT_FDCWD, path, X_OK);
}

static int open_executable(const char *path)
{
	int result = check_executable(path);
	return result < 0 ? result : system_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
}

static NEVER_INLINE int try_in_path(const inspection *work, int (*attempt)(const char *path))
{
	int result = -1;
	for (const char *at = work->folders; result < 0 && *at; at += *at == ':') {
		char path[512];
		output out = OUTPUT_OVER(path);
		output_bytes(&out, at, strcspn(at, ":"));
		at += strcspn(at, ":");
		output_format(&out, "%s%s", out.length ? "/" : "", work->launch->path);
		result = attempt(output_string(&out));
	}
	return result;
}

/* Tries each file that the launch may mean, and returns the first result that is not negative. */
static int try_program(const inspection *work, int (*attempt)(const char *path))
{
	const char *name = work->launch->path;
	return work->launch->searches_path && !strchr(name, '/') ? try_in_path(work, attempt)
								 : attempt(name);
}

static bool read_at(int fd, void *buffer, size_t size_bytes, uint64_t offset)
{
	return SYSTEM_CALL(SYS_pread64, fd, buffer, size_bytes, offset) > 0;
}

/* It reads little at a time, since the child of vfork may have a very small stack. */
static bool find_segment(int fd, const ElfW(Ehdr) * header, uint32_t type, uint64_t *offset)
{
	ElfW(Phdr) segment = { 0 };
	for (size_t i = 0; i < header->e_phnum && segment.p_type != type; i++)
		if (!read_at(fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)))
			return false;
	*offset = segment.p_offset;
	return segment.p_type == type;
}

/* The loader itself has no loader either, and can run a program. It has a library's name. */
static bool is_library(int fd, const ElfW(Ehdr) * header)
{
	uint64_t offset;
	if (!find_segment(fd, header, PT_DYNAMIC, &offset))
		return false;
	ElfW(Dyn) entry = { 0 };
	while (read_at(fd, &entry, sizeof(entry), offset) && entry.d_tag != DT_NULL &&
	       entry.d_tag != DT_SONAME)
		offset += sizeof(entry);
	return entry.d_tag == DT_SONAME;
}

static NEVER_INLINE unrecorded_cause judge_contents(int fd)
{
	ElfW(Ehdr) header = { 0 };
	const ElfW(Ehdr) *own = (const void *)code_ranges.own.start;
	if (!read_at(fd, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return UNRECORDED_NONE;
	if (header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS] ||
	    header.e_machine != own->e_machine)
		return UNRECORDED_FOREIGN;
	uint64_t offset;
	if (!find_segment(fd, &header, PT_INTERP, &offset))
		return is_library(fd, &header) ? UNRECORDED_NONE : UNRECORDED_STATIC;
	char path[64] = { 0 };
	return read_at(fd, path, sizeof(path) - 1, offset) && strstr(path, "/ld-musl-")
		       ? UNRECORDED_FOREIGN
		       : UNRECORDED_NONE;
}

/* The loader ignores LD_PRELOAD when exec raises privileges. */
static NEVER_INLINE bool gains_privileges(int fd)
{
	struct stat file = { 0 };
	SYSTEM_CALL(SYS_fstat, fd, &file);
	return file.st_mode & S_ISUID && file.st_uid != SYSTEM_CALL(SYS_getuid) &&
	       SYSTEM_CALL(SYS_prctl, PR_GET_NO_NEW_PRIVS) == 0;
}

static void inspect(void *data)
{
	inspection *work = data;
	int fd = try_program(work, open_executable);
	work->found = judge_contents(fd);
	if (!work->found && gains_privileges(fd))
		work->found = UNRECORDED_PRIVILEGED;
	system_close(fd);
}

static inspection begin_inspection(const program_launch *launch)
{
	return (inspection){ launch, .folders = launch->searches_path
							? getenv("PATH") ?: "/bin:/usr/bin"
							: "" };
}

/* Returns what in the program's file keeps the library out. */
static unrecorded_cause judge_file(const program_launch *launch)
{
	inspection work = begin_inspection(launch);
	/* The child of vfork has a table of descriptors of its own. */
	if (launch->path && !process_is_ours())
		inspect(&work);
	else if (launch->path)
		errand_run_unseen(inspect, &work, 20 * MILLISECOND);
	return work.found;
}

/* A shell's search of PATH calls exec for files that do not exist. */
static bool may_run(const program_launch *launch)
{
	inspection work = begin_inspection(launch);
	return launch->is_spawned || (launch->path && try_program(&work, check_executable) == 0);
}

static bool is_to_be_recorded(const program_launch *launch)
{
	return !system_is_forbidden && process_writes_dumps() && !process.is_attached &&
	       !(settings.no_children && (launch->is_spawned || !process_is_ours()));
}

static bool names_folder(char *const *environment)
{
	static const char key[] = VARIABLE_OUTPUT "=";
	while (*environment && strncmp(*environment, key, sizeof(key) - 1) != 0)
		environment++;
	return *environment;
}

static int check_library(const char *library)
{
	long result = SYSTEM_CALL(SYS_faccessat2, AT_FDCWD, library, R_OK, AT_EACCESS);
	return library[0] == '/' && (result == -EACCES || result == -ENOENT) ? (int)-result : 0;
}

/* Under less, the loader could fail for the library's size, before the runtime can give way. */
static bool has_room_for_library(void)
{
	return system_limit(RLIMIT_AS) >= 8 << 20 && system_limit(RLIMIT_DATA) >= 4 << 20;
}

launch_plan next_program_plan(const program_launch *launch)
{
	const struct link_map *own =
		process_is_prepared() && !process.is_injected && lock_may_take(LOCK_DESCRIPTORS)
			? dynamic_file_at((void *)code_ranges.own.start)
			: NULL;
	/* The call itself must be the one to fail for a bad pointer. */
	bool is_readable = own && (system_is_forbidden || system_can_read(launch->environment));
	char *const *entry = is_readable ? preload_find(launch->environment, own->l_name) : NULL;
	launch_plan plan = { entry, entry ? own->l_name : NULL, .folder = -1 };
	unrecorded_cause in_file = entry && !system_is_forbidden ? judge_file(launch) : 0;
	if (own && (is_readable || !launch->environment) && is_to_be_recorded(launch)) {
		plan.gap = in_file;
		if (!in_file && (!entry || !names_folder(launch->environment)) && may_run(launch))
			plan.gap = UNRECORDED_ENVIRONMENT;
	}
	if (!entry || system_is_forbidden || in_file == UNRECORDED_FOREIGN)
		return plan;
	plan.error = has_room_for_library() ? check_library(own->l_name) : ENOMEM;
	if (!plan.error && process_writes_dumps() && !process.is_attached &&
	    (plan.folder = descriptors_lend_subfolder()) < 0)
		plan.error = descriptors_check_path();
	if (plan.error)
		plan.obstacle =
			"it ran another program that cannot reach the folder, or cannot load libdmprof.so";
	else
		plan.unwanted_entry = NULL;
	return plan;
}
