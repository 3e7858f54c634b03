/* Learns where each new thread's stack is, and when a thread is renamed. */
#include "runtime/track/thread.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/helper.h"
#include "runtime/lifecycle/process_limit.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>

REAL_DECLARE(prctl);
REAL_DECLARE(pthread_create);
REAL_DECLARE(pthread_setname_np);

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
	state->unwinder.stack = (address_range){ low, low + size_bytes };
}

static void *run_thread(void *data)
{
	thread_state *state = data;
	if (state->owns_stack) {
		/* glibc's record of the thread lies in the top page. */
		uintptr_t end = page_ceiling((uintptr_t)pthread_self() + 1);
		state->unwinder.stack = (address_range){ end - state->unwinder.stack.end, end };
	}
	this_thread.busy = true;
	thread_state_adopt(state);
	this_thread.busy = false;
	return state->start(state->start_argument);
}

static thread_state *state_for_new_thread(void)
{
	ENTERED(parent);
	/* The child of a fork that ran no handlers must be noticed while it has one thread. */
	return parent && process_is_ours() ? thread_state_take() : NULL;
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
	runtime_prepare();
	thread_state *state = process_is_watched() ? state_for_new_thread() : NULL;
	if (!state)
		return create(thread, attributes, start, argument);

	thread_state_watch(state);
	state->start = start;
	state->start_argument = argument;
	note_stack(state, attributes);
	int error = create(thread, attributes, run_thread, state);
	if (error) {
		ENTERED(parent);
		thread_state_give_back(state);
	}
	return error;
}

EXPORTED int pthread_setname_np(pthread_t thread, const char *name)
{
	int error = REAL(pthread_setname_np)(thread, name);
	if (settings.thread_names)
		unwind_forget_stacks();
	return error;
}

EXPORTED int prctl(int option, ...)
{
	unsigned long arguments[4];
	va_list rest;
	va_start(rest, option);
	for (size_t i = 0; i < COUNT_OF(arguments); i++)
		arguments[i] = va_arg(rest, unsigned long);
	va_end(rest);

	/* With no filter, the call only asks whether the kernel has them. */
	if (option == PR_SET_SECCOMP && (arguments[0] == SECCOMP_MODE_STRICT || arguments[1]) &&
	    runtime_prepare())
		lifecycle_before_sandbox();
	int result = REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
	if (option == PR_SET_NAME && settings.thread_names)
		unwind_forget_stacks();
	return result;
}
