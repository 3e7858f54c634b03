#include "runtime/attach/interpose.h"

#include "runtime/attach/allocator_patches.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/rebind/rebind.h"
#include "runtime/script/interpreter.h"
#include "runtime/unwind/unwind.h"

#include <string.h>

enum {
	LIBRARY_LIMIT = 16
};

static const struct link_map *own_file(void)
{
	return dynamic_file_at((void *)own_file);
}

static dynamic_tables own_tables(void)
{
	return dynamic_read(own_file()->l_addr, own_file()->l_ld);
}

/*
 * A C++ library's operators call malloc, and
 * so need no hook; nor does mallocx in a library that is not the program's allocator.
 */
void *interpose_replaced(const char *name)
{
	void *real = strncmp(name, "dmprof_", strlen("dmprof_")) ? real_function_find(name) : NULL;
	bool is_for_allocators = strncmp(name, "_Z", 2) == 0 || strstr(name, "allocx");
	return is_for_allocators && !range_holds(code_ranges.allocator, (uintptr_t)real) ? NULL
											 : real;
}

static dynamic_tables hooks;

void *interpose_hook(const char *name)
{
	const ElfW(Sym) *hook = dynamic_find(&hooks, name);
	return hook ? (void *)(own_file()->l_addr + hook->st_value) : NULL;
}

static bool program_defines(const char *name)
{
	const struct link_map *program = dynamic_first_file();
	dynamic_tables tables = dynamic_read(program->l_addr, program->l_ld);
	return dynamic_find(&tables, name);
}

static bool choose_hook(const char *name, uintptr_t *address, bool is_for_allocator)
{
	void *hook = interpose_hook(name);
	if (!hook || allocator_patches_cover(name) != is_for_allocator ||
	    (uintptr_t)interpose_replaced(name) != *address)
		return false;
	*address = (uintptr_t)hook;
	return true;
}

static bool choose_allocator_hook(const char *name, uintptr_t *address)
{
	return !program_defines(name) && choose_hook(name, address, true);
}

static bool choose_other_hook(const char *name, uintptr_t *address)
{
	return choose_hook(name, address, false);
}

static bool rebind_exports(rebind_choice *choose, rebind_scope scope)
{
	uintptr_t done[LIBRARY_LIMIT];
	size_t done_count = 0;
	for (size_t i = 1, count = dynamic_symbol_count(&hooks); i < count; i++) {
		const ElfW(Sym) *hook = &hooks.symbols[i];
		address_range library =
			code_range_of(hook->st_shndx == SHN_UNDEF
					      ? NULL
					      : interpose_replaced(hooks.names + hook->st_name));
		size_t seen = 0;
		while (seen < done_count && done[seen] != library.start)
			seen++;
		if (!library.start || seen < done_count)
			continue;
		if (done_count == LIBRARY_LIMIT || !rebind_library(library, choose, scope))
			return false;
		done[done_count++] = library.start;
	}
	return true;
}

#define ONLY_PLT_CALLS(cause)                                                                      \
	"malloc cannot be patched, as " cause ". Calls through a pointer, the GOT, libc or "       \
	"later libraries are not seen, so blocks may be missing or seem to leak"

static bool hook_allocator(void)
{
	static const char *const shortfalls[] = {
		[PATCH_FORBIDDEN] = ONLY_PLT_CALLS("the process may not change its code"),
		[PATCH_NO_ROOM] = ONLY_PLT_CALLS("no address near it is free"),
		[PATCH_UNKNOWN_CODE] = ONLY_PLT_CALLS("it has unfamiliar code or a breakpoint"),
	};
	patch_result result = allocator_patches_apply();
	if (!result)
		return true;
	diagnostics_mark(shortfalls[result]);
	/* An unloaded library is noticed by the loader's frees. */
	unwind_without_caches();
	extension_hooks_install(REBIND_PLT_CALLS);
	return rebind_exports(choose_allocator_hook, REBIND_PLT_CALLS);
}

bool interpose_install(void)
{
	/* The child of a fork may have been left with some hooks. */
	interpose_remove();
	bool is_done = rebind_exports(choose_other_hook, REBIND_ALL_CALLS) &&
		       (program_defines("malloc") || hook_allocator());
	INTERPRETERS_CALL(attach);
	return is_done;
}

void interpose_remove(void)
{
	hooks = own_tables();
	INTERPRETERS_CALL(detach);
	built_in_hooks_revert();
	allocator_patches_revert();
	rebind_undo();
}
