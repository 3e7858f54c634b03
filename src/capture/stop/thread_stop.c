#include "capture/stop/thread_stop.h"

#include "capture/proc/proc_stat.h"
#include "capture/stop/transfer.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	POLL_NANOSECONDS = 20000,
	/* A timer may fire this late on any busy machine. */
	UNNOTICED_NANOSECONDS = 10000000,
	/* The kernel itself rounds a socket's timeout up, by as much as an eighth. */
	UNNOTICED_RATIO = 64,
	WAKING_NANOSECONDS = 200000000,
	RING_WAITS = 1, /* IORING_ENTER_GETEVENTS */
	STOP_FOR_CALL = SIGTRAP | 0x80,
	STOP_AS_ASKED = SIGTRAP | PTRACE_EVENT_STOP << 8,
};

/* These wait for a number of events, but a stop makes them return what they have so far. */
static bool gathers_events(const waiting_call *call)
{
	const uint64_t *arguments = call->arguments;
	if (call->number == __NR_io_uring_enter)
		return arguments[3] & RING_WAITS && ((int)arguments[1] || (int)arguments[2] > 1);
	return (call->number == __NR_io_getevents || call->number == __NR_io_pgetevents) &&
	       arguments[1] > 1;
}

static bool is_in_wrapper(const waiting_call *call, const stop_rules *rules)
{
	return range_holds(rules->wrappers[0], call->pc) ||
	       range_holds(rules->wrappers[1], call->pc);
}

static bool may_interrupt_call(thread_stop *thread, const stop_rules *rules)
{
	tracee *traced = &thread->traced;
	thread->sleep = (thread_sleep){ 0 };
	tracee_look(traced);
	transfer_traits transfer = transfer_describe(traced);
	if ((transfer.may_be_cut_short || gathers_events(&traced->call)) &&
	    !rules->may_cut_calls_short)
		return false;
	uint64_t timeout = transfer.timeout_nanoseconds ?: timeout_of_call(traced);
	if (timeout <= UNNOTICED_NANOSECONDS)
		return true;
	thread_sleep sleep = timeout_find_sleep(traced);
	uint64_t slept = sleep.since ? timeout_now() - sleep.since : 0;
	if (transfer.timeout_nanoseconds || !is_in_wrapper(&traced->call, rules))
		return rules->may_renew_timeouts ||
		       slept <= UNNOTICED_NANOSECONDS + timeout / UNNOTICED_RATIO;
	if (slept <= UNNOTICED_NANOSECONDS)
		return true;
	/* A call that is about to end could be mistaken for the next one. */
	if (slept + UNNOTICED_NANOSECONDS / 4 > timeout && slept < timeout + UNNOTICED_NANOSECONDS)
		return rules->may_renew_timeouts;
	thread->sleep = sleep;
	return true;
}

bool thread_stop_is_harmless(thread_stop *thread, stop_rules *rules)
{
	const tracee *traced = &thread->traced;
	struct spared_thread *spared = &rules->spared[traced->tid % COUNT_OF(rules->spared)];
	/*
	 * A thread that has just been woken seems to run, but stays in its call until it has a CPU.
	 */
	bool may_be_waking = spared->tid == traced->tid && timeout_now() < spared->until &&
			     timeout_count_sleeps(traced) == spared->sleep_count;
	if (may_interrupt_call(thread, rules))
		return !may_be_waking;
	*spared = (struct spared_thread){ traced->tid, timeout_count_sleeps(traced),
					  timeout_now() + WAKING_NANOSECONDS };
	return false;
}

static bool has_ended(const tracee *thread)
{
	char path[TRACEE_PATH_BYTES];
	proc_stat found;
	return !proc_stat_read(thread->proc, tracee_path(thread, ".", path), &found) ||
	       found.state == 'Z' || found.state == 'X';
}

int thread_stop_begin(thread_stop *thread, stop_rules *rules)
{
	if (!thread_stop_is_harmless(thread, rules))
		return EINPROGRESS;
	if (SYSTEM_CALL(SYS_ptrace, PTRACE_SEIZE, thread->traced.tid, 0, PTRACE_O_TRACESYSGOOD)) {
		if (!has_ended(&thread->traced))
			return EPERM;
		thread->state = THREAD_ENDED;
		return 0;
	}
	tracee_interrupt(&thread->traced);
	thread->state = THREAD_STOPPING;
	return 0;
}

static void go_to_next_stop(thread_stop *thread, int signal_number)
{
	thread->state = THREAD_FINISHING;
	thread->is_plain = false;
	SYSTEM_CALL(SYS_ptrace, PTRACE_SYSCALL, thread->traced.tid, 0, signal_number);
}

static bool begin_rest(thread_stop *thread)
{
	waiting_call next;
	if (!transfer_find_rest(&thread->traced, &next))
		return false;
	tracee_begin_call(&thread->traced, &next);
	go_to_next_stop(thread, 0);
	return true;
}

static int signal_of(int status)
{
	return status >> 8 || status == STOP_FOR_CALL ? 0 : status;
}

static void note_timeout(thread_stop *thread, const stop_rules *rules)
{
	const tracee *traced = &thread->traced;
	uint64_t timeout = is_in_wrapper(&traced->call, rules) ? timeout_of_call(traced) : 0;
	/* The stop counts as one sleep. After more, the thread is in a later call. */
	bool is_same_call = thread->sleep.since &&
			    timeout_count_sleeps(traced) == thread->sleep.sleep_count + 1;
	if (timeout)
		thread->call_deadline =
			(is_same_call ? thread->sleep.since : timeout_now()) + timeout;
}

