/* The mmap family. glibc's own calls never come here; a dump recognizes those by their content. */
#include "runtime/core/real_functions.h"
#include "runtime/dump/dump.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/script/interpreter.h"
#include "runtime/track/pools.h"
#include "runtime/track/regions.h"

#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

REAL_DECLARE(brk);
REAL_DECLARE(madvise);
REAL_DECLARE(mremap);
REAL_DECLARE(sbrk);
REAL_DECLARE(shmat);
REAL_DECLARE(shmdt);

static bool is_page_range(const void *start, size_t size_bytes)
{
	return (uintptr_t)start % page_size() == 0 && size_bytes < UINT64_C(1) << USER_ADDRESS_BITS;
}

/* After a call has failed, whether it should be tried again because the runtime has given way. */
static bool makes_room(size_t size_bytes)
{
	return errno == ENOMEM && memory_limit_give_way(size_bytes);
}

EXPORTED void *mmap(void *wanted, size_t size_bytes, int protection, int flags, int fd,
		    off_t offset)
{
	runtime_prepare();
	if (flags & MAP_FIXED)
		regions_release(size_bytes, CALLER_PC());
	void *start = real_functions.mmap(wanted, size_bytes, protection, flags, fd, offset);
	if (start == MAP_FAILED && makes_room(size_bytes))
		start = real_functions.mmap(wanted, size_bytes, protection, flags, fd, offset);
	if (start == MAP_FAILED)
		return start;
	built_in_hooks_notice_mapping(CALLER_PC());
	if (interpreters_notice_mapping((uintptr_t)start, size_bytes, CALLER_PC()))
		regions_add_for_allocator((uintptr_t)start, size_bytes);
	else
		regions_add((region){ (uintptr_t)start, .is_file = !(flags & MAP_ANONYMOUS),
				      .is_unreserved = flags & MAP_NORESERVE,
				      .is_inaccessible = protection == PROT_NONE },
			    size_bytes, &CALLER());
	return start;
}

EXPORTED void *mmap64(void *wanted, size_t size_bytes, int protection, int flags, int fd,
		      off64_t offset) __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size_bytes)
{
	runtime_prepare();
	INTERPRETERS_CALL(before_unmapping);
	if (is_page_range(start, size_bytes))
		regions_remove((uintptr_t)start, size_bytes, CALLER_PC());
	return real_functions.munmap(start, size_bytes);
}

typedef struct {
	void *start, *wanted, *moved;
	size_t old_bytes, new_bytes;
	int flags;
} remapping;

static bool remap_vacates(void *data)
{
	remapping *call = data;
	call->moved = REAL(mremap)(call->start, call->old_bytes, call->new_bytes, call->flags,
				   call->wanted);
	return call->moved != MAP_FAILED && !(call->flags & MREMAP_DONTUNMAP);
}

EXPORTED void *mremap(void *start, size_t old_bytes, size_t new_bytes, int flags, ...)
{
	remapping call = { start, .old_bytes = old_bytes, .new_bytes = new_bytes, .flags = flags };
	va_list rest;
	va_start(rest, flags);
	call.wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
	va_end(rest);

	runtime_prepare();
	region old = regions_after((uintptr_t)start);
	if (!old.bucket || old.start > (uintptr_t)start)
		old = (region){ .is_file = true };
	if (is_page_range(start, old_bytes) && new_bytes < old_bytes)
		regions_release(old_bytes - new_bytes, CALLER_PC());
	regions_remove_if((uintptr_t)start, old_bytes, remap_vacates, &call);
	if (call.moved == MAP_FAILED && flags & MREMAP_MAYMOVE &&
	    makes_room(new_bytes - smaller(new_bytes, old_bytes)))
		remap_vacates(&call);
	if (call.moved == MAP_FAILED)
		return MAP_FAILED;
	size_t kept_bytes = call.moved == start ? smaller(old_bytes, new_bytes) : 0;
	if (kept_bytes < old_bytes)
		pools_forget_range((uintptr_t)start + kept_bytes, old_bytes - kept_bytes);
	regions_add((region){ (uintptr_t)call.moved, .name = old.name, .is_file = old.is_file,
			      .is_unreserved = old.is_unreserved },
		    new_bytes, &CALLER());
	return call.moved;
}

