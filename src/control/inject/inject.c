#include "control/inject/inject.h"

#include "control/inject/safe_point.h"
#include "control/inject/seccomp.h"
#include "control/inject/threads.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	SEARCH_MICROSECONDS = 4 * G_USEC_PER_SEC,
	ROUND_PAUSE_MICROSECONDS = 500,
	STOP_PAUSE_MICROSECONDS = 20,
	/* After this many rounds, a thread is stopped even if that may interrupt another. */
	PATIENT_ROUNDS = 500,
	/*
	 * A program's only thread waits this long for the loading. It has no reason to expect that
	 * another thread uses the loader while it forks or exits.
	 */
	LONE_THREAD_WAIT_MICROSECONDS = 8000,
};

typedef struct {
	target *process;
	uint64_t token;
	bool is_forced, is_alone, is_done;
	stop_cost highest_cost; /* Of the stops that this round may make. */
	int64_t deadline;
	GError *error;
} injection;

/* It leaves the stop unreaped, so that a signal which caused it survives our death. */
static bool await_stop(const injection *work, pid_t tid, siginfo_t *stop)
{
	for (;;) {
		*stop = (siginfo_t){ 0 };
		if (waitid(P_PID, tid, stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
			return false;
		if (stop->si_pid || g_get_monotonic_time() > work->deadline + G_USEC_PER_SEC)
			return stop->si_code == CLD_TRAPPED;
		g_usleep(STOP_PAUSE_MICROSECONDS);
	}
}

static bool check_filters(injection *work, pid_t tid)
{
	pid_t pid = work->process->pid;
	g_autofree char *obstacle = work->is_forced || !thread_status_number(pid, tid, "Seccomp")
					    ? NULL
					    : seccomp_find_obstacle(tid);
	return !obstacle ||
	       target_refuse(pid, &work->error,
			     "it has a seccomp filter, which %s; --force tries anyway, at the risk "
			     "of the process's life, and dmprof snapshot PID is safe",
			     obstacle);
}

static bool write_stub(injection *work)
{
	int cause = stub_write(work->process);
	if (cause == ENOSPC)
		return target_refuse(work->process->pid, &work->error,
				     "its code has no gap for the few instructions that load the "
				     "library; restart it under dmprof record");
	return !cause || target_refuse(work->process->pid, &work->error,
				       "cannot write to its code: %s", g_strerror(cause));
}

static void try_thread(injection *work, pid_t tid)
{
	const target *process = work->process;
	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0) {
		/* The kernel refuses a thread that is ending in the same way. */
		if (errno == EPERM && work->is_alone)
			target_refuse_for(process->pid, errno, &work->error);
		return;
	}
	siginfo_t stop;
	tracee thread = { AT_FDCWD, process->pid, .tid = tid };
	tracee_interrupt(&thread);
	if (!await_stop(work, tid, &stop)) {
		/* A thread that has ended lingers until its tracer has seen that. */
		if (stop.si_pid && tid != process->pid)
			waitpid(tid, NULL, __WALL | WNOHANG);
		return;
	}
	uintptr_t registers[TRACED_WORDS];
	tracee_read(&thread, registers);
	if (thread.call.has_failed && safe_point_may_restart(&thread.call))
		tracee_restart_call(&thread);
	if (stop.si_status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
	    (work->highest_cost >= STOP_MAY_WAKE_OTHERS ||
	     !safe_point_may_wake_others(process->pid, tid)) &&
	    safe_point_is_reached(process, tid, &thread.call) &&
	    target_has_same_image(process, tid) && check_filters(work, tid) && write_stub(work))
		work->is_done = stub_enter(
			process, &thread, work->token,
			work->is_alone ? g_get_real_time() + LONE_THREAD_WAIT_MICROSECONDS : 0);
	bool is_for_signal = stop.si_status >> 8 == 0;
	tracee_detach(&thread, is_for_signal ? stop.si_status : 0);
}

/* The hooks run on every thread, so the one whose filters are read must stand for them all. */
static bool check_threads_alike(injection *work)
{
	pid_t pid = work->process->pid;
	long count = thread_status_number(pid, work->process->tid, "Seccomp_filters");
	g_autoptr(GArray) tids = threads_list(pid);
	for (size_t i = 0; i < tids->len && !work->is_forced; i++) {
		g_autofree char *own =
			thread_status(pid, g_array_index(tids, pid_t, i), "Seccomp_filters");
		if (own[0] && g_ascii_strtoll(own, NULL, 10) != count)
			return target_refuse(
				pid, &work->error,
				"its threads have different seccomp filters; --force tries anyway, "
				"at the risk of the process's life, and dmprof snapshot PID is safe");
	}
	return true;
}

static bool goes_on(const injection *work)
{
	return !work->is_done && !work->error && g_get_monotonic_time() < work->deadline;
}

static void try_threads(injection *work)
{
	pid_t pid = work->process->pid;
	g_autoptr(GArray) tids = threads_list(pid);
	work->is_alone = tids->len == 1;
	for (size_t i = 0; i < tids->len && goes_on(work); i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		if (safe_point_cost(pid, tid) <= work->highest_cost)
			try_thread(work, tid);
	}
}

static void *search(void *data)
{
	injection *work = data;
	pid_t pid = work->process->pid;
	if (!check_threads_alike(work))
		return NULL;
	for (unsigned round = 0; goes_on(work); round++) {
		work->highest_cost = round < PATIENT_ROUNDS ? MIN(round, STOP_RENEWS_TIMEOUT)
							    : STOP_MAY_WAKE_OTHERS;
		try_threads(work);
		if (!goes_on(work))
			break;
		g_usleep(ROUND_PAUSE_MICROSECONDS +
			 g_random_int_range(0, ROUND_PAUSE_MICROSECONDS));
		if (!target_has_same_image(work->process, work->process->tid)) {
			target_free(work->process);
			work->process = target_open(pid, &work->error);
		}
	}
	if (!work->is_done && !work->error)
		target_refuse(
			pid, &work->error,
			"none of its threads came to a safe point in %d seconds: all stayed inside "
			"libc, an allocator, the loader or a signal handler. Try again, or use dmprof "
			"snapshot PID",
			SEARCH_MICROSECONDS / G_USEC_PER_SEC);
	return NULL;
}

bool inject_thread(target **process, uint64_t token, bool is_forced, GError **error)
{
	injection work = { *process, token, is_forced,
			   .deadline = g_get_monotonic_time() + SEARCH_MICROSECONDS };
	/* Ctrl-Z must not stop us while a thread of the process waits for us. */
	sigset_t stops, mask;
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &stops, &mask);
	/* Only the end of its tracer lets go of a thread that never stops, as in a hung disk read.
	 */
	GThread *tracer = g_thread_try_new("tracer", search, &work, &work.error);
	if (tracer)
		g_thread_join(tracer);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	*process = work.process;
	if (work.error)
		g_propagate_error(error, work.error);
	return work.is_done;
}
