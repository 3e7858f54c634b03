#include "runtime/track/thread.h"

#include "capture/glibc/thread.h"
#include "capture/write/dump_text.h"
#include "runtime/core/labels.h"
#include "runtime/core/lock.h"
#include "runtime/core/settings.h"
#include "runtime/track/peak.h"

#include <limits.h>
#include <linux/membarrier.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

extern void *__libc_stack_end;

/* glibc allocates room for the values of any later key. */
enum {
	KEYS_WITHOUT_MALLOC = 32
};

static struct {
	thread_state *_Atomic newest;
	size_t count, count_at_search; /* Of states, now and at spare_abandoned_states(). */
	pthread_key_t ending_key;
	thread_handlers handlers;
	struct {
		thread_state *spare;
	} per_process;
} threads;

thread_state *threads_newest(void)
{
	return LOAD(threads.newest);
}

bool thread_renew_stack(thread_state *state)
{
	if (!fill_once((void *_Atomic *)&state->caches, sizeof(*state->caches)))
		return false;
	bucket_cache_prepare(&state->caches->buckets);
	state->caches->unwinder.stack = state->stack;
	state->stack_epoch = LOAD(unwind_rules.epoch);
	uint32_t root = NODE_ROOT;
	char name[32] = { 0 };
	if (settings.thread_names && SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name) == 0)
		root = node_child(root, MADE_UP_FRAME(MADE_UP_THREADS + label_of(name)));
	unwinder_reset(&state->caches->unwinder, root);
	return true;
}

void thread_check_stack(thread_state *state, const call_site *caller, uint32_t node)
{
	/* A short stack depends on how much room there was when it was made. */
	if (LOAD(stack_tree.has_refused))
		return;
	if (state->scripts.stack) {
		if (!state->scripts.reader->frames.check(state->scripts.stack,
							 &state->caches->unwinder, caller, node))
			unwinding.stacks_differing++;
		node = unwind_node(&state->caches->unwinder);
	}
	unwind_check(&state->caches->unwinder, caller, node);
}

static void make_spare(thread_state *state)
{
	STORE(state->tid, 0);
	STORE(state->is_entered, false);
	STORE(state->is_resizing, false);
	state->is_watched = false;
	state->next_spare = threads.per_process.spare;
	threads.per_process.spare = state;
}

/*
 * A thread whose first hook is a free in glibc's own clean-up takes a state after its destructors
 * have run, and so never gives it back. The search waits until the states have grown by an eighth.
 */
static void spare_abandoned_states(void)
{
	pid_t pid = process.per_process.pid;
	if (threads.count < threads.count_at_search + threads.count_at_search / 8 ||
	    SYSTEM_CALL(SYS_getpid) != pid)
		return;
	threads.count_at_search = threads.count;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		if (!state->is_watched && LOAD(state->tid) &&
		    SYSTEM_CALL(SYS_tgkill, pid, LOAD(state->tid), 0) == -ESRCH)
			make_spare(state);
}

thread_state *thread_state_take(void)
{
	LOCKED(LOCK_THREADS);
	if (!threads.per_process.spare)
		spare_abandoned_states();
	thread_state *state = threads.per_process.spare;
	if (state) {
		threads.per_process.spare = state->next_spare;
	} else if ((state = arena_take_lasting(sizeof(*state)))) {
		STORE(state->older, LOAD(threads.newest));
		STORE(threads.newest, state);
		threads.count++;
	} else {
		return NULL;
	}
	state->stack_epoch = LOAD(unwind_rules.epoch) - 1;
	state->stack = (address_range){ 0 };
	state->owns_stack = false;
	state->newest.address = 0;
	state->start_argument = NULL;
	state->creator = 0;
	RESET(state->waiter);
	return state;
}

void thread_state_watch(thread_state *state)
{
	state->is_watched = true;
	process.per_process.watched_threads++;
}

void thread_state_give_back(thread_state *state)
{
	bool was_last = state->is_watched && --process.per_process.watched_threads == 0;
	{
		LOCKED(LOCK_THREADS);
		make_spare(state);
	}
	if (was_last)
		threads.handlers.on_last_end();
}

