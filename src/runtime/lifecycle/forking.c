#include "runtime/lifecycle/forking.h"

#include "runtime/core/allocator.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/schedule.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/script/interpreter.h"
#include "runtime/spans/spans.h"
#include "runtime/track/peak.h"
#include "runtime/track/pools.h"
#include "runtime/track/recorder.h"

#include <dlfcn.h>

/* A child that has allocated less than this before it execs was only a means to run a command. */
enum {
	CHILD_WORK_BYTES = 1 << 20
};

static struct {
	bool has_own_malloc;
	bool warns_of_threads; /* See after_fork_in_parent(). */
	struct {
		uint64_t inherited_bytes; /* What had ever been allocated at the fork. */
		bool owes_helper;
		atomic_bool is_hiding_helper;
	} per_process;
} forking;

void forking_become_child(void)
{
	RESET(forking.per_process);
	helper_after_fork();
	threads_after_fork();
	if (process_has_tables())
		spans_after_fork();
	memory_limit_after_fork();
	descriptors_after_fork();
	diagnostics_after_fork();
	recorder_after_fork();
	peak_after_fork();
	pools_after_fork();
	schedule_after_fork();
	dump_after_fork();
	fatal_signals_after_fork();
	forking.per_process.inherited_bytes = heap_counters_sum().total_bytes;
	process_move(PHASE_ENDING, PHASE_RECORDING);
	/* Only a fork that passed the hook has given the child the connection to `attach`. */
	if (process.is_attached ? !process_writes_dumps() || descriptor_get(DESCRIPTOR_CLIENT) < 0
				: process.phase == PHASE_DETACHING)
		detach_abandon();
	if (settings.no_children)
		recorder_give_up();
}

static void after_fork_in_child(void)
{
	/* After a detach, an unseen seccomp filter may forbid any system call. */
	if (process.is_injected && !process.is_attached)
		return;
	BUSY();
	process_notice_fork();
	if (!process_writes_dumps())
		return;
	/* Starting a thread allocates, and such an allocator may not have opened its locks yet. */
	forking.per_process.owes_helper = forking.has_own_malloc;
	if (!forking.has_own_malloc)
		helper_begin();
}

void forking_finish(void)
{
	if (!forking.per_process.owes_helper)
		return;
	forking.per_process.owes_helper = false;
	helper_begin();
}

/*
 * An interpreter may read /proc/self/stat just after a fork, and warn if it has other threads.
 * So the helper ends until fclose frees that stream, which is the next call that libc makes to
 * free.
 */
static void after_fork_in_parent(void)
{
	if (forking.warns_of_threads && requests_have_server() && helper_has_one_companion() &&
	    helper_suspend()) {
		forking.per_process.is_hiding_helper = true;
		recorder_want_visit(true);
	}
}

void forking_visit(uintptr_t caller_pc)
{
	if (this_thread.busy || !process_is_ours() ||
	    (forking.per_process.is_hiding_helper && !range_holds(code_ranges.libc, caller_pc)))
		return;
	BUSY();
	recorder_want_visit(false);
	if (atomic_exchange(&forking.per_process.is_hiding_helper, false))
		helper_resume();
	diagnostics_flush();
}

bool forking_is_idle_child(void)
{
	return process.is_forked && !dump_count() &&
	       heap_counters_sum().total_bytes - forking.per_process.inherited_bytes <
		       CHILD_WORK_BYTES;
}

static bool is_warned_of_threads(void)
{
	FOR_EACH_INTERPRETER (each) {
		if ((*each)->warns_of_threads && (*each)->warns_of_threads())
			return true;
	}
	return false;
}

void forking_start(bool has_own_malloc)
{
	BUSY();
	forking.has_own_malloc = has_own_malloc;
	forking.warns_of_threads = !has_own_malloc && is_warned_of_threads();
	/*
	 * An allocator registers its own handlers at its first call, and those must run before
	 * ours.
	 */
	if ((process_writes_dumps() || process.is_injected) && !allocator_is_glibc())
		real_functions.free(real_functions.malloc(1));
	pthread_atfork(peak_note_sharing, after_fork_in_parent, after_fork_in_child);
}
