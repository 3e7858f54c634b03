/* Signals' actions, masks and delivery. */
#include "steps.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const int signals[] = { SIGUSR1, SIGUSR2, SIGQUIT, SIGBUS, SIGFPE, SIGWINCH, SIGURG, 40 };
static volatile sig_atomic_t deliveries;

static void on_signal(int number)
{
	deliveries += number > 0;
}

void step_signal_action(void)
{
	static void (*const handlers[])(int) = { SIG_DFL, SIG_IGN, on_signal, on_signal };
	static const int flags[] = { 0, SA_RESTART, SA_NODEFER, SA_RESETHAND, SA_ONSTACK };
	struct sigaction action = { .sa_handler = PICK(handlers) }, before;
	action.sa_flags = PICK(flags);
	sigaddset(&action.sa_mask, PICK(signals));
	int number = PICK(signals);
	if (random_below(3))
		sigaction(number, &action, &before);
	else
		before.sa_handler = signal(number, action.sa_handler);
	report("signal %d had the default action: %d", number, before.sa_handler == SIG_DFL);
}

void step_signal_self(void)
{
	int number = PICK(signals);
	struct sigaction action;
	sigaction(number, NULL, &action);
	if (action.sa_handler == SIG_DFL)
		signal(number, on_signal);
	deliveries = 0;
	if (random_below(2))
		raise(number);
	else
		kill(getpid(), number);
	report("signal %d was handled %d times", number, deliveries);
}

/* A signal that every thread blocks stays pending, unless there is a thread that does not. */
void step_signal_pending(void)
{
	int number = PICK(signals);
	sigset_t one, before;
	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(SIG_BLOCK, &one, &before);
	/*
	 * The kernel discards an ignored signal unless the main thread blocks it, as it does here.
	 */
	sigqueue(getpid(), number, (union sigval){ .sival_int = 5 });
	pause_briefly();
	siginfo_t taken = { 0 };
	int result = sigtimedwait(&one, &taken, &(struct timespec){ 0 });
	report("takes signal %d with value %d", result, taken.si_value.sival_int);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static unsigned long long bits_of(const sigset_t *set)
{
	unsigned long long bits = 0;
	for (int number = 1; number < NSIG; number++)
		bits |= (unsigned long long)(sigismember(set, number) == 1) << (number - 1);
	return bits;
}

void step_list_signals(void)
{
	/* glibc adds a flag of its own to whatever action is set, which changes no behaviour. */
	const unsigned public_flags =
		SA_RESTART | SA_NODEFER | SA_RESETHAND | SA_ONSTACK | SA_SIGINFO;
	char text[1900] = "";
	size_t length = 0;
	for (int number = 1; number < NSIG && length < sizeof(text) - 60; number++) {
		struct sigaction action;
		if (sigaction(number, NULL, &action) < 0)
			continue;
		unsigned flags = action.sa_flags & public_flags;
		const char *handler = action.sa_handler == SIG_DFL     ? "default"
				      : action.sa_handler == SIG_IGN   ? "ignored"
				      : action.sa_handler == on_signal ? "handled"
								       : "other";
		if (action.sa_handler != SIG_DFL || flags)
			length += snprintf(text + length, 60, ", %d %s %#x %#llx", number, handler,
					   flags, bits_of(&action.sa_mask));
	}
	sigset_t mask;
	stack_t stack;
	sigprocmask(SIG_BLOCK, NULL, &mask);
	sigaltstack(NULL, &stack);
	report("mask %#llx, signal stack of %zu bytes%s", bits_of(&mask), stack.ss_size, text);
}
