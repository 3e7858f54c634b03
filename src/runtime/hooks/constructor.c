/* The loader calls this once libc is ready. Other libraries may have called hooks already. */
#include "runtime/core/injection.h"
#include "runtime/go/go.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/hooks/v8.h"
#include "runtime/scan/stale.h"
#include "runtime/script/interpreter.h"

__attribute__((constructor)) static void start_runtime(int count, char **arguments)
{
	/* attach/entry.c does the work, once it has its settings. */
	if (injection_notice())
		return;
	int saved_errno = errno;
	runtime_prepare();
	process_set_arguments(count, arguments);
	/*
	 * This is first, so that what such an allocator maps as it starts is charged to its caller.
	 */
	bool has_own_malloc = built_in_hooks_start();
	operator_hooks_resolve();
	if (process_is_watched())
		INTERPRETERS_CALL(start);
	lifecycle_start(has_own_malloc);
	v8_set_flags(count, arguments);
	if (process_is_watched())
		go_prepare(&inner_calls);
	stale_clear_stack();
	errno = saved_errno;
}
