/* The loader calls this once libc is ready. Other libraries may have called hooks already. */
#include "format/attach.h"
#include "runtime/core/dynamic.h"
#include "runtime/hooks/hooks.h"
#include "runtime/scan/stale.h"

#include <string.h>

__attribute__((constructor)) static void start_runtime(int count, char **arguments)
{
	/* attach/entry.c does the work, once it has its settings. */
	process.is_injected = strncmp(dynamic_file_at((void *)start_runtime)->l_name,
				      ATTACH_PATH_PREFIX, strlen(ATTACH_PATH_PREFIX)) == 0;
	if (process.is_injected)
		return;
	int saved_errno = errno;
	runtime_prepare();
	process_set_arguments(count, arguments);
	/* This is first, so that what such an allocator maps as it starts is charged to its caller.
	 */
	bool has_own_malloc = process_writes_dumps() && !malloc_hooks_are_reached();
	operator_hooks_resolve();
	lifecycle_start(has_own_malloc);
	stale_clear_stack();
	errno = saved_errno;
}
