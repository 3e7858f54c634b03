#include "runtime/lifecycle/ending.h"

#include "runtime/core/diagnostics.h"
#include "runtime/core/settings.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/forking.h"
#include "runtime/lifecycle/freeze.h"
#include "runtime/scan/registers.h"
#include "runtime/script/interpreter.h"
#include "runtime/spans/events.h"
#include "runtime/spans/spans.h"
#include "runtime/track/thread.h"

#include <stdlib.h>

enum {
	CHILD_WORK_NANOSECONDS = 5 * MILLISECOND,
	CHILD_DUMP_STACKS = 500,
	DUMP_NANOSECONDS_PER_STACK = 1000,
};

/* On the monotonic clock. */
static uint64_t last_failed_exec;

static bool freezes_at_exit;

void request_send_if_recording(request asked)
{
	BUSY();
	if (process_writes_dumps())
		request_send(&asked);
	diagnostics_flush();
}

static uint64_t process_cpu_nanoseconds(void)
{
	struct timespec used = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * (uint64_t)SECOND + used.tv_nsec;
}

/*
 * Its dump would be its parent's over again, at a cost that every such child would pay. One that
 * has worked for longer than a dump takes, such as a database's saver, can afford it.
 */
static bool exits_without_dump(void)
{
	uint64_t stacks = table_last(&bucket_table);
	return !settings.finds_leaks && forking_is_idle_child() && !events_have_checkpoints() &&
	       stacks > CHILD_DUMP_STACKS &&
	       process_cpu_nanoseconds() <
		       CHILD_WORK_NANOSECONDS + stacks * DUMP_NANOSECONDS_PER_STACK;
}

static bool has_work(void)
{
	return process_is_watched() || diagnostics_are_pending();
}

static void ending_exit(void)
{
	/* After a detach, an unseen seccomp filter may forbid any system call. */
	if (!has_work() || !process_is_ours())
		return;
	fatal_signals_yield();
	if (process_writes_dumps())
		spans_end_with_process();
	thread_registers own;
	if (settings.finds_leaks)
		registers_of_caller(&own);
	request_send_if_recording((request){ REQUEST_LAST, exits_without_dump() ? NULL : "exit",
					     .ending = ENDING_EXIT,
					     .sender = settings.finds_leaks ? &own : NULL });
	fatal_signals_yield();
}

void ending_exit_at_once(void)
{
	if (process_writes_dumps() && process_is_ours())
		fatal_signals_begin_dying();
	ending_exit();
}

static void exit_after_destructors(int status, void *data)
{
	(void)status, (void)data;
	bool freezes = freezes_at_exit && process_writes_dumps() && process_is_ours();
	uint64_t mask = freezes ? freeze_other_threads() : 0;
	ending_exit();
	if (freezes)
		freeze_end(mask);
}

void ending_start(void)
{
	BUSY();
	FOR_EACH_INTERPRETER (each)
		freezes_at_exit |= (*each)->strands_threads && (*each)->strands_threads();
	at_quick_exit(ending_exit);
	/*
	 * The loader's handler, which runs every destructor, is registered later and so runs
	 * earlier.
	 */
	on_exit(exit_after_destructors, NULL);
}

void ending_before_exec(const char *obstacle)
{
	if (!has_work() || !process_is_ours())
		return;
	fatal_signals_yield();
	/* A search of PATH may fail many times in a row. */
	uint64_t birth = process.per_process.birth;
	bool is_retry = last_failed_exec > birth &&
			birth + process_age() - last_failed_exec < 100 * MILLISECOND;
	bool dumps = !is_retry && !forking_is_idle_child(), scans = dumps && settings.finds_leaks;
	thread_registers own;
	if (scans) {
		registers_of_caller(&own);
		/* The hooks' frames may have the only pointers to the arguments of exec. */
		uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
		own.general = (address_range){ frame, larger(frame, own.sp) };
	}
	request_send_if_recording((request){ REQUEST_LAST, dumps ? "exec" : NULL,
					     obstacle ? ENDING_STOPPED : ENDING_EXEC,
					     .cause = obstacle, .sender = scans ? &own : NULL });
}

void ending_exec_failed(void)
{
	if (!has_work() || !process_is_ours())
		return;
	last_failed_exec = process.per_process.birth + process_age();
	request_send_if_recording((request){ .type = REQUEST_BEGIN });
}
