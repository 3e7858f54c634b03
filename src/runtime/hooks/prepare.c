/* Prepares the runtime at the first call of any hook. */
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/rebind/rebind.h"

#include <string.h>

static bool withdraw_jemalloc(const char *name, uintptr_t *address)
{
	*address = 0;
	return strstr(name, "allocx");
}

static bool withdraw_operators(const char *name, uintptr_t *address)
{
	*address = 0;
	return strncmp(name, "_Z", 2) == 0;
}

static void install_hooks(void)
{
	if (process.is_injected)
		return;
	built_in_hooks_find();
	/* A program must find what it would alone: no jemalloc, and a plugin's own operator new. */
	if (!dynamic_is_defined_elsewhere("mallocx"))
		rebind_library(code_ranges.own, withdraw_jemalloc, REBIND_OTHERS_CALLS);
	if (!dynamic_is_defined_elsewhere("_Znwm"))
		rebind_library(code_ranges.own, withdraw_operators, REBIND_OTHERS_CALLS);
	extension_hooks_install(REBIND_OTHERS_CALLS);
}

bool runtime_prepare_slowly(void)
{
	static const hook_handlers hooks = { install_hooks, malloc_hooks_select };
	return lifecycle_prepare(&hooks);
}
