/*
 * An extension that allocates where Ruby's frames must not be read. It needs none of its headers.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t value;
void rb_define_global_function(const char *name, value (*function)(value), int argument_count);
void *rb_thread_call_without_gvl(void *(*function)(void *), void *data, void *wake, void *argument);

static void *volatile kept;
static pthread_key_t ending;

static void *keep_unlocked(void *unused)
{
	kept = malloc(30000);
	return unused;
}

static value call_without_gvl(value self)
{
	rb_thread_call_without_gvl(keep_unlocked, NULL, NULL, NULL);
	return self;
}

static value keep_locked(value self)
{
	kept = malloc(20000);
	return self;
}

static value call_in_own_thread(value self)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, keep_unlocked, NULL) == 0)
		pthread_join(thread, NULL);
	return self;
}

static void allocate_late(void)
{
	free(kept = malloc(40000));
}

static void allocate_at_thread_end(void *unused)
{
	(void)unused;
	void *volatile block = malloc(40000);
	free(block);
}

static value watch_thread_end(value self)
{
	pthread_setspecific(ending, &ending);
	return self;
}

void Init_native(void)
{
	pthread_key_create(&ending, allocate_at_thread_end);
	atexit(allocate_late);
	rb_define_global_function("keep_locked", keep_locked, 0);
	rb_define_global_function("call_without_gvl", call_without_gvl, 0);
	rb_define_global_function("call_in_own_thread", call_in_own_thread, 0);
	rb_define_global_function("watch_thread_end", watch_thread_end, 0);
}
