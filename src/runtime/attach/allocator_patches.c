#include "runtime/attach/allocator_patches.h"

#include "runtime/attach/interpose.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/real_functions.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/inner_calls.h"
#include "runtime/track/recorder.h"

#include <string.h>

enum {
	PATCH_LIMIT = 256,
	OPERATOR_ARGUMENTS = 3,
	EXTENSION_ARGUMENTS = 6,
};

static patch patches[PATCH_LIMIT];
static patch_set set = { .patches = patches };

typedef void *any_function(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

/* Each comes with its number of arguments. */
/* clang-format off */
#define ALLOCATING(FUNCTION) \
	FUNCTION(malloc, 1) FUNCTION(calloc, 2) FUNCTION(realloc, 2) FUNCTION(posix_memalign, 3) \
	FUNCTION(aligned_alloc, 2) FUNCTION(memalign, 2) FUNCTION(valloc, 1) FUNCTION(pvalloc, 1) \
	FUNCTION(mallocx, 2) FUNCTION(rallocx, 3) FUNCTION(xallocx, 4)
/* clang-format on */

#define DEFINE_CALL(name, count)                                                                   \
	static any_function *original_##name;                                                      \
	static void *call_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)               \
	{                                                                                          \
		return WITHOUT_INNER_HOOKS(original_##name(a, b, c, d));                           \
	}
ALLOCATING(DEFINE_CALL)

/* A block that is forgotten twice does no harm, so the functions that free are called directly. */
#define LIST_CALL(name, count) { #name, count, call_##name, &original_##name },
static const struct {
	const char *name;
	int argument_count;
	any_function *call, **original;
} family[] = { ALLOCATING(LIST_CALL){ .name = "free", .argument_count = 1 },
	       { .name = "dallocx", .argument_count = 2 },
	       { .name = "sdallocx", .argument_count = 3 },
	       { .name = "reallocarray", .argument_count = 3 } };

static bool is_operator(const char *name)
{
	return strncmp(name, "_Z", 2) == 0;
}

bool allocator_patches_cover(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(family); i++)
		if (strcmp(name, family[i].name) == 0)
			return true;
	return is_operator(name);
}

static const patch *patch_at(const void *entry)
{
	for (size_t i = 0; i < set.count; i++)
		if (patches[i].entry == entry)
			return &patches[i];
	return NULL;
}

/* Of several names for one address, the first to be added decides the hook. */
static void add(const char *name, void *entry, void *hook, int argument_count)
{
	loaded_file file;
	if (!entry || patch_at(entry) || !loaded_file_find((uintptr_t)entry, &file))
		return;
	dynamic_tables tables = dynamic_read(file.map->l_addr, file.map->l_ld);
	patches[set.count++] = (patch){ .entry = entry,
					.size_bytes = dynamic_find(&tables, name)->st_size,
					.replacement = hook,
					.protection = loaded_file_code_protection(&file),
					.argument_count = argument_count };
}

static void *find_in_allocator(const char *name)
{
	void *found = code_ranges.allocator.end ? real_function_find(name) : NULL;
	return range_holds(code_ranges.allocator, (uintptr_t)found) ? found : NULL;
}

static void add_extensions(bool adds_operators)
{
	const char *name;
	void *hook;
	for (size_t i = 0; extension_hook_at(i, &name, &hook); i++)
		if (adds_operators || !(strstr(name, "_new") || strstr(name, "_delete")))
			add(name, find_in_allocator(name), hook, EXTENSION_ARGUMENTS);
}

/*
 * An operator's hook is quicker than that of an alias such as tc_new. But it calls malloc or free,
 * so it must not serve an alias such as mi_free, to which free itself may jump.
 */
static void add_all(void)
{
	for (size_t i = 0; i < COUNT_OF(family); i++)
		add(family[i].name, interpose_replaced(family[i].name),
		    interpose_hook(family[i].name), family[i].argument_count);
	add_extensions(false);
	const char *name;
	for (size_t i = 0; (name = operator_name_at(i)); i++)
		add(name, interpose_replaced(name), interpose_hook(name), OPERATOR_ARGUMENTS);
	add_extensions(true);
}

static void *callable_form(void *function)
{
	const patch *found = patch_at(function);
	return found ? found->original : function;
}

/* From here on the hooks call the originals, which work whether or not the patches are applied. */
static void redirect_hooks(void)
{
	for (size_t i = 0; i < COUNT_OF(family); i++) {
		const patch *found = patch_at(interpose_replaced(family[i].name));
		if (!found)
			continue;
		if (family[i].call)
			*family[i].original = (any_function *)found->original;
		real_function_redirect(family[i].name, (void *)family[i].call ?: found->original);
	}
	const char *name;
	void *hook;
	for (size_t i = 0; extension_hook_at(i, &name, &hook); i++)
		extension_hook_redirect(i, callable_form(find_in_allocator(name)));
	operator_hooks_redirect(callable_form);
	malloc_hooks_select(LOAD(recorder.mode));
}

patch_result allocator_patches_apply(void)
{
	if (!set.trampolines.end) {
		set.count = 0;
		set.bypass = &inner_calls;
		add_all();
		patch_result result = patch_prepare(&set);
		if (result)
			return result;
	}
	code_ranges.trampolines = set.trampolines;
	redirect_hooks();
	return patch_apply(&set);
}

void allocator_patches_revert(void)
{
	patch_revert(&set);
}
