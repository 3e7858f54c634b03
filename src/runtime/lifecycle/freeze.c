#include "runtime/lifecycle/freeze.h"

#include "runtime/core/lock.h"
#include "runtime/core/requests.h"
#include "runtime/core/signals.h"
#include "runtime/track/thread.h"

#include <signal.h>
#include <string.h>
#include <ucontext.h>

/* The thread-local variables of the thread that ends the process. */
static const void *_Atomic freezer;

/* The kernel gives it to a thread that has none pending; or to the next that can take it. */
static void signal_next_thread(void)
{
	SYSTEM_CALL(SYS_kill, process.per_process.pid, SIGNAL_SET_IDS);
}

static void stop_here(int number, siginfo_t *details, void *context)
{
	(void)number, (void)details;
	signal_next_thread();
	/*
	 * A thread from a bare clone has its creator's variables, and must not stop that one too.
	 */
	if (LOAD(freezer) == &this_thread) {
		while (!freeze_is_ending)
			system_sleep(SECOND / 2);
	} else {
		/*
		 * The dump needs the helper and our locks, and a scan the block that realloc is
		 * moving.
		 */
		bool is_resizing = this_thread.state && LOAD(this_thread.state->is_resizing);
		this_thread.must_freeze = !this_thread.is_helper;
		if (!this_thread.locks_held && !(is_resizing && settings.finds_leaks))
			freeze_if_due();
	}
	memset(&((ucontext_t *)context)->uc_sigmask, 0xff, sizeof(uint64_t));
}

uint64_t freeze_other_threads(void)
{
	uint64_t all = ~UINT64_C(0), mask = 0;
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	STORE(freezer, &this_thread);
	if (!signal_take_over(SIGNAL_SET_IDS, stop_here))
		return mask;
	/* Those that are known come first, since that is quickest. */
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		if (state != this_thread.state && LOAD(state->tid))
			SYSTEM_CALL(SYS_tgkill, process.per_process.pid, LOAD(state->tid),
				    SIGNAL_SET_IDS);
	for (unsigned count = process_thread_count() ?: 3; count > 1U + requests_have_server();
	     count--)
		signal_next_thread();
	return mask;
}

void freeze_end(uint64_t mask)
{
	freeze_is_ending = true;
	signals_set_mask(mask | signal_bit(SIGNAL_SET_IDS));
}
