#include "runtime/core/real_functions.h"

#include "runtime/core/free_filter.h"
#include "runtime/core/this_thread.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <unwind.h>

enum {
	EARLY_HEADER_BYTES = 16
};

static struct {
	_Alignas(16) char blocks[16 * 1024];
	_Alignas(16) char helper_block[4096];
	_Atomic size_t used_bytes;
} early;

static void *early_malloc(size_t size_bytes)
{
	if (size_bytes > sizeof(early.blocks))
		return NULL;
	size_t taken_bytes = EARLY_HEADER_BYTES + (size_bytes + 16) / 16 * 16;
	size_t at = atomic_fetch_add(&early.used_bytes, taken_bytes);
	if (at + taken_bytes > sizeof(early.blocks))
		return NULL;
	memcpy(early.blocks + at, &size_bytes, sizeof(size_bytes));
	free_filter_pin((uintptr_t)early.blocks + at + EARLY_HEADER_BYTES);
	return early.blocks + at + EARLY_HEADER_BYTES;
}

static void early_free(void *block)
{
	(void)block;
}

static void *early_calloc(size_t count, size_t size_bytes)
{
	return __builtin_mul_overflow(count, size_bytes, &size_bytes) ? NULL
								      : early_malloc(size_bytes);
}

static void *early_realloc(void *block, size_t size_bytes)
{
	return block ? NULL : early_malloc(size_bytes);
}

static void *early_mmap(void *start, size_t size_bytes, int protection, int flags, int fd,
			off_t offset)
{
	return (void *)syscall(SYS_mmap, start, size_bytes, protection, flags, fd, offset);
}

static int early_munmap(void *start, size_t size_bytes)
{
	return (int)syscall(SYS_munmap, start, size_bytes);
}

real_function_table real_functions = { early_malloc,  early_free, early_calloc,
				       early_realloc, early_mmap, early_munmap };
code_range_table code_ranges;

bool is_early_block(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early.blocks <
	       sizeof(early.blocks) + sizeof(early.helper_block);
}

void *early_block_for_helper(size_t size_bytes)
{
	char *block = early.helper_block + EARLY_HEADER_BYTES;
	if (size_bytes > sizeof(early.helper_block) - EARLY_HEADER_BYTES)
		return NULL;
	memcpy(early.helper_block, &size_bytes, sizeof(size_bytes));
	free_filter_pin((uintptr_t)block);
	return memset(block, 0, size_bytes);
}

size_t early_block_bytes(const void *block)
{
	size_t size_bytes;
	memcpy(&size_bytes, (const char *)block - EARLY_HEADER_BYTES, sizeof(size_bytes));
	return size_bytes;
}

static address_range module_of(void *function)
{
	struct dl_find_object found;
	if (_dl_find_object(function, &found) != 0)
		return (address_range){ 0 };
	return (address_range){ (uintptr_t)found.dlfo_map_start,
				page_ceiling((uintptr_t)found.dlfo_map_end) };
}

#define FIND(name) ((__typeof__(real_functions.name))dlsym(RTLD_NEXT, #name))

void real_functions_resolve(void)
{
	real_function_table found = { FIND(malloc),  FIND(free), FIND(calloc),
				      FIND(realloc), FIND(mmap), FIND(munmap) };
	code_ranges.own = module_of((void *)real_functions_resolve);
	code_ranges.loader = module_of(dlsym(RTLD_NEXT, "__tls_get_addr"));
	code_ranges.libgcc = module_of((void *)_Unwind_Backtrace);
	code_ranges.libc = module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version"));
	if (!range_holds(code_ranges.libc, (uintptr_t)found.malloc))
		code_ranges.allocator = module_of((void *)found.malloc);
	real_functions = found;
}

void *real_function_find(const char *name)
{
	/* A failure allocates its message, which is ours and not the program's. */
	BUSY();
	void *found = dlsym(RTLD_NEXT, name);
	while (!found && dlerror())
		;
	return found;
}

void *real_function_find_in(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *found = library ? dlsym(library, name) : NULL;
	if (library)
		dlclose(library);
	return range_holds(code_ranges.own, (uintptr_t)found) ? NULL : found;
}

void *real_function_fill(real_function_slot *slot)
{
	void *found = real_function_find(slot->name);
	STORE(slot->address, found);
	return found;
}

void real_functions_fill_all(void)
{
	extern INTERNAL real_function_slot __start_dmprof_real[], __stop_dmprof_real[];
	for (real_function_slot *slot = __start_dmprof_real; slot < __stop_dmprof_real; slot++)
		real_function_fill(slot);
}
