/* The loader calls this once libc is ready. Other libraries may have called hooks already. */
#include "format/attach.h"
#include "runtime/core/dynamic.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/scan/stale.h"

#include <string.h>

static bool came_from_descriptor(const struct link_map *file)
{
	return strncmp(file->l_name, ATTACH_PATH_PREFIX, strlen(ATTACH_PATH_PREFIX)) == 0;
}

/*
 * A debugger opens each file by the name that the loader keeps. By a descriptor's name it would
 * open a descriptor of its own, and gdb then waits for ever on one of its pipes.
 */
static void rename_injected_files(void)
{
	static const char name[] = "/memfd:dmprof";
	_Static_assert(sizeof(name) <= sizeof(ATTACH_PATH_PREFIX), "it is written in place");
	for (const struct link_map *file = dynamic_first_file(); file; file = file->l_next)
		if (came_from_descriptor(file))
			memcpy(file->l_name, name, sizeof(name));
}

__attribute__((constructor)) static void start_runtime(int count, char **arguments)
{
	/* attach/entry.c does the work, once it has its settings. */
	process.is_injected = came_from_descriptor(dynamic_file_at((void *)start_runtime));
	if (process.is_injected) {
		rename_injected_files();
		return;
	}
	int saved_errno = errno;
	runtime_prepare();
	process_set_arguments(count, arguments);
	/* This is first, so that what such an allocator maps as it starts is charged to its caller.
	 */
	bool has_own_malloc = built_in_hooks_start();
	operator_hooks_resolve();
	if (process_is_watched())
		gil_hooks_install();
	lifecycle_start(has_own_malloc);
	stale_clear_stack();
	errno = saved_errno;
}
