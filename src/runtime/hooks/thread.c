/* Learns where each new thread's stack is, and when a thread is renamed. */
#include "runtime/track/thread.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/process_limit.h"
#include "runtime/track/regions.h"

#include <threads.h>

REAL_DECLARE(pthread_create);
REAL_DECLARE(pthread_setname_np);
REAL_DECLARE(thrd_create);

/* Until the thread runs, a stack that glibc will make is known by its size alone. */
static void note_stack(thread_state *state, const pthread_attr_t *attributes)
{
	pthread_attr_t defaults;
	if (!attributes)
		pthread_attr_init(&defaults);
	void *start = NULL;
	size_t size_bytes = 0;
	if (attributes)
		pthread_attr_getstack(attributes, &start, &size_bytes);
	/* glibc keeps the top, so without a stack this is 0 less any size. */
	state->owns_stack = (uintptr_t)start + size_bytes == 0;
	pthread_attr_getstacksize(attributes ? attributes : &defaults, &size_bytes);
	uintptr_t low = state->owns_stack ? 0 : (uintptr_t)start;
	state->stack = (address_range){ low, low + size_bytes };
}

static void begin_thread(thread_state *state)
{
	if (state->owns_stack) {
		/* glibc's record of the thread lies in the top page. */
		uintptr_t end = page_ceiling((uintptr_t)pthread_self() + 1);
		state->stack = (address_range){ end - state->stack.end, end };
	}
	BUSY();
	thread_state_adopt(state);
	if (state->owns_stack)
		regions_add_thread_stack(state->stack, state->creator);
}

static void *run_thread(void *data)
{
	thread_state *state = data;
	begin_thread(state);
	return ((void *(*)(void *))state->start)(state->start_argument);
}

static int run_c11_thread(void *data)
{
	thread_state *state = data;
	begin_thread(state);
	return ((thrd_start_t)state->start)(state->start_argument);
}

/* Returns a state for a thread that is about to be created, or NULL if it is not to be followed. */
static thread_state *prepare_state(const pthread_attr_t *attributes, void *start, void *argument,
				   const call_site *caller)
{
	runtime_prepare();
	if (!process_is_watched())
		return NULL;
	ENTERED(parent);
	/* The child of a fork that ran no handlers must be noticed while it has one thread. */
	thread_state *state = parent && process_is_ours() ? thread_state_take() : NULL;
	if (!state)
		return NULL;
	thread_state_watch(state);
	state->creator = thread_bucket(parent, caller, (bucket_tag){ .type = BUCKET_MMAP });
	state->start = start;
	state->start_argument = argument;
	note_stack(state, attributes);
	return state;
}

static int give_back_on_error(thread_state *state, int error)
{
	BUSY();
	if (error)
		thread_state_give_back(state);
	return error;
}

/* Creating a thread fails alike for want of room for its stack and under a limit on processes. */
static int create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
		  void *argument)
{
	int error = REAL(pthread_create)(thread, attributes, start, argument);
	if (error == EAGAIN && !process_limit_has_room(true) && helper_make_room())
		error = REAL(pthread_create)(thread, attributes, start, argument);
	if (error == EAGAIN && memory_limit_give_way(0))
		error = REAL(pthread_create)(thread, attributes, start, argument);
	return error;
}

EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
			    void *(*start)(void *), void *argument)
{
	thread_state *state = prepare_state(attributes, (void *)start, argument, &CALLER());
	return state ? give_back_on_error(state, create(thread, attributes, run_thread, state))
		     : create(thread, attributes, start, argument);
}

/* glibc's own does not go through pthread_create's hook. */
EXPORTED int thrd_create(thrd_t *thread, thrd_start_t start, void *argument)
{
	thread_state *state = prepare_state(NULL, (void *)start, argument, &CALLER());
	return state ? give_back_on_error(state, REAL(thrd_create)(thread, run_c11_thread, state))
		     : REAL(thrd_create)(thread, start, argument);
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	int error = REAL(pthread_setname_np)(thread, name);
	if (settings.thread_names)
		unwind_forget_stacks();
	return error;
}
