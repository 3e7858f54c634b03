#include "runtime/core/signals.h"

#include <signal.h>
#include <time.h>

/*
 * The signals that the program ignores. The kernel drops such a signal as it is sent, unless the
 * thread that it is meant for blocks it. Then it wakes another thread, whose epoll_wait() fails.
 */
static _Atomic uint64_t ignored;

void signal_note_ignored(int number, bool is_ignored)
{
	if (is_ignored)
		ignored |= signal_bit(number);
	else
		ignored &= ~signal_bit(number);
}

void signal_set_default(int number)
{
	/* The kernel's struct sigaction is at most four words, and all zeros is the default. */
	SYSTEM_CALL(SYS_rt_sigaction, number, &(uint64_t[4]){ 0 }, NULL, sizeof(uint64_t));
}

void signal_die_of(int number)
{
	signal_set_default(number);
	signals_set_mask(~signal_bit(number));
	SYSTEM_CALL(SYS_kill, SYSTEM_CALL(SYS_getpid), number);
}

bool signal_take_over(int number, void (*handler)(int, siginfo_t *, void *))
{
	/* The kernel's form. glibc has set the restorer, if the processor needs one. */
	struct {
		void (*handler)(int, siginfo_t *, void *);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} action = { 0 }, preemption = { 0 };
	if (SYSTEM_CALL(SYS_rt_sigaction, number, NULL, &action, sizeof(action.mask)) != 0 ||
	    !action.handler)
		return false;
	action.handler = handler;
	/*
	 * A program's signal stack may be too small for any handler. But Go, which takes SIGURG on
	 * that stack, has no room on a goroutine's.
	 */
	SYSTEM_CALL(SYS_rt_sigaction, SIGURG, NULL, &preemption, sizeof(action.mask));
	action.flags = (action.flags & ~SA_ONSTACK) | (preemption.flags & SA_ONSTACK);
	action.mask = ~UINT64_C(0);
	return SYSTEM_CALL(SYS_rt_sigaction, number, &action, NULL, sizeof(action.mask)) == 0;
}

bool signals_defer(uint64_t *old_mask)
{
	/* The kernel kills a process for a fault whose signal is blocked. */
	uint64_t deferred = ~(ignored | signal_bit(SIGNAL_SET_IDS) | signal_bit(SIGSEGV) |
			      signal_bit(SIGBUS) | signal_bit(SIGTRAP) | signal_bit(SIGSYS));
	return SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &deferred, old_mask, sizeof(deferred)) ==
	       0;
}

void signals_set_mask(uint64_t mask)
{
	/* Even if calls have been forbidden meanwhile. */
	system_call6(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof(mask), 0, 0);
}

void signals_block_for_good(void)
{
	uint64_t all = ~signal_bit(SIGNAL_SET_IDS);
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof(all));
}

signal_state signals_block(void)
{
	signal_state saved = { 0 };
	uint64_t all = ~(ignored | signal_bit(SIGNAL_SET_IDS));
	saved.is_saved =
		SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &all, &saved.mask, sizeof(all)) == 0;
	SYSTEM_CALL(SYS_rt_sigpending, &saved.pending, sizeof(all));
	return saved;
}

void signals_restore(const signal_state *saved)
{
	uint64_t raised = (signal_bit(SIGPIPE) | signal_bit(SIGXFSZ)) & ~saved->pending;
	siginfo_t sender = { 0 };
	while (raised && SYSTEM_CALL(SYS_rt_sigtimedwait, &raised, &sender, &(struct timespec){ 0 },
				     sizeof(raised)) > 0) {
		raised &= ~signal_bit(sender.si_signo);
		/* The kernel raises them in our own name; one from anyone else is the program's. */
		long pid = SYSTEM_CALL(SYS_getpid);
		if (sender.si_pid != pid)
			SYSTEM_CALL(SYS_kill, pid, sender.si_signo);
	}
	if (saved->is_saved)
		signals_set_mask(saved->mask);
}
