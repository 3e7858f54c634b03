#include "runtime/lifecycle/helper.h"

#include "format/attach.h"
#include "format/control.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/errands.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/rises.h"
#include "runtime/dump/schedule.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/ctl_server.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/lifecycle/last_thread_exit.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/lifecycle/process_limit.h"
#include "runtime/track/recorder.h"

#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>

REAL_DECLARE(pthread_create);

#define NEAR_LIMIT_CAUSE "dmprof detached, as the limit on processes was near"

enum {
	STACK_BYTES = 128 * 1024,
	LOOK_STEP = 250 * MILLISECOND
};

typedef enum {
	NOT_YET_WANTED, /* The process, which may be a new child, cannot start a thread safely. */
	WANTED,
	RETIRED, /* It has made room under a limit on processes, and starts no more. */
} helper_demand;

static struct {
	void *stack;
	size_t stack_bytes;
	struct {
		pthread_t thread;
		pid_t tid; /* Of the thread that has yet to be joined, or 0. */
		_Atomic helper_demand demand;
		_Atomic uint32_t is_changing;
		/* Whoever set is_changing owns these. */
		unsigned suspensions, suspensions_by_program;
		atomic_bool was_signalled;
		uint64_t last_step;
	} per_process;
} helper;

static int perform(const request *asked)
{
	DESCRIPTORS_HELD();
	switch (asked->type) {
	case REQUEST_BEGIN:
		return dump_begin_run();
	case REQUEST_DUMP:
		return dump_take_requested(asked->reason);
	case REQUEST_PEAK:
		return schedule_follow_fall();
	case REQUEST_GROWTH:
		schedule_follow_growth();
		return 0;
	case REQUEST_LAST:
		dump_end_run(asked);
		return 0;
	case REQUEST_DETACH:
		if (process.phase == PHASE_RECORDING)
			dump_end_run(asked);
		process_stop_watching(PHASE_DETACHING);
		recorder_stop();
		return 0;
	case REQUEST_EVENTS:
		return dump_flush_events();
	case REQUEST_MOVE:
		dump_move_run(asked->number);
		return 0;
	default:
		return 0;
	}
}

static void note_helper_lost(void)
{
	DESCRIPTORS_HELD();
	dump_stop_recording("dmprof's thread was killed, perhaps by a seccomp filter", NULL, 0);
}

void helper_prepare(void)
{
	requests_start((request_handlers){ perform, note_helper_lost });
}

static void retire(void)
{
	helper.per_process.demand = RETIRED;
	diagnostics_mark("the limit on processes is near (RLIMIT_NPROC or pids.max), so dmprof did "
			 "without its thread, and took no timed dumps");
}

/* `attach` waits for the first dump, which shows that all is well, and is the baseline. */
static void greet_client(void)
{
	if (!process_move(PHASE_ATTACHING, PHASE_RECORDING))
		return;
	int error = dump_take("attach");
	char text[128];
	output answer = OUTPUT_OVER(text);
	output_format(&answer, "it could not write a dump: %s", diagnostics_describe(error));
	attachment_tell_client(error ? output_string(&answer) : ATTACH_STARTED);
}

/* Looks at what can change without passing a hook. Returns false if the thread must end. */
static bool look_around(void)
{
	if (detach_is_due()) {
		detach_begin(FORMAT_CAUSE_DETACHED);
		return false;
	}
	fatal_signals_watch();
	uint64_t step = process_age() / LOOK_STEP;
	if (step == helper.per_process.last_step)
		return true;
	helper.per_process.last_step = step;
	if (!last_thread_watch()) {
		detach_begin("the program's main thread has ended");
		return false;
	}
	memory_limit_refresh();
	if (!process_limit_is_near())
		return true;
	retire();
	if (process.is_attached)
		detach_begin(NEAR_LIMIT_CAUSE);
	return false;
}