EXPORTED int madvise(void *start, size_t size_bytes, int advice)
{
	runtime_prepare();
	if (advice == MADV_DONTNEED || advice == MADV_FREE || advice == MADV_REMOVE ||
	    advice == MADV_PAGEOUT)
		regions_release(size_bytes, CALLER_PC());
	if (advice == MADV_FREE)
		dump_note_lazy_free();
	return REAL(madvise)(start, size_bytes, advice);
}

/* Whether a kernel that can name mappings would take this name. */
static bool is_mapping_name(const char *name)
{
	enum {
		NAME_BYTES_LIMIT = 80
	};
	for (const char *at = name; at < name + NAME_BYTES_LIMIT; at++) {
		bool is_new_page = at == name || (uintptr_t)at % page_size() == 0;
		if (is_new_page && !system_can_read((const void *)page_floor((uintptr_t)at)))
			return false;
		if (*at < ' ' || *at > '~' || strchr("\\`$[]", *at))
			return !*at;
	}
	return false;
}

void mmap_hooks_notice_name(uintptr_t start, size_t size_bytes, const char *name)
{
	if (process_is_watched() && is_page_range((void *)start, size_bytes) &&
	    (!name || is_mapping_name(name)))
		regions_set_name(start, page_ceiling(start + size_bytes),
				 name && *name ? name : NULL);
}

static void note_break(uintptr_t old_end, uintptr_t new_end, const call_site *caller)
{
	old_end = page_ceiling(old_end);
	new_end = page_ceiling(new_end);
	if (new_end > old_end)
		regions_add((region){ .start = old_end }, new_end - old_end, caller);
	else
		regions_set((region){ .start = new_end, .end = old_end });
}

EXPORTED void *sbrk(intptr_t change_bytes)
{
	runtime_prepare();
	if (change_bytes < 0)
		regions_release(-(size_t)change_bytes, CALLER_PC());
	char *old_end = GIVING_WAY(REAL(sbrk)(change_bytes), (void *)-1, change_bytes);
	if (change_bytes && old_end != (void *)-1)
		note_break((uintptr_t)old_end, (uintptr_t)old_end + change_bytes, &CALLER());
	return old_end;
}

EXPORTED int brk(void *new_end)
{
	runtime_prepare();
	uintptr_t old_end = SYSTEM_CALL(SYS_brk, 0);
	if (new_end)
		regions_release(old_end - smaller(old_end, (uintptr_t)new_end), CALLER_PC());
	int result = GIVING_WAY(REAL(brk)(new_end), -1, (uintptr_t)new_end - old_end);
	note_break(old_end, SYSTEM_CALL(SYS_brk, 0), &CALLER());
	return result;
}

EXPORTED void *shmat(int id, const void *wanted, int flags)
{
	runtime_prepare();
	void *start = REAL(shmat)(id, wanted, flags);
	if (start == (void *)-1 && makes_room(0))
		start = REAL(shmat)(id, wanted, flags);
	struct shmid_ds segment = { 0 };
	if (start != (void *)-1 && SYSTEM_CALL(SYS_shmctl, id, IPC_STAT, &segment) == 0)
		regions_add((region){ (uintptr_t)start, .is_file = true }, segment.shm_segsz,
			    &CALLER());
	return start;
}

EXPORTED int shmdt(const void *start)
{
	runtime_prepare();
	region old = regions_after((uintptr_t)start);
	if (old.start != (uintptr_t)start)
		return REAL(shmdt)(start);
	regions_remove(old.start, old.end - old.start, CALLER_PC());
	int result = REAL(shmdt)(start);
	if (result != 0)
		regions_set(old);
	return result;
}
