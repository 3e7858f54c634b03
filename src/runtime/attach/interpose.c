#include "runtime/attach/interpose.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/rebind/rebind.h"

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
 * Returns the function that a hook replaces, or NULL. A C++ library's operators call malloc, and
 * so need no hook; nor does mallocx in a library that is not the program's allocator.
 */
static void *replaced_function(const char *name)
{
	void *real = strncmp(name, "dmprof_", strlen("dmprof_")) ? real_function_find(name) : NULL;
	bool is_for_allocators = strncmp(name, "_Z", 2) == 0 || strstr(name, "allocx");
	return is_for_allocators && !range_holds(code_ranges.allocator, (uintptr_t)real) ? NULL
											 : real;
}

static dynamic_tables hooks;

static bool choose_hook(const char *name, uintptr_t *address)
{
	const ElfW(Sym) *hook = dynamic_find(&hooks, name);
	if (!hook || (uintptr_t)replaced_function(name) != *address)
		return false;
	*address = own_file()->l_addr + hook->st_value;
	return true;
}

static bool rebind_exports(void)
{
	uintptr_t done[LIBRARY_LIMIT];
	size_t done_count = 0;
	for (size_t i = 1, count = dynamic_symbol_count(&hooks); i < count; i++) {
		const ElfW(Sym) *hook = &hooks.symbols[i];
		address_range library =
			code_range_of(hook->st_shndx == SHN_UNDEF
					      ? NULL
					      : replaced_function(hooks.names + hook->st_name));
		size_t seen = 0;
		while (seen < done_count && done[seen] != library.start)
			seen++;
		if (!library.start || seen < done_count)
			continue;
		if (done_count == LIBRARY_LIMIT ||
		    !rebind_library(library, choose_hook, REBIND_ALL_CALLS))
			return false;
		done[done_count++] = library.start;
	}
	return true;
}

/*
 * The loader calls the allocator through pointers of its own, which no relocation describes. Its
 * frees are how an unloaded library is noticed.
 */
static bool rebind_loader(bool is_hooking)
{
	static const char *const names[] = { "malloc", "calloc", "realloc", "free" };
	bool is_done = true;
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		uintptr_t real = (uintptr_t)real_function_find(names[i]);
		uintptr_t hook = own_file()->l_addr + dynamic_find(&hooks, names[i])->st_value;
		is_done &= rebind_pointers(code_ranges.loader, is_hooking ? real : hook,
					   is_hooking ? hook : real);
	}
	return is_done;
}

bool interpose_install(void)
{
	/* The child of a fork may have been left with some hooks. */
	interpose_remove();
	bool is_done = rebind_exports() && rebind_loader(true);
	extension_hooks_install();
	python_hooks_attach();
	return is_done;
}

void interpose_remove(void)
{
	hooks = own_tables();
	python_hooks_detach();
	rebind_loader(false);
	rebind_undo();
}
