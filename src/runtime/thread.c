#include "runtime/thread.h"

#include "capture/dump_text.h"
#include "runtime/helper.h"
#include "runtime/labels.h"
#include "runtime/lock.h"
#include "runtime/settings.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

extern void *__libc_stack_end;

__thread thread_locals this_thread __attribute__((tls_model("initial-exec")));
_Atomic uint32_t stack_epoch = 1;

static thread_state *_Atomic newest;
static thread_state *spare;
static size_t in_use_count;
static pthread_key_t ending_key;

thread_state *threads_newest(void)
{
	return LOAD(newest);
}

void threads_forget_stacks(void)
{
	stack_epoch++;
}

void thread_renew_stack(thread_state *state)
{
	state->stack_epoch = LOAD(stack_epoch);
	uint32_t root = NODE_ROOT;
	char name[32] = { 0 };
	if (settings.thread_names && SYSTEM_CALL(SYS_prctl, PR_GET_NAME, name) == 0)
		root = node_child(root, MADE_UP_FRAME(MADE_UP_THREADS + label_of(name)));
	unwinder_reset(&state->walker, root);
}

thread_state *thread_state_take(void)
{
	LOCKED(LOCK_THREADS);
	thread_state *state = spare;
	if (state) {
		spare = state->next_spare;
	} else if ((state = arena_take(sizeof(*state)))) {
		STORE(state->older, LOAD(newest));
		STORE(newest, state);
	} else {
		return NULL;
	}
	in_use_count++;
	state->stack_epoch = 0;
	state->walker.stack = (address_range){ 0 };
	state->owns_stack = false;
	return state;
}

static void make_spare(thread_state *state)
{
	STORE(state->tid, 0);
	state->next_spare = spare;
	spare = state;
}

void thread_state_give_back(thread_state *state)
{
	LOCKED(LOCK_THREADS);
	make_spare(state);
	in_use_count--;
}

void thread_state_adopt(thread_state *state)
{
	this_thread.state = state;
	if (this_thread.ended)
		return;
	STORE(state->tid, (pid_t)SYSTEM_CALL(SYS_gettid));
	pthread_setspecific(ending_key, state);
}

/* The kernel keeps at least this much free of other mappings below the main stack. */
static address_range main_stack(void)
{
	struct rlimit limit = { 0 };
	SYSTEM_CALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	uintptr_t end = (uintptr_t)__libc_stack_end;
	return (address_range){ end - smaller(limit.rlim_cur, 128 << 20), end };
}

thread_state *thread_attach(void)
{
	thread_state *state = thread_state_take();
	if (!state) {
		this_thread.busy = false;
		return NULL;
	}
	if (!LOAD(state->older) && range_holds(main_stack(), (uintptr_t)&state))
		state->walker.stack = main_stack();
	thread_state_adopt(state);
	return state;
}

void thread_detach(void)
{
	thread_state *state = this_thread.state;
	spans_end_thread(state);
	this_thread.state = NULL;
	balance_flush(&state->balance);
	thread_state_give_back(state);
}

static bool no_thread_is_left(void)
{
	LOCKED(LOCK_THREADS);
	return !in_use_count;
}

static void thread_end(void *state)
{
	(void)state;
	/* A thread that was cancelled in a hook comes here still busy. */
	this_thread.busy = true;
	this_thread.ended = true;
	thread_detach();
	/* After main has called pthread_exit, the process ends only with its last thread, ours too.
	 */
	if (no_thread_is_left())
		helper_suspend();
	this_thread.busy = false;
}

void threads_start(void)
{
	pthread_key_create(&ending_key, thread_end);
}

void threads_after_fork(void)
{
	LOCKED(LOCK_THREADS);
	spare = NULL;
	in_use_count = this_thread.state ? 1 : 0;
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older)) {
		if (state == this_thread.state)
			STORE(state->tid, (pid_t)SYSTEM_CALL(SYS_gettid));
		else
			make_spare(state);
	}
	if (!settings.has_seed)
		this_thread.random = 0;
}
