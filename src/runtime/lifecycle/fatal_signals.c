#include "runtime/lifecycle/fatal_signals.h"

#include "capture/proc/listing.h"
#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"
#include "runtime/lifecycle/freeze.h"
#include "runtime/lifecycle/signal_stack.h"
#include "runtime/scan/registers.h"
#include "runtime/spans/spans.h"

#include <string.h>
#include <ucontext.h>

REAL_DECLARE(sigaction);

enum {
	DUMP_STACK_BYTES = 32 * 1024
};

/* An action of the program's, in place of which one of the two handlers below is installed. */
typedef struct {
	void (*handler)(int, siginfo_t *, void *);
	void (*restorer)(void);
	uint64_t mask;
	int flags;
} hidden_action;

static struct {
	atomic_bool is_on;
	bool is_init; /* The first process of a PID namespace dies only of faults. */
	hidden_action hidden[NSIG];
	struct {
		_Atomic pid_t dying_thread;
	} per_process;
} fatal;

static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
	       number == SIGTRAP;
}

static bool is_ignored_by_default(int number)
{
	return number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH;
}

static bool is_fatal(int number)
{
	static const int others[] = { SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU };
	if (is_ignored_by_default(number))
		return false;
	for (size_t i = 0; i < COUNT_OF(others); i++)
		if (number == others[i])
			return false;
	return number > 0 && number < NSIG && (number <= SIGSYS || number >= SIGRTMIN);
}

static void on_fatal_signal(int number, siginfo_t *details, void *context);
static void on_one_shot_signal(int number, siginfo_t *details, void *context);

static bool is_ours(const struct sigaction *action)
{
	return action->sa_sigaction == on_fatal_signal ||
	       action->sa_sigaction == on_one_shot_signal;
}

/* If another thread has set the action since it was read as seen, that one stays. */
static void replace_action(int number, const struct sigaction *action, sighandler_t seen)
{
	struct sigaction old;
	if (REAL(sigaction)(number, action, &old) == 0 && old.sa_handler != seen)
		REAL(sigaction)(number, &old, NULL);
}

static void install_handler(int number)
{
	/* The program's signal stack may be too small for any handler, which ends in SIGSEGV. */
	struct sigaction ours = { .sa_sigaction = on_fatal_signal,
				  .sa_flags = SA_SIGINFO | SA_RESTART |
					      (number == SIGSEGV ? SA_ONSTACK : 0) };
	sigfillset(&ours.sa_mask);
	replace_action(number, &ours, SIG_DFL);
}

/*
 * The kernel has just restored the default action, and crash handlers count on dying of that next.
 */
static void on_one_shot_signal(int number, siginfo_t *details, void *context)
{
	void (*handler)(int, siginfo_t *, void *) = fatal.hidden[number].handler;
	if (fatal.is_on && process_is_ours()) {
		fatal.hidden[number].handler = NULL;
		install_handler(number);
	}
	if (handler)
		handler(number, details, context);
}

void fatal_signals_yield(void)
{
	pid_t dying = fatal.per_process.dying_thread;
	while (dying && dying != SYSTEM_CALL(SYS_gettid))
		system_sleep(SECOND / 2);
}

bool fatal_signals_begin_dying(void)
{
	pid_t none = 0;
	if (!atomic_compare_exchange_strong(&fatal.per_process.dying_thread, &none,
					    (pid_t)SYSTEM_CALL(SYS_gettid)))
		return false;
	freeze_other_threads();
	return true;
}

static void take_last_dump(int number, const ucontext_t *context)
{
	if (!fatal_signals_begin_dying())
		fatal_signals_yield();
	/*
	 * Only a fault can interrupt a thread that holds a lock, and then a dump could wait for
	 * ever.
	 */
	if (this_thread.locks_held || this_thread.is_helper)
		return;
	uintptr_t height =
		(uintptr_t)__builtin_frame_address(0) - (uintptr_t)context->uc_stack.ss_sp;
	bool has_stack = height >= context->uc_stack.ss_size || height >= DUMP_STACK_BYTES;
	if (has_stack)
		spans_end_with_process();
	BUSY();
	static thread_registers own; /* Only one thread gets here, perhaps with little stack. */
	registers_of_signal(&own, context);
	request_send_urgently(&(request){ REQUEST_LAST, "fatal", ENDING_SIGNAL, .number = number,
					  .sender = settings.finds_leaks ? &own : NULL },
			      has_stack);
}

static void on_fatal_signal(int number, siginfo_t *details, void *context)
{
	/*
	 * Code that got past the hooks may take this for a handler to pass its own signals on to.
	 */
	struct sigaction now = { 0 };
	REAL(sigaction)(number, NULL, &now);
	bool is_real_fault = is_fault(number) && details->si_code > 0;
	if (!is_real_fault &&
	    ((!is_ours(&now) && now.sa_handler != SIG_DFL) || SYSTEM_CALL(SYS_getpid) == 1))
		return;
	if (process_is_ours() && process_writes_dumps())
		take_last_dump(number, context);

	signal_set_default(number);
	long pid = SYSTEM_CALL(SYS_getpid), tid = SYSTEM_CALL(SYS_gettid);
	if (SYSTEM_CALL(SYS_rt_tgsigqueueinfo, pid, tid, number, details) != 0)
		SYSTEM_CALL(SYS_tgkill, pid, tid, number);
	/* It arrives as this returns, even after sigsuspend, and before any other signal can. */
	uint64_t mask = ~signal_bit(number);
	memcpy(&((ucontext_t *)context)->uc_sigmask, &mask, sizeof(mask));
}

