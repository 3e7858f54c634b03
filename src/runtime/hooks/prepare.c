/* Prepares the runtime at the first call of any hook. */
#include "runtime/hooks/hooks.h"

static void install_hooks(void)
{
	if (process.is_injected)
		return;
	jemalloc_hooks_withdraw();
	operator_hooks_withdraw();
	extension_hooks_install();
}

bool runtime_prepare_slowly(void)
{
	static const hook_handlers hooks = { install_hooks, malloc_hooks_select };
	return lifecycle_prepare(&hooks);
}