void thread_state_adopt(thread_state *state)
{
	this_thread.state = state;
	if (this_thread.ended)
		return;
	STORE(state->tid, (pid_t)SYSTEM_CALL(SYS_gettid));
	pthread_setspecific(threads.ending_key, state);
}

/* The kernel keeps at least this much free of other mappings below the main stack. */
static address_range main_stack(void)
{
	uintptr_t end = (uintptr_t)__libc_stack_end;
	return (address_range){ end - smaller(system_limit(RLIMIT_STACK), 128 << 20), end };
}

/* Finds the stack of a thread that is older than the hooks. pthread_getattr_np would allocate. */
static address_range find_stack(void)
{
	if (SYSTEM_CALL(SYS_gettid) == SYSTEM_CALL(SYS_getpid) &&
	    range_holds(main_stack(), (uintptr_t)__builtin_frame_address(0)))
		return main_stack();
	return thread_block_stack((const uintptr_t *)pthread_self(), pthread_self()).extent;
}

thread_state *thread_attach(void)
{
	thread_state *state = process_has_tables() ? thread_state_take() : NULL;
	if (!state) {
		this_thread.busy = false;
		return NULL;
	}
	if (process.is_injected)
		state->stack = find_stack();
	else if (!LOAD(state->older) && range_holds(main_stack(), (uintptr_t)&state))
		state->stack = main_stack();
	thread_state_adopt(state);
	if (LOAD(state->tid) && LOAD(state->tid) == SYSTEM_CALL(SYS_getpid))
		thread_state_watch(state);
	return state;
}

void thread_detach(void)
{
	thread_state *state = this_thread.state;
	if (thread_state_enter(state))
		threads.handlers.on_detach(state);
	STORE(state->is_entered, false);
	this_thread.state = NULL;
	heap_counters_flush(&state->counters);
	thread_state_give_back(state);
}

static void thread_end(void *state)
{
	(void)state;
	/* A thread that was cancelled in a hook comes here still busy. */
	this_thread.busy = true;
	/* glibc is about to drop the pages of its stack. */
	peak_catch();
	this_thread.ended = true;
	/* The key's value may be one that an earlier thread left on a cached stack. */
	if (this_thread.state)
		thread_detach();
	this_thread.busy = false;
}

bool threads_await_leaving(void)
{
	/* Afterwards each thread either has its is_entered visible here, or will see the flag. */
	if (SYSTEM_CALL(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) != 0 ||
	    SYSTEM_CALL(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0)
		system_sleep(10 * MILLISECOND);
	uint64_t deadline = process_age() + UINT64_C(3) * SECOND;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		while (LOAD(state->is_entered)) {
			if (process_age() > deadline)
				return false;
			system_sleep(MILLISECOND / 10);
		}
	}
	return true;
}

void threads_start(thread_handlers handlers)
{
	threads.handlers = handlers;
	/* The program's keys keep their numbers, and one that it forgot to create is not ours. */
	pthread_key_t keys[KEYS_WITHOUT_MALLOC];
	size_t count = 0;
	while (count < COUNT_OF(keys) && (!count || keys[count - 1] < KEYS_WITHOUT_MALLOC - 1) &&
	       pthread_key_create(&keys[count], thread_end) == 0)
		count++;
	threads.ending_key = count ? keys[--count] : PTHREAD_KEYS_MAX;
	while (count)
		pthread_key_delete(keys[--count]);
}

/* Returns whether any of them was a thread's. */
static bool spare_other_states(void)
{
	LOCKED(LOCK_THREADS);
	bool had_threads = false;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		if (state == this_thread.state)
			continue;
		had_threads |= state->is_watched || LOAD(state->tid);
		make_spare(state);
	}
	return had_threads;
}

void threads_after_fork(void)
{
	RESET(threads.per_process);
	waiter_forget();
	if (spare_other_states()) {
		bucket_last_inherited = table_last(&bucket_table);
		unwind_forget_stacks();
	}
	thread_state *state = this_thread.state ?: this_thread.ended ? NULL : thread_state_take();
	if (state) {
		thread_state_adopt(state);
		thread_state_watch(state);
	}
	if (!settings.has_seed)
		this_thread.random = 0;
}
