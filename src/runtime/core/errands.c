#include "runtime/core/errands.h"

#include "runtime/core/lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"

enum {
	ERRAND_NONE,
	ERRAND_POSTED,
	ERRAND_RUNNING
};

enum {
	LOOK_STEP = 10 * MILLISECOND
};

static struct {
	struct {
		_Atomic uint32_t state;
		void (*work)(void *data);
		void *data;
		atomic_bool is_idle;
	} per_process;
} errands;

static bool change(uint32_t from, uint32_t to)
{
	return atomic_compare_exchange_strong(&errands.per_process.state, &from, to);
}

bool errand_run(void (*work)(void *data), void *data, uint64_t patience)
{
	errands.per_process.work = work;
	errands.per_process.data = data;
	errands.per_process.state = ERRAND_POSTED;
	requests_wake();
	uint64_t deadline = process_age() + patience;
	for (uint32_t state; (state = errands.per_process.state) != ERRAND_NONE;) {
		bool is_hopeless = !requests_have_server() || process_age() >= deadline;
		if (is_hopeless && change(ERRAND_POSTED, ERRAND_NONE))
			return false;
		futex_wait_for(&errands.per_process.state, state, LOOK_STEP);
	}
	return true;
}

bool errand_run_unseen(void (*work)(void *data), void *data, uint64_t patience)
{
	if (!lock_may_take(LOCK_DESCRIPTORS))
		return false;
	LOCKED(LOCK_DESCRIPTORS);
	/* The count is 0 if /proc is out of reach. */
	if (requests_have_server() && process_thread_count() - 1 >= 2)
		return (patience >= SECOND || errands.per_process.is_idle) &&
		       errand_run(work, data, patience);
	work(data);
	return true;
}

void errands_serve(void)
{
	if (!this_thread.is_helper || !change(ERRAND_POSTED, ERRAND_RUNNING))
		return;
	errands.per_process.work(errands.per_process.data);
	errands.per_process.state = ERRAND_NONE;
	futex_wake(&errands.per_process.state);
}

void errands_set_idle(bool is_idle)
{
	errands.per_process.is_idle = is_idle;
}

void errands_after_fork(void)
{
	RESET(errands.per_process);
}
