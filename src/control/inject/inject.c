#include "control/inject/inject.h"

#include "control/inject/malloc_arena.h"
#include "control/inject/safe_point.h"
#include "control/inject/seccomp.h"
#include "control/inject/threads.h"

#include <errno.h>
#include <signal.h>

enum {
	SEARCH_MICROSECONDS = 4 * G_USEC_PER_SEC,
	ROUND_PAUSE_MICROSECONDS = 500,
	/* After this long, a thread is stopped even if that may interrupt another. */
	PATIENT_MICROSECONDS = G_USEC_PER_SEC / 2,
};

struct injection {
	target *process;
	uint64_t token;
	bool is_forced, is_alone, is_done;
	bool has_spared_call;   /* In this round, a thread's system call has kept it from a stop. */
	stop_cost highest_cost; /* Of the stops that this round may make. */
	stop_rules rules;
	int64_t deadline;
	GError *error;
	stub_visit visit;
	GThread *usher;
	sigset_t own_mask;
};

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

static bool enter_stub(injection *work, thread_stop *thread)
{
	target *process = work->process;
	tracee *traced = &thread->traced;
	tracee_abort_sequence(traced);
	if ((work->highest_cost < STOP_MAY_WAKE_OTHERS &&
	     safe_point_may_wake_others(process->pid, traced->tid)) ||
	    !safe_point_is_reached(process, traced->tid, &traced->call) ||
	    !target_has_same_image(process, traced->tid) || !check_filters(work, traced->tid))
		return false;
	malloc_arena_locate_threads(process, traced);
	malloc_arena_find(process);
	return write_stub(work) &&
	       stub_enter(process, thread, work->token, work->is_alone, &work->visit);
}

static void try_thread(injection *work, pid_t tid)
{
	const target *process = work->process;
	work->rules.wrappers[0] = process->libc;
	work->rules.wrappers[1] = process->libpthread;
	thread_stop thread = { .traced = { AT_FDCWD, process->pid, .tid = tid } };
	int cause = thread_stop_begin(&thread, &work->rules);
	work->has_spared_call |= cause == EINPROGRESS;
	/* The kernel refuses a thread that is ending in the same way. */
	if (cause == EPERM && work->is_alone)
		target_refuse_for(process->pid, cause, &work->error);
	work->is_done = thread_stop_await(&thread, &work->rules) && thread.is_plain &&
			enter_stub(work, &thread);
	thread_stop_end(&thread);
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
	work->has_spared_call = false;
	for (size_t i = 0; i < tids->len && goes_on(work); i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		if (safe_point_cost(pid, tid) <= work->highest_cost)
			try_thread(work, tid);
	}
}

static void try_for(injection *work, int64_t microseconds)
{
	pid_t pid = work->process->pid;
	work->deadline = g_get_monotonic_time() + microseconds;
	work->rules.deadline = (work->deadline + G_USEC_PER_SEC) * 1000;
	int64_t patient_until = g_get_monotonic_time() + PATIENT_MICROSECONDS;
	for (unsigned round = 0; goes_on(work); round++) {
		work->highest_cost = g_get_monotonic_time() < patient_until
					     ? MIN(round, STOP_MOVES_TIMEOUT)
					     : STOP_MAY_WAKE_OTHERS;
		try_threads(work);
		if (!goes_on(work))
			break;
		g_usleep(ROUND_PAUSE_MICROSECONDS +
			 g_random_int_range(0, ROUND_PAUSE_MICROSECONDS));
		if (work->process->is_spent ||
		    !target_has_same_image(work->process, work->process->tid)) {
			target_free(work->process);
			work->process = target_open(pid, &work->error);
		}
	}
}

static void *search(void *data)
{
	injection *work = data;
	pid_t pid = work->process->pid;
	if (!check_threads_alike(work))
		return NULL;
	try_for(work, SEARCH_MICROSECONDS);
	if (!work->is_done && !work->error && work->is_forced) {
		work->rules.may_renew_timeouts = work->rules.may_cut_calls_short = true;
		try_for(work, G_USEC_PER_SEC);
	}
	if (work->is_done || work->error)
		return NULL;
	if (work->has_spared_call)
		target_refuse(
			pid, &work->error,
			"for %d seconds it stayed in a system call that a stop would cut short "
			"or prolong, such as a blocked write or a read with a socket's timeout. "
			"Try again while it has work to do; --force stops it anyway",
			SEARCH_MICROSECONDS / G_USEC_PER_SEC);
	else
		target_refuse(
			pid, &work->error,
			"none of its threads came to a safe point in %d seconds: all stayed inside "
			"libc, an allocator, the loader or a signal handler. Try again, or use dmprof "
			"snapshot PID",
			SEARCH_MICROSECONDS / G_USEC_PER_SEC);
	return NULL;
}

static void *bring_back(void *data)
{
	const injection *work = data;
	stub_leave(work->process, &work->visit);
	return NULL;
}

injection *injection_start(target **process, uint64_t token, bool is_forced, GError **error)
{
	g_autoptr(injection) work = g_new(injection, 1);
	*work = (injection){ *process, token, .is_forced = is_forced };
	/* Ctrl-Z must not stop us while a thread of the process waits for us. */
	sigset_t stops;
	sigemptyset(&stops);
	sigaddset(&stops, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &stops, &work->own_mask);
	/*
	 * Only the end of its tracer lets go of a thread that never stops, as in a hung disk read.
	 */
	GThread *tracer = g_thread_try_new("tracer", search, work, &work->error);
	if (tracer)
		g_thread_join(tracer);
	*process = work->process;
	if (work->error)
		g_propagate_error(error, work->error);
	if (!work->is_done)
		return NULL;
	/* A lone thread waits for the loading, which needs the caller meanwhile. */
	work->usher = g_thread_try_new("usher", bring_back, work, NULL);
	return g_steal_pointer(&work);
}

void injection_free(injection *work)
{
	if (work->usher)
		g_thread_join(work->usher);
	pthread_sigmask(SIG_SETMASK, &work->own_mask, NULL);
	g_free(work);
}
