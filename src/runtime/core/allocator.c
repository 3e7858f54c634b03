#include "runtime/core/allocator.h"

#include "runtime/core/built_ins.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"

#include <limits.h>
#include <malloc.h>

static void purge(family_id family, void *function)
{
	int (*mallctl)(const char *, void *, size_t *, void *, size_t) = function;
	switch (allocator_families[family].purge) {
	case PURGE_BY_MALLCTL:
		mallctl("thread.tcache.flush", NULL, NULL, NULL, 0);
		/* 4096 is MALLCTL_ARENAS_ALL. */
		mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
		break;
	case PURGE_WITH_TRUE:
		((void (*)(bool))function)(true);
		break;
	case PURGE_WITH_ALL_BYTES:
		((void (*)(size_t))function)(SSIZE_MAX);
		break;
	}
}

static struct {
	family_id family; /* If there is a purge_function. */
	void *purge_function;
	uintptr_t locals_offset; /* From a thread's pointer. It wraps if they lie below that. */
	size_t locals_bytes;
} allocator;

bool allocator_is_glibc(void)
{
	return !code_ranges.allocator.end;
}

/* Returns the function with this name if the allocator's library has it, and otherwise NULL. */
static void *allocator_find(const char *name)
{
	void *found = allocator_is_glibc() ? NULL : real_function_find(name);
	return range_holds(code_ranges.allocator, (uintptr_t)found) ? found : NULL;
}

/* A library that is loaded with the program has its variables at the same offset in each thread. */
static int find_locals(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes, (void)data;
	if (!range_holds(code_ranges.allocator, (uintptr_t)file->dlpi_phdr) || !file->dlpi_tls_data)
		return 0;
	allocator.locals_offset =
		(uintptr_t)file->dlpi_tls_data - (uintptr_t)__builtin_thread_pointer();
	allocator.locals_bytes = dynamic_tls_segment(file)->p_memsz;
	return 1;
}

void allocator_identify(void)
{
	if (!allocator_is_glibc())
		dynamic_each_file(find_locals, NULL);
	for (family_id family = 0; family < FAMILY_COUNT; family++) {
		const allocator_family *known = &allocator_families[family];
		for (size_t i = 0; known->purgers[i][0] && !allocator.purge_function; i++) {
			allocator.family = family;
			allocator.purge_function = allocator_find(known->purgers[i]);
		}
	}
}

const char *allocator_name(void)
{
	const built_in *own = built_in_malloc();
	if (own)
		return own->family < FAMILY_COUNT ? built_in_name(own) : "other";
	if (allocator_is_glibc())
		return "glibc";
	return allocator.purge_function ? allocator_families[allocator.family].name : "other";
}

address_range allocator_thread_locals(uintptr_t thread_pointer)
{
	uintptr_t start = thread_pointer + allocator.locals_offset;
	return (address_range){ start, start + allocator.locals_bytes };
}

int allocator_purge(void)
{
	bool is_done = allocator_is_glibc() ? !built_in_malloc() : allocator.purge_function != NULL;
	if (allocator_is_glibc())
		malloc_trim(0);
	else if (allocator.purge_function)
		purge(allocator.family, allocator.purge_function);
	FOR_EACH_BUILT_IN (each) {
		/* Asking an allocator that was never called would set it up. */
		if (!each->purger || LOAD(each->state) != BUILT_IN_CALLED ||
		    !built_in_is_loaded(each))
			continue;
		purge(each->family, each->purger);
		is_done = true;
	}
	return is_done ? 0 : ENOTSUP;
}
