#include "runtime/core/real_functions.h"

#include "runtime/core/dynamic.h"
#include "runtime/core/free_filter.h"
#include "runtime/core/loaded_file.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/process.h"
#include "runtime/core/this_thread.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>
#include <unwind.h>

REAL_DECLARE(dlopen);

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
	return (void *)result_as_libc(system_call6(SYS_mmap, (long)start, (long)size_bytes,
						   protection, flags, fd, offset));
}

static int early_munmap(void *start, size_t size_bytes)
{
	return (int)result_as_libc(
		system_call6(SYS_munmap, (long)start, (long)size_bytes, 0, 0, 0, 0));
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

address_range code_range_of(void *function)
{
	loaded_file found;
	if (!loaded_file_find((uintptr_t)function, &found))
		return (address_range){ 0 };
	return (address_range){ found.start, page_ceiling(found.end) };
}

typedef struct {
	const char *name;
	void *address;
} named_function;

static int find_in_library(struct dl_phdr_info *file, size_t file_bytes, void *data)
{
	(void)file_bytes;
	named_function *wanted = data;
	dynamic_tables tables = dynamic_read_file(file);
	const ElfW(Sym) *symbol = dynamic_find(&tables, wanted->name);
	if (!symbol || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || !file->dlpi_name[0] ||
	    range_holds(code_ranges.own, (uintptr_t)symbol))
		return 0;
	wanted->address = (void *)(file->dlpi_addr + symbol->st_value);
	return 1;
}

/*
 * In a library that was loaded late, RTLD_NEXT searches only its own dependencies. This finds what
 * it would have found if the library had been preloaded. It remembers that, because hooking makes
 * the other libraries' symbols lead to the hooks.
 */
static void *find_as_if_preloaded(const char *name)
{
	static struct {
		char name[48];
		void *_Atomic address;
	} known[160];
	named_function found = { name, NULL };
	dynamic_each_file(find_in_library, &found);
	size_t i = 0;
	while (i < COUNT_OF(known) - 1 && known[i].address && strcmp(known[i].name, name) != 0)
		i++;
	if (range_holds(code_ranges.own, (uintptr_t)found.address))
		return known[i].address;
	if (found.address && loader_lock_is_held() && strlen(name) < sizeof(known[i].name)) {
		memcpy(known[i].name, name, strlen(name) + 1);
		known[i].address = found.address;
	}
	return found.address;
}

static void *find_next(const char *name)
{
	return process.is_injected ? find_as_if_preloaded(name) : dlsym(RTLD_NEXT, name);
}

#define FIND(name) ((__typeof__(real_functions.name))find_next(#name))

void real_functions_resolve(void)
{
	code_ranges.own = code_range_of((void *)real_functions_resolve);
	real_function_table found = { FIND(malloc),  FIND(free), FIND(calloc),
				      FIND(realloc), FIND(mmap), FIND(munmap) };
	code_ranges.loader = code_range_of(find_next("__tls_get_addr"));
	code_ranges.executable = code_range_of((void *)getauxval(AT_ENTRY));
	code_ranges.libgcc = code_range_of((void *)_Unwind_Backtrace);
	code_ranges.libc = code_range_of(find_next("gnu_get_libc_version"));
	code_ranges.libpthread = code_range_of(find_next("pthread_getconcurrency"));
	if (!range_holds(code_ranges.libc, (uintptr_t)found.malloc))
		code_ranges.allocator = code_range_of((void *)found.malloc);
	code_ranges.malloc_or_free = smaller((uintptr_t)found.malloc, (uintptr_t)found.free);
	real_functions = found;
}

void *real_function_find(const char *name)
{
	/* A failure allocates its message, which is ours and not the program's. */
	BUSY();
	void *found = find_next(name);
	while (!found && dlerror())
		;
	return found;
}

void *real_function_find_in(const char *path, const char *name)
{
	void *library = REAL(dlopen)(path, RTLD_LAZY | RTLD_NOLOAD);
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

extern INTERNAL real_function_slot __start_dmprof_real[], __stop_dmprof_real[];

#define REDIRECT(member)                                                                           \
	if (strcmp(name, #member) == 0)                                                            \
	__atomic_store_n(&real_functions.member, (__typeof__(real_functions.member))function,      \
			 __ATOMIC_RELEASE)

void real_function_redirect(const char *name, void *function)
{
	REDIRECT(malloc);
	REDIRECT(free);
	REDIRECT(calloc);
	REDIRECT(realloc);
	for (real_function_slot *slot = __start_dmprof_real; slot < __stop_dmprof_real; slot++)
		if (strcmp(name, slot->name) == 0)
			STORE(slot->address, function);
}

void real_functions_fill_all(void)
{
	for (real_function_slot *slot = __start_dmprof_real; slot < __stop_dmprof_real; slot++)
		if (!LOAD(slot->address))
			real_function_fill(slot);
}
