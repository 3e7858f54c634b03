#include "runtime/core/requests.h"

#include "format/control.h"
#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/signals.h"
#include "runtime/core/this_thread.h"

static struct {
	request_handlers handlers;
	struct {
		_Atomic uint32_t has_server; /* Changes under LOCK_REQUESTS. */
		/* It stays set until the starter has seen it, even if the server ends at once. */
		_Atomic uint32_t has_started;
		_Atomic pid_t server_tid;
		/* The sender of a request holds LOCK_REQUESTS until it has the answer. */
		request posted;
		_Atomic uint32_t posted_count, answered_count;
		uint32_t serving_count;
		int answer;
		request urgent;
		_Atomic uint32_t has_urgent;
	} per_process;
} requests;

void requests_start(request_handlers handlers)
{
	requests.handlers = handlers;
}

static long signal_server(int number)
{
	pid_t tid = requests.per_process.server_tid;
	return tid ? SYSTEM_CALL(SYS_tgkill, process.per_process.pid, tid, number) : 0;
}

void requests_wake(void)
{
	signal_server(CONTROL_SIGNAL);
}

static int post(const request *asked)
{
	_Atomic uint32_t *answered_count = &requests.per_process.answered_count;
	requests.per_process.posted = *asked;
	uint32_t number = ++requests.per_process.posted_count;
	requests_wake();
	while (*answered_count != number) {
		futex_wait(answered_count, number - 1);
		if (*answered_count != number && signal_server(0) == -ESRCH) {
			requests.per_process.has_server = false;
			requests.handlers.on_server_lost();
			return ESRCH;
		}
	}
	return requests.per_process.answer;
}

int request_send(const request *asked)
{
	if (!lock_may_take(LOCK_REQUESTS) || !process_is_ours())
		return EDEADLK;
	if (this_thread.is_helper)
		return requests.handlers.perform(asked);
	SIGNALS_BLOCKED();
	LOCKED(LOCK_REQUESTS);
	return requests_have_server() ? post(asked) : requests.handlers.perform(asked);
}

void request_send_urgently(const request *asked, bool may_perform_here)
{
	_Atomic uint32_t *has_urgent = &requests.per_process.has_urgent;
	requests.per_process.urgent = *asked;
	*has_urgent = true;
	requests_wake();
	uint64_t deadline = process_age() + UINT64_C(30) * SECOND;
	while (*has_urgent && requests_have_server() && signal_server(0) == 0 &&
	       process_age() < deadline)
		futex_wait(has_urgent, true);
	if (*has_urgent && !requests_have_server() && may_perform_here)
		request_send(asked);
}

static void serve_urgent(void)
{
	if (!requests.per_process.has_urgent)
		return;
	requests.handlers.perform(&requests.per_process.urgent);
	requests.per_process.has_urgent = false;
	futex_wake(&requests.per_process.has_urgent);
}

void requests_announce_server(void)
{
	requests.per_process.server_tid = (pid_t)SYSTEM_CALL(SYS_gettid);
}

void requests_begin_serving(void)
{
	LOCKED(LOCK_REQUESTS);
	requests.per_process.answered_count = requests.per_process.serving_count =
		requests.per_process.posted_count;
	requests.per_process.has_server = true;
	requests.per_process.has_started = true;
	futex_wake(&requests.per_process.has_started);
}

static void give_answer(int error)
{
	requests.per_process.answer = error;
	requests.per_process.answered_count = requests.per_process.serving_count;
	futex_wake(&requests.per_process.answered_count);
}

bool requests_serve(void)
{
	for (serve_urgent();
	     requests.per_process.posted_count != requests.per_process.answered_count;
	     serve_urgent()) {
		requests.per_process.serving_count = requests.per_process.posted_count;
		request asked = requests.per_process.posted;
		give_answer(requests.handlers.perform(&asked));
		if (asked.type == REQUEST_STOP)
			return false;
	}
	return true;
}

bool requests_are_queued(void)
{
	return requests.per_process.posted_count != requests.per_process.serving_count;
}

bool requests_have_server(void)
{
	return requests.per_process.has_server;
}

int requests_await_server(void)
{
	_Atomic uint32_t *has_started = &requests.per_process.has_started;
	int error = 0;
	while (!error && !*has_started) {
		futex_wait(has_started, false);
		error = *has_started ? 0 : (int)-signal_server(0);
	}
	if (atomic_exchange(has_started, false))
		return 0;
	requests.per_process.server_tid = 0;
	return error;
}

bool requests_stop_server(void)
{
	LOCKED(LOCK_REQUESTS);
	bool will_end = requests_have_server() && post(&(request){ .type = REQUEST_STOP }) == 0;
	requests.per_process.has_server = false;
	return will_end;
}

bool requests_try_end_serving(void)
{
	if (!lock_try(LOCK_REQUESTS))
		return false;
	requests.per_process.has_server = false;
	requests.per_process.server_tid = 0;
	lock_release(&(held_lock){ .name = LOCK_REQUESTS });
	return true;
}

pid_t requests_server_tid(void)
{
	return requests.per_process.server_tid;
}

void requests_forget_server(void)
{
	requests.per_process.server_tid = 0;
}

void requests_after_fork(void)
{
	RESET(requests.per_process);
}
