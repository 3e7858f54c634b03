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

typedef struct {
	const program_launch *launch;
	const char *folders;
	bool is_foreign;
} inspection;

static int open_program(const inspection *work)
{
	const char *name = work->launch->path;
	if (!work->launch->searches_path || strchr(name, '/'))
		return system_open(AT_FDCWD, name, O_RDONLY | O_NONBLOCK);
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

/* A program is foreign if it is for another architecture, or if its loader is musl's. */
static void inspect(void *data)
{
	inspection *work = data;
	union {
		ElfW(Ehdr) header;
		char bytes[1024]; /* The loader's path follows the program headers. */
	} start = { 0 };
	int fd = open_program(work);
	SYSTEM_CALL(SYS_pread64, fd, &start, sizeof(start), 0);
	system_close(fd);
	const ElfW(Ehdr) *own = (const void *)code_ranges.own.start;
	work->is_foreign = memcmp(start.bytes, ELFMAG, SELFMAG) == 0 &&
			   (start.header.e_ident[EI_CLASS] != own->e_ident[EI_CLASS] ||
			    start.header.e_machine != own->e_machine ||
			    memmem(start.bytes, sizeof(start), "/ld-musl-", strlen("/ld-musl-")));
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

launch_plan next_program_plan(const program_launch *launch)
{
	const struct link_map *own =
		process_is_prepared() && !process.is_injected && lock_may_take(LOCK_DESCRIPTORS)
			? dynamic_file_at((void *)code_ranges.own.start)
			: NULL;
	char *const *entry = own ? preload_find(launch->environment, own->l_name) : NULL;
	if (!entry)
		return (launch_plan){ .folder = -1 };
	launch_plan plan = { entry, own->l_name, .folder = -1 };
	if (system_is_forbidden || is_foreign(launch))
		return plan;
	plan.error = check_library(own->l_name);
	if (!plan.error && process_writes_dumps() && !process.is_attached &&
	    (plan.folder = descriptors_lend_subfolder()) < 0)
		plan.error = descriptors_check_path();
	if (plan.error)
		plan.obstacle =
			"it ran another program that cannot reach the folder or libdmprof.so";
	else
		plan.unwanted_entry = NULL;
	return plan;
}
