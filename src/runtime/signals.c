#include "runtime/signals.h"

#include <signal.h>
#include <time.h>

enum {
	SIGNAL_SET_IDS = 33
};

signal_state signals_block(void)
{
	signal_state saved = { 0 };
	uint64_t all = ~signal_bit(SIGNAL_SET_IDS);
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &all, &saved.mask, sizeof(all));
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
	SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &saved->mask, NULL, sizeof(raised));
}
