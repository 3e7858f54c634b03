#include "runtime/next.h"

#include "runtime/samples.h"
#include "runtime/thread.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <unwind.h>

enum {
	EARLY_HEADER_BYTES = 16
};

static _Alignas(16) char early_blocks[16 * 1024];
static _Atomic size_t early_bytes;

static void *early_malloc(size_t size_bytes)
{
	if (size_bytes > sizeof(early_blocks))
		return NULL;
	size_t taken_bytes = EARLY_HEADER_BYTES + (size_bytes + 16) / 16 * 16;
	size_t at = atomic_fetch_add(&early_bytes, taken_bytes);
	if (at + taken_bytes > sizeof(early_blocks))
		return NULL;
	memcpy(early_blocks + at, &size_bytes, sizeof(size_bytes));
	samples_watch((uintptr_t)early_blocks + at + EARLY_HEADER_BYTES);
	return early_blocks + at + EARLY_HEADER_BYTES;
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

next_functions next = { early_malloc,  early_free, early_calloc,
			early_realloc, early_mmap, early_munmap };
known_code code;

bool next_is_early_block(const void *block)
{
	return (uintptr_t)block - (uintptr_t)early_blocks < sizeof(early_blocks);
}

size_t next_early_block_bytes(const void *block)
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

#define FIND(name) ((__typeof__(next.name))dlsym(RTLD_NEXT, #name))

void next_resolve(void)
{
	next_functions found = { FIND(malloc),  FIND(free), FIND(calloc),
				 FIND(realloc), FIND(mmap), FIND(munmap) };
	code.own = module_of((void *)next_resolve);
	code.loader = module_of(dlsym(RTLD_NEXT, "__tls_get_addr"));
	code.libgcc = module_of((void *)_Unwind_Backtrace);
	if (!range_holds(module_of(dlsym(RTLD_NEXT, "gnu_get_libc_version")),
			 (uintptr_t)found.malloc))
		code.allocator = module_of((void *)found.malloc);
	next = found;
}

void *next_find(const char *name)
{
	/* A failure allocates its message, which is ours and not the program's. */
	bool was_busy = this_thread.busy;
	this_thread.busy = true;
	int saved_errno = errno;
	void *found = dlsym(RTLD_NEXT, name);
	while (!found && dlerror())
		;
	errno = saved_errno;
	this_thread.busy = was_busy;
	return found;
}

void *next_find_in(const char *path, const char *name)
{
	void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
	void *found = library ? dlsym(library, name) : NULL;
	if (library)
		dlclose(library);
	return range_holds(code.own, (uintptr_t)found) ? NULL : found;
}

void *next_fill(next_slot *slot)
{
	void *found = next_find(slot->name);
	STORE(slot->address, found);
	return found;
}

void next_fill_all(void)
{
	extern INTERNAL next_slot __start_dmprof_next[], __stop_dmprof_next[];
	for (next_slot *slot = __start_dmprof_next; slot < __stop_dmprof_next; slot++)
		next_fill(slot);
}