/* Sleeps until it is woken, or for at most this many nanoseconds, and serves `dmprof ctl`. */
static void await_work(uint64_t wait)
{
	uint64_t wanted = signal_bit(CONTROL_SIGNAL);
	struct timespec timeout = { (time_t)(wait / SECOND), (long)(wait % SECOND) };
	siginfo_t received = { 0 };
	errands_set_idle(true);
	errands_serve();
	long number =
		SYSTEM_CALL(SYS_rt_sigtimedwait, &wanted, &received, &timeout, sizeof(wanted));
	errands_serve();
	errands_set_idle(false);
	if (number > 0 && received.si_code == SI_QUEUE)
		ctl_serve(&received);
}

/* Returns false if the thread has stopped serving of its own accord, and true if it was told to. */
static bool serve(void)
{
	while (requests_serve()) {
		if (helper.per_process.demand == RETIRED || !look_around()) {
			if (requests_try_end_serving())
				return false;
			await_work(MILLISECOND);
			continue;
		}
		rises_read_rss();
		schedule_take_peak();
		if (atomic_exchange(&helper.per_process.was_signalled, false))
			dump_take("signal");
		uint64_t wait = schedule_run();
		if (diagnostics_are_pending())
			recorder_want_visit(true);
		await_work(detach_is_due() ? 0 : wait);
	}
	return true;
}

static void *run(void *creators_descriptors)
{
	this_thread.busy = this_thread.is_helper = true;
	/* glibc unblocks the control signal in every new thread. */
	signals_block_for_good();
	helper.per_process.tid = (pid_t)SYSTEM_CALL(SYS_gettid);
	requests_announce_server();
	descriptors_make_private((uint8_t)(uintptr_t)creators_descriptors);
	SYSTEM_CALL(SYS_prctl, PR_SET_NAME, CONTROL_THREAD_NAME);
	last_thread_leave_count();
	requests_begin_serving();
	greet_client();
	if (!serve() && detach_is_due())
		detach_finish();
	descriptors_close_all();
	last_thread_join_count();
	return NULL;
}

void helper_note_signal(int number)
{
	(void)number;
	helper.per_process.was_signalled = true;
	requests_wake();
}

static int add_tls_bytes(struct dl_phdr_info *module, size_t module_bytes, void *sum)
{
	(void)module_bytes;
	const ElfW(Phdr) *segment = dynamic_tls_segment(module);
	if (segment)
		*(size_t *)sum += segment->p_memsz + segment->p_align;
	return 0;
}

/* The stack is in our own memory, to be counted as ours. glibc takes everyone's TLS out of it. */
static bool make_stack(void)
{
	if (helper.stack)
		return true;
	size_t size_bytes = STACK_BYTES;
	dynamic_each_file(add_tls_bytes, &size_bytes);
	helper.stack_bytes = page_ceiling(size_bytes);
	return (helper.stack = arena_take_lasting(helper.stack_bytes));
}

static void join(void)
{
	if (!helper.per_process.tid)
		return;
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_join(helper.per_process.thread, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	helper.per_process.tid = 0;
}

static int start(void)
{
	/* A thread that ended of its own accord is still on the stack that the next one needs. */
	join();
	if (!make_stack())
		return ENOMEM;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, helper.stack, helper.stack_bytes);
	__typeof__(pthread_create) *real_create = REAL(pthread_create);
	/* An early block must not be freed while the hooks are out. */
	this_thread.starts_helper = !process.is_injected;
	int error = real_create(&helper.per_process.thread, &attributes, run,
				(void *)(uintptr_t)descriptors_of_caller());
	this_thread.starts_helper = false;
	/* Until it serves, it may hold copies of descriptors that the program is about to close. */
	return error ? error : requests_await_server();
}

static void stop(void)
{
	descriptors_park();
	pid_t tid = helper.per_process.tid;
	/* One that is detaching may wait for the loader's lock, which the caller may hold. */
	if (requests_stop_server())
		join();
	process_await_thread_exit(tid);
	requests_forget_server();
}

