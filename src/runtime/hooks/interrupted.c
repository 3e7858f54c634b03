#include "runtime/hooks/interrupted.h"

#include "runtime/core/allocator.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/this_thread.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

REAL_DECLARE(fork);

enum {
	FRAME_LIMIT = 32
};

typedef struct {
	unsigned frame_count;
	bool has_passed_signal;
	address_range allocator; /* It is empty unless the allocator is glibc's. */
	bool is_in_holder;
} search;

/*
 * Since glibc 2.42, malloc and free leave no frame of their own on their slow paths. Those have no
 * exported names, but lie in one stretch of code with the functions that do.
 */
static address_range find_allocator_code(void)
{
	uintptr_t first = code_ranges.malloc_or_free;
	const struct link_map *libc = dynamic_file_at((void *)first);
	dynamic_tables tables = dynamic_read(libc->l_addr, libc->l_ld);
	address_range code = { 0, first + 1 };
	for (size_t i = 0, count = dynamic_symbol_count(&tables); i < count; i++) {
		const char *name = tables.names + tables.symbols[i].st_name;
		uintptr_t start = libc->l_addr + tables.symbols[i].st_value;
		if (strcmp(name, "malloc_info") == 0)
			code.end = larger(code.end, start);
		else if (start < first && start > libc->l_addr && !strstr(name, "morecore"))
			code.start = larger(code.start, start + tables.symbols[i].st_size);
	}
	return code;
}

static _Unwind_Reason_Code look(struct _Unwind_Context *context, void *data)
{
	search *found = data;
	int was_interrupted;
	_Unwind_GetIPInfo(context, &was_interrupted);
	if (was_interrupted && !found->has_passed_signal && allocator_is_glibc())
		found->allocator = find_allocator_code();
	found->has_passed_signal |= was_interrupted;
	uintptr_t function = _Unwind_GetRegionStart(context);
	found->is_in_holder = found->has_passed_signal && (function == (uintptr_t)REAL(fork) ||
							   range_holds(found->allocator, function));
	return found->is_in_holder || ++found->frame_count == FRAME_LIMIT ? _URC_END_OF_STACK
									  : _URC_NO_REASON;
}

bool lock_holder_is_interrupted(void)
{
	/* A handler runs with its signal blocked, which spares most callers the search. */
	uint64_t blocked = 0;
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof(blocked));
	if (!blocked)
		return false;

	search found = { 0 };
	BUSY();
	_Unwind_Backtrace(look, &found);
	return found.is_in_holder;
}
