#include "runtime/lifecycle/memory_limit.h"

#include "capture/sys/arena.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/footprint.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"
#include "runtime/lifecycle/signal_stack.h"
#include "runtime/track/recorder.h"
#include "runtime/track/tables.h"

#include <sys/resource.h>

static struct {
	struct {
		_Atomic uint32_t is_giving_way;
	} per_process;
} memory_limit;

void memory_limit_refresh(void)
{
	recorder_set_limited(system_limit(RLIMIT_AS) != UINT64_MAX ||
			     system_limit(RLIMIT_DATA) != UINT64_MAX);
	if (!recorder.is_limited || this_thread.is_helper)
		return;
	signal_stack_shrink();
	if (process_writes_dumps())
		arena_keep_reserve();
}

/* Returns the room that a limit would leave without our tables; UINT64_MAX if there is no limit. */
static uint64_t room_without_us(int resource, uint64_t used_bytes)
{
	uint64_t limit_bytes = system_limit(resource);
	used_bytes -= smaller(used_bytes, arena_unmappable_bytes());
	return limit_bytes == UINT64_MAX ? UINT64_MAX
					 : limit_bytes - smaller(limit_bytes, used_bytes);
}

/*
 * Returns the message for the tighter limit, or NULL if the allocation would fail without us too.
 */
static const char *find_cause(size_t size_bytes)
{
	footprint used = footprint_now();
	uint64_t address_room = room_without_us(RLIMIT_AS, used.virtual_bytes);
	uint64_t data_room = room_without_us(RLIMIT_DATA, used.data_bytes);
	uint64_t room_bytes = smaller(address_room, data_room);
	if (room_bytes == UINT64_MAX || size_bytes > room_bytes)
		return NULL;
	return address_room <= data_room
		       ? "the program needs dmprof's memory, under its limit on address space (RLIMIT_AS, ulimit -v)"
		       : "the program needs dmprof's memory, under its limit on data (RLIMIT_DATA, ulimit -d)";
}

bool memory_limit_give_way(size_t size_bytes)
{
	if (!process_is_prepared() || this_thread.busy || !lock_may_take(LOCK_REQUESTS) ||
	    !process_is_ours())
		return false;
	SIGNALS_BLOCKED();
	BUSY();
	signal_stack_shrink();
	while (atomic_exchange(&memory_limit.per_process.is_giving_way, true))
		futex_wait(&memory_limit.per_process.is_giving_way, true);

	const char *cause = process_has_tables() ? find_cause(size_bytes) : NULL;
	if (cause) {
		bool was_recording = process_writes_dumps();
		if (was_recording)
			request_send(&(request){ REQUEST_LAST, "limit", ENDING_STOPPED,
						 .cause = cause });
		recorder_give_up();
		request_send(&(request){ .type = REQUEST_WAIT });
		tables_release();
		if (was_recording)
			diagnostics_print("recording stopped:", cause, 0);
	}
	memory_limit.per_process.is_giving_way = false;
	futex_wake(&memory_limit.per_process.is_giving_way);
	/* Another thread may have given way since this one's allocation failed. */
	return !process_has_tables() && recorder.is_limited;
}

void memory_limit_after_fork(void)
{
	RESET(memory_limit.per_process);
}
