#include "runtime/lifecycle/helper.h"

#include "format/attach.h"
#include "format/control.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/requests.h"
#include "runtime/core/settings.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/schedule.h"
#include "runtime/lifecycle/ctl_server.h"
#include "runtime/lifecycle/detach.h"
#include "runtime/lifecycle/last_thread_exit.h"
#include "runtime/lifecycle/memory_limit.h"
#include "runtime/lifecycle/process_limit.h"
#include "runtime/track/peak.h"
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

static struct {
	void *stack, *keeper_stack;
	size_t stack_bytes;
	struct {
		pthread_t thread; /* The keeper, if there is one. */
		pid_t keeper_tid;
		bool is_joinable, has_keeper, has_begun, has_greeted;
		_Atomic uint32_t is_changing;
		int resumptions; /* Less the suspensions. Whoever set is_changing owns it. */
		atomic_bool was_signalled;
		bool has_retired; /* It has made room under a limit on processes, and starts no
				     more. */
		uint64_t last_step;
	} per_process;
} helper;

static int perform(const request *asked)
{
	/* A child that has no helper learns only here that `attach` has ended. */
	if (!this_thread.is_helper && asked->type <= REQUEST_GROWTH && process.is_forked &&
	    detach_is_due()) {
		dump_close_run(
			&(request){ REQUEST_DETACH, NULL, ENDING_STOPPED, .cause = DETACH_CAUSE });
		return ECANCELED;
	}
	/* The first dump of an attached run is the helper's, which is on its way. */
	if ((asked->type == REQUEST_PEAK || asked->type == REQUEST_GROWTH) && process.is_attached &&
	    !process.is_forked && !dump_count())
		return 0;
	switch (asked->type) {
	case REQUEST_BEGIN:
		return dump_begin_run();
	case REQUEST_DUMP:
		return dump_take(asked->reason);
	case REQUEST_PEAK:
		return peak_is_due() ? dump_take(asked->reason) : 0;
	case REQUEST_GROWTH:
		schedule_follow_growth();
		return 0;
	case REQUEST_LAST:
		dump_end_run(asked);
		return 0;
	case REQUEST_DETACH:
		dump_close_run(asked);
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
	dump_stop_recording("dmprof's thread was killed, perhaps by a seccomp filter", NULL, 0);
}

void helper_prepare(void)
{
	requests_start((request_handlers){ perform, note_helper_lost });
}

static void retire(void)
{
	helper.per_process.has_retired = true;
	diagnostics_mark("the limit on processes is near (RLIMIT_NPROC or pids.max), so dmprof did "
			 "without its thread, and took no timed dumps");
}

/* `attach` waits for the first dump, which shows that all is well, and is the baseline. */
static void greet_client(void)
{
	if (!process.is_attached || process.is_forked || helper.per_process.has_greeted)
		return;
	helper.per_process.has_greeted = true;
	detach_tell_client(dump_take("attach") == 0 ? ATTACH_STARTED : "it could not write a dump");
}

/* Looks at what can change without passing a hook. Returns false if the thread must end. */
static bool look_around(void)
{
	if (!detach_is_begun() && detach_is_due())
		detach_begin(DETACH_CAUSE);
	if (detach_is_begun())
		return !requests_try_end_serving();
	uint64_t step = process_age() / LOOK_STEP;
	if (step == helper.per_process.last_step)
		return true;
	helper.per_process.last_step = step;
	int status;
	if (program_threads_have_ended(1 + helper.per_process.has_keeper, &status)) {
		/* Once ours have ended too, glibc calls exit, as it would have. */
		if (!process.is_attached)
			exit_for_last_thread(status);
		detach_begin("the program's threads have ended");
		return true;
	}
	memory_limit_refresh();
	if (!process_limit_is_near())
		return true;
	retire();
	if (process.is_attached)
		detach_begin(NEAR_LIMIT_CAUSE);
	return !requests_try_end_serving();
}

/* Sleeps until it is woken, or for at most this many nanoseconds, and serves `dmprof ctl`. */
static void await_work(uint64_t wait)
{
	uint64_t wanted = signal_bit(CONTROL_SIGNAL);
	struct timespec timeout = { (time_t)(wait / SECOND), (long)(wait % SECOND) };
	siginfo_t received = { 0 };
	if (SYSTEM_CALL(SYS_rt_sigtimedwait, &wanted, &received, &timeout, sizeof(wanted)) > 0 &&
	    received.si_code == SI_QUEUE)
		ctl_serve(&received);
}

static void *run(void *data)
{
	this_thread.busy = this_thread.is_helper = true;
	/* glibc unblocks the control signal in every new thread. */
	signals_block_for_good();
	requests_announce_server();
	descriptors_make_private();
	SYSTEM_CALL(SYS_prctl, PR_SET_NAME, CONTROL_THREAD_NAME);
	requests_begin_serving();
	greet_client();

	while (requests_serve() && look_around()) {
		schedule_take_peak();
		if (atomic_exchange(&helper.per_process.was_signalled, false))
			dump_take("signal");
		uint64_t wait = schedule_run();
		if (diagnostics_are_pending())
			recorder_want_visit(true);
		if (!detach_is_begun())
			await_work(wait);
	}
	if (detach_is_begun() && !helper.per_process.has_keeper)
		detach_finish();
	return data;
}

static int create(pthread_t *thread, void *stack, void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, stack, helper.stack_bytes);
	__typeof__(pthread_create) *real_create = REAL(pthread_create);
	/* An early block must not be freed while the hooks are out. */
	this_thread.starts_helper = !process.is_injected && function == run;
	int error = real_create(thread, &attributes, function, NULL);
	this_thread.starts_helper = false;
	return error;
}

