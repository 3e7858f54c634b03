/* The calls that set or report a signal's action. They hide the handler of fatal_signals.h. */
#include "runtime/core/real_functions.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/signal_stack.h"

REAL_DECLARE(sigaction);
REAL_DECLARE(sigaltstack);

static int exchange(int number, const struct sigaction *action, struct sigaction *old)
{
	int result = REAL(sigaction)(number, action, old);
	if (result == 0 && old)
		fatal_signals_hide(number, old);
	return result;
}

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	if (!action)
		return exchange(number, NULL, old);
	CHANGING_ACTION(number);
	return exchange(number, action, old);
}

EXPORTED extern __typeof__(sigaction) __sigaction __THROW __attribute__((alias("sigaction")));

static sighandler_t hide(int number, sighandler_t old_handler)
{
	struct sigaction old = { .sa_handler = old_handler };
	fatal_signals_hide(number, &old);
	return old.sa_handler;
}

/* glibc's own forms of signal() reach the kernel without passing the hook above. */
#define DEFINE_HOOK(name)                                                                          \
	REAL_DECLARE(name);                                                                        \
	EXPORTED sighandler_t name(int number, sighandler_t handler)                               \
	{                                                                                          \
		CHANGING_ACTION(number);                                                           \
		return hide(number, REAL(name)(number, handler));                                  \
	}

/* glibc has it, but declares it only for old standards. */
EXPORTED sighandler_t bsd_signal(int number, sighandler_t handler);

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
DEFINE_HOOK(signal)
DEFINE_HOOK(bsd_signal)
DEFINE_HOOK(ssignal)
DEFINE_HOOK(sysv_signal)
DEFINE_HOOK(__sysv_signal)

REAL_DECLARE(sigset);

/* It reads and changes the thread's mask too, which the lock would undo. */
EXPORTED sighandler_t sigset(int number, sighandler_t handler)
{
	sighandler_t old = hide(number, REAL(sigset)(number, handler));
	CHANGING_ACTION(number);
	return old;
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *old)
{
	int result = REAL(sigaltstack)(stack, old);
	if (result == 0 && old && signal_stack_is_ours(old))
		*old = (stack_t){ .ss_flags = SS_DISABLE };
	return result;
}
