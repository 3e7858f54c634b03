#include "runtime/core/injection.h"

#include "format/attach.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/process.h"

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

bool injection_notice(void)
{
	if (!process.is_injected && !process_is_prepared() &&
	    came_from_descriptor(dynamic_file_at((void *)injection_notice))) {
		process.is_injected = true;
		rename_injected_files();
	}
	return process.is_injected;
}