typedef struct {
	uint64_t pending, stuck;
} signal_search;

static uint64_t read_mask(const char *status, const char *key)
{
	const char *at = strstr(status, key);
	if (!at)
		return 0;
	at += strlen(key);
	return text_read_number(&at, 16);
}

static void note_if_stuck(int folder, const char *tid, void *data)
{
	signal_search *search = data;
	static char status[4096];
	char path[32];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/status", tid);
	system_read_text(folder, output_string(&out), status, sizeof(status));
	/* A signal that a failed write has raised for the helper alone is not the program's. */
	if (strstr(status, "\nState:\tD"))
		search->stuck |= search->pending & read_mask(status, "\nShdPnd:\t") &
				 ~read_mask(status, "\nSigBlk:\t");
}

void fatal_signals_watch(void)
{
	signal_search search = { 0 };
	SYSTEM_CALL(SYS_rt_sigpending, &search.pending, sizeof(search.pending));
	for (int number = 1; number < NSIG; number++) {
		struct sigaction now;
		if (search.pending & signal_bit(number) &&
		    (REAL(sigaction)(number, NULL, &now) != 0 ||
		     now.sa_sigaction != on_fatal_signal))
			search.pending &= ~signal_bit(number);
	}
	if (search.pending && process.per_process.pid != 1)
		listing_read(descriptor_get(DESCRIPTOR_PROC), "self/task", note_if_stuck, &search);
	if (!search.stuck || !fatal_signals_begin_dying())
		return;
	int number = __builtin_ctzll(search.stuck) + 1;
	request_send(&(request){ REQUEST_LAST, "fatal", ENDING_SIGNAL, .number = number });
	signal_die_of(number);
}

void fatal_signals_hide(int number, struct sigaction *action)
{
	if (!is_ours(action))
		return;
	const hidden_action *hidden = &fatal.hidden[number];
	action->sa_sigaction = hidden->handler;
	action->sa_restorer = hidden->restorer;
	action->sa_flags = hidden->flags;
	memcpy(&action->sa_mask, &hidden->mask, sizeof(hidden->mask));
}

static void guard(int number)
{
	struct sigaction now;
	if (REAL(sigaction)(number, NULL, &now) != 0)
		return;
	signal_note_ignored(number, now.sa_handler == SIG_IGN || (now.sa_handler == SIG_DFL &&
								  is_ignored_by_default(number)));
	if (is_ours(&now) || now.sa_handler == SIG_IGN)
		return;
	if (!is_fatal(number) || (fatal.is_init && !is_fault(number)) ||
	    (now.sa_handler != SIG_DFL && !(now.sa_flags & SA_RESETHAND)))
		return;
	fatal.hidden[number] =
		(hidden_action){ now.sa_sigaction, now.sa_restorer, .flags = now.sa_flags };
	memcpy(&fatal.hidden[number].mask, &now.sa_mask, sizeof(uint64_t));
	if (now.sa_handler == SIG_DFL) {
		install_handler(number);
	} else {
		sighandler_t seen = now.sa_handler;
		now.sa_sigaction = on_one_shot_signal;
		replace_action(number, &now, seen);
	}
}

action_change fatal_signals_begin_change(int number)
{
	action_change change = { number, .is_locked = process.is_attached || fatal.is_on };
	change.is_locked = change.is_locked && lock_may_take(LOCK_ACTIONS) && process_is_ours();
	if (change.is_locked)
		change.held = lock_take(LOCK_ACTIONS);
	return change;
}

void fatal_signals_end_change(const action_change *change)
{
	if (!change->is_locked)
		return;
	BUSY();
	if (fatal.is_on)
		guard(change->number);
	lock_release(&change->held);
}

void fatal_signals_start(void)
{
	fatal.is_init = process.per_process.pid == 1;
	signal_stack_add();
	LOCKED(LOCK_ACTIONS);
	fatal.is_on = true;
	for (int number = 1; number < NSIG; number++)
		guard(number);
}

void fatal_signals_stop(void)
{
	if (!fatal.is_on)
		return;
	LOCKED(LOCK_ACTIONS);
	for (int number = 1; number < NSIG; number++) {
		struct sigaction now;
		signal_note_ignored(number, false);
		if (REAL(sigaction)(number, NULL, &now) != 0 || !is_ours(&now))
			continue;
		fatal_signals_hide(number, &now);
		if (now.sa_handler == SIG_DFL && !now.sa_flags)
			signal_set_default(number);
		else
			REAL(sigaction)(number, &now, NULL);
	}
	fatal.is_on = false;
}

void fatal_signals_after_fork(void)
{
	RESET(fatal.per_process);
	if (fatal.is_on && fatal.is_init != (process.per_process.pid == 1)) {
		fatal_signals_stop();
		fatal_signals_start();
	}
}
