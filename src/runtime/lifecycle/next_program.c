#include "runtime/lifecycle/next_program.h"

#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/errands.h"
#include "runtime/core/lock.h"
#include "runtime/core/preload.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

typedef struct {
	const program_launch *launch;
	const char *folders;
	bool is_foreign;
} inspection;

static NEVER_INLINE int open_from_path(const inspection *work)
{
	const char *name = work->launch->path;
	int fd = -1;
	for (const char *at = work->folders; fd < 0 && *at; at += *at == ':') {
		char path[512];
		output out = OUTPUT_OVER(path);
		output_bytes(&out, at, strcspn(at, ":"));
		at += strcspn(at, ":");
		output_format(&out, "%s%s", out.length ? "/" : "", name);
		if (SYSTEM_CALL(SYS_faccessat, AT_FDCWD, output_string(&out), X_OK) == 0)
			fd = system_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
	}
	return fd;
}

static bool read_at(int fd, void *buffer, size_t size_bytes, uint64_t offset)
{
	return SYSTEM_CALL(SYS_pread64, fd, buffer, size_bytes, offset) > 0;
}

/* It reads little at a time, since the child of vfork may have a very small stack. */
static bool has_musl_loader(int fd, const ElfW(Ehdr) * header)
{
	ElfW(Phdr) segment = { 0 };
	/* The loader's segment comes before any that is loaded. */
	for (size_t i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
		if (!read_at(fd, &segment, sizeof(segment),
			     header->e_phoff + i * sizeof(segment)) ||
		    segment.p_type == PT_LOAD)
			return false;
	char path[64] = { 0 };
	return read_at(fd, path, sizeof(path) - 1, segment.p_offset) && strstr(path, "/ld-musl-");
}

/* A program is foreign if it is for another architecture, or if its loader is musl's. */
static void inspect(void *data)
{
	inspection *work = data;
	ElfW(Ehdr) header = { 0 };
	const ElfW(Ehdr) *own = (const void *)code_ranges.own.start;
	const char *name = work->launch->path;
	int fd = work->launch->searches_path && !strchr(name, '/')
			 ? open_from_path(work)
			 : system_open(AT_FDCWD, name, O_RDONLY | O_NONBLOCK);
	work->is_foreign = read_at(fd, &header, sizeof(header), 0) &&
			   memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
			   (header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS] ||
			    header.e_machine != own->e_machine || has_musl_loader(fd, &header));
	system_close(fd);
}

static bool is_foreign(const program_launch *launch)
{
	inspection work = { launch, .folders = launch->searches_path
						       ? getenv("PATH") ?: "/bin:/usr/bin"
						       : "" };
	/* The child of vfork has a table of descriptors of its own. */
	if (launch->path && !process_is_ours())
		inspect(&work);
	else if (launch->path)
		errand_run_unseen(inspect, &work, 20 * MILLISECOND);
	return work.is_foreign;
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
	if (!entry)
		return (launch_plan){ .folder = -1 };
	launch_plan plan = { entry, own->l_name, .folder = -1 };
	if (system_is_forbidden || is_foreign(launch))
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
