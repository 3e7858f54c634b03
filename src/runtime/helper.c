#include "runtime/helper.h"

#include "format/control.h"
#include "runtime/control.h"
#include "runtime/descriptors.h"
#include "runtime/dump.h"
#include "runtime/lock.h"
#include "runtime/orphan.h"
#include "runtime/peak.h"
#include "runtime/process.h"
#include "runtime/schedule.h"
#include "runtime/settings.h"
#include "runtime/signals.h"
#include "runtime/thread.h"
#include "runtime/trouble.h"

#include <link.h>
#include <signal.h>
#include <sys/prctl.h>

enum {
	STACK_BYTES = 256 * 1024
};

static pthread_t thread;
static _Atomic uint32_t is_running; /* Changes under LOCK_REQUESTS. */
static _Atomic uint32_t is_changing;
static unsigned suspensions = 1; /* Belongs to whoever set is_changing. */
static _Atomic pid_t helper_tid;
static atomic_bool was_signalled;

/* One request at a time, under LOCK_REQUESTS. */
static request posted;
static _Atomic uint32_t posted_count, answered_count;
static int answer;

static int perform(const request *asked, void (*captured)(void))
{
	switch (asked->type) {
	case REQUEST_DUMP:
		return dump_take(asked->reason, NULL);
	case REQUEST_PEAK:
		return peak_is_due() ? dump_take(asked->reason, captured) : 0;
	case REQUEST_LAST:
		if (asked->reason)
			dump_take(asked->reason, NULL);
		dumps_hold(true);
		return 0;
	case REQUEST_EVENTS:
		return dump_flush_events();
	case REQUEST_GO_ON:
		dumps_hold(false);
		return 0;
	default:
		return 0;
	}
}

static uint32_t serving_count;

static void give_answer(int error)
{
	if (answered_count == serving_count)
		return;
	answer = error;
	answered_count = serving_count;
	futex_wake(&answered_count);
}

static void answer_early(void)
{
	give_answer(0);
}

/* False if the request was to stop. */
static bool serve_requests(void)
{
	while (posted_count != answered_count) {
		serving_count = posted_count;
		request asked = posted;
		give_answer(perform(&asked, answer_early));
		if (asked.type == REQUEST_STOP)
			return false;
	}
	return true;
}

static void begin_serving(void)
{
	LOCKED(LOCK_REQUESTS);
	answered_count = posted_count;
	is_running = true;
	futex_wake(&is_running);
}

static void *run(void *data)
{
	this_thread.busy = this_thread.is_helper = true;
	/* glibc unblocks the control signal in every new thread. */
	signals_block();
	helper_tid = (pid_t)SYSTEM_CALL(SYS_gettid);
	descriptors_make_private();
	SYSTEM_CALL(SYS_prctl, PR_SET_NAME, CONTROL_THREAD_NAME);
	begin_serving();

	while (serve_requests()) {
		if (atomic_exchange(&was_signalled, false))
			dump_take("signal", NULL);
		orphan_end_process();
		uint64_t wait = schedule_run(), wanted = signal_bit(CONTROL_SIGNAL);
		struct timespec timeout = { (time_t)(wait / SECOND), (long)(wait % SECOND) };
		siginfo_t received = { 0 };
		if (SYSTEM_CALL(SYS_rt_sigtimedwait, &wanted, &received, &timeout, sizeof(wanted)) >
			    0 &&
		    received.si_code == SI_QUEUE)
			control_serve((uintptr_t)received.si_value.sival_ptr);
	}
	return data;
}

static long signal_helper(int number)
{
	pid_t tid = helper_tid;
	return tid ? SYSTEM_CALL(SYS_tgkill, SYSTEM_CALL(SYS_getpid), tid, number) : 0;
}

void helper_wake(void)
{
	signal_helper(CONTROL_SIGNAL);
}

void helper_note_signal(int number)
{
	(void)number;
	was_signalled = true;
	helper_wake();
}