static bool try_start(void)
{
	if (settings.no_thread || helper.per_process.demand != WANTED)
		return false;
	if (!process_limit_has_room(false)) {
		retire();
		return false;
	}
	int error = start();
	/*
	 * EINVAL follows unshare(CLONE_NEWPID), which only a launcher calls. It may soon lose
	 * /proc.
	 */
	if (error == EINVAL && !process.is_attached)
		request_send(&(request){ REQUEST_DUMP, .reason = "sandbox" });
	else if (error)
		diagnostics_warn("no timed dumps: cannot start a thread", NULL, error);
	return !error;
}

/* The threads of the program's that ask for dumps now take them. */
static void go_on_without(void)
{
	static const char cause[] =
		"the program has changed its root or its user, and without a thread dmprof cannot reach the folder";
	if (process.is_attached && process.is_forked && !dump_count()) {
		detach_abandon();
	} else if (process.is_attached) {
		detach_begin(helper.per_process.demand == RETIRED
				     ? NEAR_LIMIT_CAUSE
				     : "dmprof detached, as it could not start its thread again");
		detach_finish();
	} else if (descriptors_would_be_lost()) {
		request_send(&(request){ REQUEST_LAST, "sandbox", ENDING_STOPPED, .cause = cause });
		if (process_writes_dumps())
			diagnostics_print("recording stopped:", cause, 0);
		recorder_give_up();
	}
}

static void start_or_stop(void)
{
	if (helper.per_process.suspensions) {
		stop();
		return;
	}
	if (process.phase == PHASE_ATTACHING) {
		/* Only the thread that attaches has the descriptors to start it with. */
		if (descriptors_of_caller() && !requests_have_server())
			try_start();
	} else if (!requests_have_server()) {
		/* A thread that has yet to be joined may be detaching. */
		bool is_needed =
			process_writes_dumps() || (!helper.per_process.tid && detach_is_due());
		if (is_needed && !try_start())
			go_on_without();
	}
}

/*
 * Starting and joining take locks of glibc's, under which other threads free memory and so ask for
 * dumps. So LOCK_REQUESTS cannot be what keeps two changes apart.
 */
static bool add_suspensions(int change)
{
	if (!process_is_prepared() || !lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return false;
	SIGNALS_BLOCKED();
	BUSY();
	while (atomic_exchange(&helper.per_process.is_changing, true))
		futex_wait(&helper.per_process.is_changing, true);
	helper.per_process.suspensions += change;
	helper.per_process.suspensions_by_program += descriptors_of_caller() ? 0 : change;
	start_or_stop();
	/*
	 * The thread that attaches may resume last, and cannot close what is in the program's
	 * table.
	 */
	if (!helper.per_process.suspensions_by_program)
		descriptors_unpark();
	helper.per_process.is_changing = false;
	futex_wake(&helper.per_process.is_changing);
	return true;
}

bool helper_suspend(void)
{
	return add_suspensions(1);
}

void helper_resume(void)
{
	add_suspensions(-1);
}

void helper_begin(void)
{
	helper.per_process.demand = WANTED;
	add_suspensions(0);
	/* A thread of the program's may be changing its user just as `attach` begins. */
	for (int i = 0; i < 2000 && process.phase == PHASE_ATTACHING && !requests_have_server() &&
			helper.per_process.demand == WANTED;
	     i++) {
		system_sleep(MILLISECOND);
		add_suspensions(0);
	}
	BUSY();
	if (process.phase == PHASE_RECORDING && !(process.is_attached && !process.is_forked))
		request_send(&(request){ .type = REQUEST_BEGIN });
}

bool helper_has_one_companion(void)
{
	return process_thread_count() == 2;
}

bool helper_make_room(void)
{
	if (!requests_have_server() || !helper_suspend())
		return false;
	retire();
	helper_resume();
	return true;
}

void helper_after_fork(void)
{
	RESET(helper.per_process);
	requests_after_fork();
	errands_after_fork();
}