/*
 * Another thread's exec kills a stopped thread, and then waits for the tracer to reap it. Meanwhile
 * the kernel would block the tracer's next attach. It returns at once for a thread that was let go.
 */
static void reap_if_killed(const tracee *thread)
{
	if (thread->tid != thread->pid)
		SYSTEM_CALL(SYS_wait4, thread->tid, NULL, __WALL, NULL);
}

static void take_first_stop(thread_stop *thread, const stop_rules *rules, int status)
{
	tracee *traced = &thread->traced;
	thread->state = tracee_read(traced) ? THREAD_STOPPED : THREAD_ENDED;
	if (thread->state == THREAD_ENDED)
		reap_if_killed(traced);

	thread->signal_number = signal_of(status);
	thread->is_plain = status == STOP_AS_ASKED;
	/* close has done its work when it fails. */
	if (traced->call.has_failed && traced->call.number != __NR_close)
		tracee_restart_call(traced);
	if (!traced->call.done)
		note_timeout(thread, rules);
	else if (!thread->is_plain || !begin_rest(thread))
		traced->call.number = -1;
}

/* The rest of a call ends as the call would have: with all done, an error, or a signal. */
static bool goes_on_finishing(thread_stop *thread, bool is_overdue, int status)
{
	tracee *traced = &thread->traced;
	int signal_number = signal_of(status);
	if (status != STOP_FOR_CALL) {
		if (!signal_number || tracee_will_run_handler(traced, signal_number))
			return false;
		go_to_next_stop(thread, signal_number);
		return true;
	}
	thread->is_inside_call = !thread->is_inside_call;
	if (thread->is_inside_call) {
		go_to_next_stop(thread, 0);
		return true;
	}
	long result = tracee_result(traced);
	traced->call.done += result > 0 ? result : 0;
	return (result > 0 || result == -EINTR || result_asks_for_restart(result)) && !is_overdue &&
	       begin_rest(thread);
}

static void take_later_stop(thread_stop *thread, bool is_overdue, int status)
{
	if (goes_on_finishing(thread, is_overdue, status))
		return;
	tracee_end_call(&thread->traced);
	thread->traced.call.number = -1;
	thread->signal_number = signal_of(status);
	thread->state = THREAD_STOPPED;
}

bool thread_stop_poll(thread_stop *thread, const stop_rules *rules)
{
	if (thread->state != THREAD_STOPPING && thread->state != THREAD_FINISHING)
		return true;
	const tracee *traced = &thread->traced;
	bool is_overdue = timeout_now() > rules->deadline;
	/*
	 * The stop is left unreaped, so that a signal which caused it survives the tracer's death.
	 */
	siginfo_t stop = { 0 };
	long failure = SYSTEM_CALL(SYS_waitid, P_PID, traced->tid, &stop,
				   WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL, NULL);
	bool is_main = traced->tid == traced->pid;
	if (stop.si_code == CLD_TRAPPED && thread->state == THREAD_STOPPING) {
		take_first_stop(thread, rules, stop.si_status);
	} else if (stop.si_code == CLD_TRAPPED) {
		take_later_stop(thread, is_overdue, stop.si_status);
	} else if (failure || stop.si_pid || (is_main && has_ended(traced))) {
		/* The main thread's end is not reported while others live. */
		reap_if_killed(traced);

		thread->state = THREAD_ENDED;
	} else if (is_overdue && thread->state == THREAD_FINISHING) {
		SYSTEM_CALL(SYS_ptrace, PTRACE_INTERRUPT, traced->tid);
	}
	return thread->state == THREAD_STOPPING ? is_overdue : thread->state != THREAD_FINISHING;
}

bool thread_stop_await(thread_stop *thread, const stop_rules *rules)
{
	while (!thread_stop_poll(thread, rules))
		system_sleep(POLL_NANOSECONDS);
	return thread->state == THREAD_STOPPED;
}

void thread_stop_shorten_timeout(thread_stop *thread, uintptr_t scratch)
{
	uint64_t deadline = thread->call_deadline;
	if (deadline)
		timeout_replace(&thread->traced, deadline - smaller(timeout_now(), deadline),
				scratch);
	thread->call_deadline = 0;
}

void thread_stop_end(thread_stop *thread)
{
	if (thread->state != THREAD_STOPPED)
		return;
	/* A signal's frame would overwrite this place, but the call is not made again after one. */
	thread_stop_shorten_timeout(thread, thread->traced.registers[TRACED_SP] - RED_ZONE_BYTES -
						    TIMEOUT_SCRATCH_BYTES);
	tracee_detach(&thread->traced, thread->signal_number);
	reap_if_killed(&thread->traced);
	thread->state = THREAD_FREE;
}

void thread_stop_try_calls(void)
{
	static const short numbers[] = {
		SYS_getsockopt, SYS_pidfd_getfd,       SYS_pidfd_open,        SYS_ptrace,
		SYS_pwrite64,   SYS_sched_getaffinity, SYS_sched_setaffinity, SYS_waitid,
	};
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		SYSTEM_CALL(numbers[i], -1);
}
