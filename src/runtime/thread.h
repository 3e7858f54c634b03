/* What the runtime keeps for each of the program's threads. */
#pragma once

#include "runtime/balance.h"
#include "runtime/spans.h"
#include "runtime/stack_tree.h"
#include "runtime/unwind.h"

#include <pthread.h>

/* Taken when a thread first needs it, and handed to a later thread when this one ends. */
typedef struct thread_state thread_state;
struct thread_state {
	thread_balance balance;
	thread_spans spans;
	uint32_t stack_epoch; /* Behind stack_epoch when the remembered stack is no longer good. */
	_Atomic pid_t tid;    /* 0 while no thread has it. */
	bool owns_stack;      /* False if the program supplied the stack. */
	bool is_watched;      /* See thread_state_watch(). */
	void *(*start)(void *);
	void *start_argument;
	thread_state *_Atomic older, *next_spare;
	unwinder walker;
	site_count counts[SITE_COUNTS];
};

/* Every thread of the process pays for this, so it is small. */
typedef struct {
	uint64_t until_sample;
	thread_state *state;
	uint64_t random;
	uint8_t rate;
	uint16_t locks_held; /* A bit for each lock_name. */
	bool busy;  /* In our code, whose own calls, and any signal handler's, pass through. */
	bool ended; /* Its state has gone back, so each later call borrows one. */
	bool is_helper;
} thread_locals;

extern INTERNAL __thread thread_locals this_thread __attribute__((tls_model("initial-exec")));
extern INTERNAL _Atomic uint32_t stack_epoch;

void threads_start(void);

/* In the child of a fork, where only the calling thread lives on. */
void threads_after_fork(void);

/* A state for a thread that is yet to run, or NULL. It is then adopted or given back. */
thread_state *thread_state_take(void);
void thread_state_adopt(thread_state *state);
void thread_state_give_back(thread_state *state);

/*
 * For a thread whose end we are sure to see: one that we know from its start. Our own thread ends
 * with the last of these.
 */
void thread_state_watch(thread_state *state);

/* All states, used or spare, linked by older. */
thread_state *threads_newest(void);

/* Makes every thread drop its remembered stack and look at its name again. */
void threads_forget_stacks(void);

thread_state *thread_attach(void);
void thread_detach(void);
void thread_renew_stack(thread_state *state);

/* Marks the thread as busy. NULL, with nothing to leave, if it already was or has no memory. */
static ALWAYS_INLINE thread_state *thread_enter(void)
{
	if (UNLIKELY(this_thread.busy))
		return NULL;
	this_thread.busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	return LIKELY(this_thread.state) ? this_thread.state : thread_attach();
}

static ALWAYS_INLINE void thread_leave(void)
{
	if (UNLIKELY(this_thread.ended))
		thread_detach();
	atomic_signal_fence(memory_order_seq_cst);
	this_thread.busy = false;
}

static ALWAYS_INLINE void thread_leave_scope(thread_state *const *state)
{
	if (*state)
		thread_leave();
}

/* Declares name as the result of thread_enter(), and leaves at the end of the scope. */
#define ENTERED(name)                                                                              \
	thread_state *const name __attribute__((cleanup(thread_leave_scope))) = thread_enter()

/* The site for a call that the thread is in; 0 without memory. */
static ALWAYS_INLINE uint32_t thread_site(thread_state *state, const call_site *caller,
					  site_tag tag)
{
	if (UNLIKELY(state->stack_epoch != LOAD(stack_epoch)))
		thread_renew_stack(state);
	tag.context = state->spans.context;
	return site_of(unwind(&state->walker, caller), tag);
}