/*
 * The keeper runs the helper of an attached process, and finishes detaching after it. The helper
 * cannot, since it has given up the program's table of descriptors.
 */
static void *keep(void *data)
{
	this_thread.busy = true;
	signals_block_for_good();
	SYSTEM_CALL(SYS_prctl, PR_SET_NAME, ATTACH_THREAD_NAME);
	helper.per_process.keeper_tid = (pid_t)SYSTEM_CALL(SYS_gettid);
	pthread_t thread;
	if (create(&thread, helper.stack, run) != 0) {
		requests_announce_server();
		return data;
	}
	pthread_join(thread, NULL);
	if (detach_is_begun())
		detach_finish();
	return data;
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
static bool make_stack(void **stack)
{
	if (!helper.stack_bytes) {
		size_t size_bytes = STACK_BYTES;
		dynamic_each_file(add_tls_bytes, &size_bytes);
		helper.stack_bytes = page_ceiling(size_bytes);
	}
	*stack = *stack ?: arena_take_lasting(helper.stack_bytes);
	return *stack;
}

static void join(void)
{
	if (!helper.per_process.is_joinable)
		return;
	int cancel_state;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_join(helper.per_process.thread, NULL);
	pthread_setcancelstate(cancel_state, NULL);
	helper.per_process.is_joinable = false;
}

static int start(void)
{
	/* A thread that ended of its own accord is still on the stack that the next one needs. */
	join();
	bool has_keeper = helper.per_process.has_keeper = process.is_attached;
	if (!make_stack(&helper.stack) || (has_keeper && !make_stack(&helper.keeper_stack)))
		return ENOMEM;
	int error = has_keeper ? create(&helper.per_process.thread, helper.keeper_stack, keep)
			       : create(&helper.per_process.thread, helper.stack, run);
	helper.per_process.is_joinable = !error;
	/* Until it serves, it may hold copies of descriptors that the program is about to close. */
	return error ? error : requests_await_server();
}

static void stop(void)
{
	if (!requests_stop_server())
		return;
	join();
	requests_await_server_exit();
	process_await_thread_exit(helper.per_process.keeper_tid);
	if (process_writes_dumps())
		descriptors_open_all();
}

static void start_or_stop(void)
{
	/* Even if no thread starts, since the program may yet lose the right to open them. */
	if (process_writes_dumps())
		descriptors_open_all();
	bool is_wanted = helper.per_process.resumptions > 0 && !helper.per_process.has_retired;
	if (!is_wanted) {
		stop();
	} else if (!requests_have_server() && process_writes_dumps() && !settings.no_thread) {
		if (!process_limit_has_room(false)) {
			retire();
			return;
		}
		int error = start();
		/* EINVAL follows unshare(CLONE_NEWPID), which only a launcher calls. */
		if (error && error != EINVAL)
			diagnostics_warn("no timed dumps: cannot start a thread", NULL, error);
	}
}

/*
 * Starting and joining take locks of glibc's, under which other threads free memory and so ask for
 * dumps. So LOCK_REQUESTS cannot be what keeps two changes apart.
 */
static bool add_resumptions(int change)
{
	if (!process.is_prepared || !lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return false;
	SIGNALS_BLOCKED();
	BUSY();
	while (atomic_exchange(&helper.per_process.is_changing, true))
		futex_wait(&helper.per_process.is_changing, true);
	helper.per_process.resumptions += change;
	start_or_stop();
	helper.per_process.is_changing = false;
	futex_wake(&helper.per_process.is_changing);
	return true;
}

bool helper_suspend(void)
{
	return add_resumptions(-1);
}

void helper_resume(void)
{
	add_resumptions(1);
}

void helper_begin(void)
{
	helper.per_process.has_retired = helper.per_process.has_greeted = false;
	bool has_begun = helper.per_process.has_begun;
	helper.per_process.has_begun = true;
	add_resumptions(!has_begun);
}

bool helper_has_one_companion(void)
{
	return process_thread_count() == 2U + helper.per_process.has_keeper;
}

bool helper_make_room(void)
{
	if (!requests_have_server() || !helper_suspend())
		return false;
	retire();
	if (process.is_attached) {
		BUSY();
		detach_begin(NEAR_LIMIT_CAUSE);
		detach_finish();
	}
	helper_resume();
	return true;
}

void helper_after_fork(void)
{
	RESET(helper.per_process);
	requests_after_fork();
}