static int post(const request *asked)
{
	posted = *asked;
	uint32_t number = ++posted_count;
	helper_wake();
	while (answered_count != number) {
		futex_wait(&answered_count, number - 1);
		/* A seccomp filter can kill the one thread, and then nobody would ever answer. */
		if (answered_count != number && signal_helper(0) == -ESRCH) {
			is_running = false;
			process_give_up();
			return ESRCH;
		}
	}
	return answer;
}

int helper_request(const request *asked)
{
	if (!lock_may_take(LOCK_REQUESTS) || this_thread.is_helper || !process_is_ours())
		return EDEADLK;
	SIGNALS_BLOCKED();
	LOCKED(LOCK_REQUESTS);
	return is_running ? post(asked) : perform(asked, NULL);
}

static int add_tls_bytes(struct dl_phdr_info *module, size_t module_bytes, void *sum)
{
	(void)module_bytes;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (module->dlpi_phdr[i].p_type == PT_TLS)
			*(size_t *)sum +=
				module->dlpi_phdr[i].p_memsz + module->dlpi_phdr[i].p_align;
	return 0;
}

static int start(void)
{
	/* In our own memory, to be counted as ours. glibc takes everyone's TLS out of it. */
	static void *stack;
	static size_t stack_bytes = STACK_BYTES;
	if (!stack) {
		dl_iterate_phdr(add_tls_bytes, &stack_bytes);
		stack_bytes = page_ceiling(stack_bytes);
		if (!(stack = arena_take(stack_bytes)))
			return ENOMEM;
	}
	descriptors_open_all();
	helper_tid = 0;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, stack_bytes);
	int error = pthread_create(&thread, &attributes, run, NULL);
	/* Until it runs, it may hold copies of descriptors that the program is about to close. */
	while (!error && !is_running) {
		futex_wait(&is_running, false);
		error = is_running ? 0 : (int)-signal_helper(0);
	}
	return error;
}

static bool end_serving(void)
{
	LOCKED(LOCK_REQUESTS);
	bool has_ended = is_running && post(&(request){ .type = REQUEST_STOP }) == 0;
	is_running = false;
	return has_ended;
}

static void stop(void)
{
	if (!end_serving())
		return;
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_join(thread, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	/* The join returns a moment before the kernel stops counting the thread. */
	for (int tries = 0; tries < 2000 && signal_helper(0) == 0; tries++)
		SYSTEM_CALL(SYS_nanosleep, &(struct timespec){ .tv_nsec = 10000 }, NULL);
	helper_tid = 0;
	descriptors_open_all();
}

static void settle(void)
{
	if (suspensions) {
		stop();
	} else if (!is_running && process_writes_dumps() && !settings.no_thread) {
		int error = start();
		/* After unshare(CLONE_NEWPID), which only a launcher does, no thread can be made.
		 */
		if (error && error != EINVAL)
			trouble_report("no timed dumps: cannot start a thread", NULL, error);
	}
}

/*
 * Starting and joining take locks of glibc's, under which other threads free memory and so ask for
 * dumps. So LOCK_REQUESTS cannot be what keeps two changes apart.
 */
static bool change_suspensions(int change)
{
	if (!process_is_prepared || !lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return false;
	int saved_errno = errno;
	SIGNALS_BLOCKED();
	bool was_busy = this_thread.busy;
	this_thread.busy = true;
	while (atomic_exchange(&is_changing, true))
		futex_wait(&is_changing, true);
	suspensions += change;
	settle();
	is_changing = false;
	futex_wake(&is_changing);
	this_thread.busy = was_busy;
	errno = saved_errno;
	return true;
}

bool helper_suspend(void)
{
	return change_suspensions(1);
}

void helper_resume(void)
{
	change_suspensions(-1);
}

void helper_after_fork(void)
{
	is_running = is_changing = false;
	helper_tid = 0;
	suspensions = 1;
	was_signalled = false;
}
