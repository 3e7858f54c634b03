/* The state that the runtime keeps for each of the program's threads, and how a hook gets at it. */
#pragma once

#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"
#include "runtime/script/interpreter.h"
#include "runtime/track/buckets.h"
#include "runtime/track/heap_counters.h"
#include "runtime/track/temporary.h"
#include "runtime/track/thread_spans.h"
#include "runtime/track/waiter.h"
#include "runtime/unwind/unwind.h"

#include <pthread.h>

/* Nearly all of a thread's memory. Unlike its state, this is unmapped with the tables. */
typedef struct {
	thread_unwinder unwinder;
	bucket_cache buckets;
} thread_caches;

/*
 * A thread takes a state when it first needs one, and a later thread reuses it. Only its thread
 * writes to it; the thread that dumps reads the atomic fields and the bounds of the stack.
 */
struct thread_state {
	atomic_bool is_entered;  /* Its thread is between thread_enter() and thread_leave(). */
	atomic_bool is_resizing; /* See runtime/track/missed.h. */
	thread_counters counters;
	newest_block newest;
	thread_spans spans;
	uint32_t stack_epoch; /* The remembered stack is stale if this is not unwind_rules.epoch. */
	_Atomic pid_t tid;    /* 0 while no thread has it. */
	bool owns_stack;      /* False if the program supplied the stack. */
	bool is_watched;      /* See thread_state_watch(). */
	uint32_t creator;     /* The bucket of the call that created the thread. */
	void *start; /* The function that the thread was created to run, and its argument. */
	void *start_argument;
	thread_state *_Atomic older, *next_spare;
	thread_scripts scripts;
	thread_waiter waiter;
	address_range stack;
	thread_caches *caches; /* NULL until the first walk, and after tables_release(). */
};

typedef struct {
	void (*on_detach)(thread_state *state); /* A thread is about to give its state back. */
	void (*on_last_end)(void);              /* The last watched thread has ended. */
} thread_handlers;

/* Call it once, before any thread takes a state. */
void threads_start(thread_handlers handlers);

/* Makes the states of all other threads spare, since only the caller lives on in a child. */
void threads_after_fork(void);

/* Returns a state for a thread that is yet to run, or NULL if memory ran out. */
thread_state *thread_state_take(void);

/* Makes a state that was taken the calling thread's own, until the thread ends. */
void thread_state_adopt(thread_state *state);

/* Makes a state spare. Call it for one that was taken for a thread that could not be created. */
void thread_state_give_back(thread_state *state);

/*
 * Counts a thread among those whose end is sure to be seen: the main thread, and any whose creation
 * passed a hook. When the last of these ends, on_last_end is called.
 */
void thread_state_watch(thread_state *state);

/* Returns the newest state, from which older leads to all the others, whether in use or spare. */
thread_state *threads_newest(void);

/*
 * Once the phase is PHASE_CLOSED, waits until no thread is between thread_enter() and
 * thread_leave(). Returns false if one still is after some seconds.
 */
bool threads_await_leaving(void);

/* The slow paths of the functions below. */
thread_state *thread_attach(void);
void thread_detach(void);
bool thread_renew_stack(thread_state *state);

/* Walks the last stack again with nothing remembered, and counts whether it differs from node. */
void thread_check_stack(thread_state *state, const call_site *caller, uint32_t node);

/* Marks a state as entered. Returns false if the runtime's tables are gone. */
static ALWAYS_INLINE bool thread_state_enter(thread_state *state)
{
	atomic_store_explicit(&state->is_entered, true, memory_order_relaxed);
	/* threads_await_leaving() supplies the processor's half of this fence. */
	atomic_signal_fence(memory_order_seq_cst);
	/* GCC folds a plain load into the test. */
	return *(const process_phase *)&process.phase >= PHASE_IDLE;
}

static ALWAYS_INLINE void thread_leave(thread_state *state)
{
	STORE(state->is_entered, false);
	if (UNLIKELY(this_thread.ended))
		thread_detach();
	atomic_signal_fence(memory_order_seq_cst);
	this_thread.busy = false;
}

/*
 * Marks the thread as busy, and returns its state. Returns NULL, and then thread_leave() must not
 * be called, if the thread was already busy, memory ran out, or the tables are gone.
 */
static ALWAYS_INLINE thread_state *thread_enter(void)
{
	if (UNLIKELY(this_thread.busy))
		return NULL;
	this_thread.busy = true;
	atomic_signal_fence(memory_order_seq_cst);
	thread_state *state = this_thread.state;
	if (UNLIKELY(!state) && !(state = thread_attach()))
		return NULL;
	if (LIKELY(thread_state_enter(state)))
		return state;
	thread_leave(state);
	return NULL;
}

static ALWAYS_INLINE void thread_leave_scope(thread_state *const *state)
{
	if (*state)
		thread_leave(*state);
}

/* Declares name as the result of thread_enter(), and leaves at the end of the scope. */
#define ENTERED(name)                                                                              \
	thread_state *const name __attribute__((cleanup(thread_leave_scope))) = thread_enter()

/*
 * Call it before a walk. It drops the remembered stack after unwind_forget_stacks(). Returns false
 * if there is no memory for the thread's caches.
 */
static ALWAYS_INLINE bool thread_renew_stack_if_stale(thread_state *state)
{
	return LIKELY(state->stack_epoch == LOAD(unwind_rules.epoch)) || thread_renew_stack(state);
}

/*
 * Returns the hash of the thread's script frames, or if that is 0 one of the waiter that it serves.
 */
static ALWAYS_INLINE uint64_t thread_or_waiter_key(thread_state *state, uint64_t script_key)
{
	state->waiter.served_node = LIKELY(script_key) ? 0 : waiter_served_by(state);
	return script_key ?: state->waiter.served_node * UINT64_C(0xbf58476d1ce4e5b9);
}

/* Returns the node for the thread's last walks, of its native stack and of its script frames. */
static ALWAYS_INLINE uint32_t thread_node(thread_state *state)
{
	thread_unwinder *native = &state->caches->unwinder;
	void *stack = state->scripts.stack;
	uint32_t node =
		stack ? state->scripts.reader->frames.node(stack, native) : unwind_node(native);
	return UNLIKELY(state->waiter.served_node)
		       ? waiter_put_outside(state->waiter.served_node, node)
		       : node;
}

/* Returns the bucket for caller's stack, this tag and the open span; or 0 if memory ran out. */
static ALWAYS_INLINE uint32_t thread_bucket(thread_state *state, const call_site *caller,
					    bucket_tag tag)
{
	if (!thread_renew_stack_if_stale(state))
		return 0;
	tag.context = state->spans.context;
	thread_unwinder *native = &state->caches->unwinder;
	unwind_key(native, caller);
	const interpreter_table *reader = interpreter_in_use();
	walk_purpose purpose = tag.type == BUCKET_MMAP ? WALK_MAPPING : WALK_SOME_CALL;
	if (UNLIKELY(reader))
		thread_or_waiter_key(
			state, scripts_walk(&state->scripts, reader, native, caller, purpose));
	uint32_t node = thread_node(state);
	if (UNLIKELY(settings.checks_stacks))
		thread_check_stack(state, caller, node);
	return bucket_of(node, tag);
}
