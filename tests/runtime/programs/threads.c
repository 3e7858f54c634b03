/* Threads that start and end in every way. */
#include "crowd.h"

#include <aio.h>
#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <threads.h>

NAMED void *in_thread(void *data)
{
	keep(malloc(100));
	return data;
}

static void many(void)
{
	for (int batch = 0; batch < 1000; batch++) {
		pthread_t threads[10];
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			threads[i] = thread_start(in_thread, &threads[i]);
		for (size_t i = 0; i < COUNT_OF(threads); i++)
			REQUIRE(thread_join(threads[i]) == &threads[i]);
	}
}

static void allocate_in_handler(int number)
{
	(void)number;
	in_thread(NULL);
}

/* The free takes a peak dump, and the signal's frame takes the slow unwinder. */
static void *on_small_stack(void *ends_process)
{
	in_thread(NULL);
	free(keep(memset(keep(malloc(16 * MIB)), 1, 16 * MIB)));
	raise(SIGUSR1);
	if (ends_process)
		_exit(0);
	return NULL;
}

static void small_stacks(void)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = allocate_in_handler }, NULL);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	REQUIRE(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
	for (int i = 0; i < 2; i++) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, &attributes, on_small_stack, i ? &i : NULL) == 0);
		thread_join(thread);
	}
}

static pthread_key_t key;

/* Asks to be called again, so that it runs in every round, and after the runtime's own. */
NAMED void in_destructor(void *block)
{
	free(block);
	pthread_setspecific(key, keep(malloc(200)));
}

static void *set_key(void *data)
{
	pthread_setspecific(key, malloc(50));
	return data;
}

static void destructors(void)
{
	REQUIRE(pthread_key_create(&key, in_destructor) == 0);
	for (int i = 0; i < 25; i++) {
		pthread_t threads[] = { thread_start(set_key, NULL), thread_start(set_key, NULL) };
		thread_join(threads[0]);
		thread_join(threads[1]);
	}
}

/* It allocates while it holds the thread's own lock. */
static void *ask_for_attributes(void *data)
{
	pthread_attr_t attributes;
	REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
	pthread_attr_destroy(&attributes);
	return in_thread(data);
}

static void attributes_first(void)
{
	ask_for_attributes(NULL);
	thread_join(thread_start(ask_for_attributes, NULL));
}

NAMED void in_cleanup(void *has_churned)
{
	REQUIRE(*(volatile int *)has_churned);
	keep(malloc(300));
}

/* No allocation may act on the pending cancellation, even one that takes a dump. */
static void *cancel_self(void *size)
{
	volatile int has_churned = 0;
	pthread_cleanup_push(in_cleanup, (void *)&has_churned);
	pthread_cancel(pthread_self());
	churn(100);
	free(keep(memset(keep(malloc((size_t)size)), 1, (size_t)size)));
	has_churned = 1;
	pthread_testcancel();
	pthread_cleanup_pop(0);
	return NULL;
}

static void *churn_until_cancelled(void *data)
{
	for (;;) {
		churn(10);
		pthread_testcancel();
	}
	return data;
}

static void cancellation(void)
{
	for (size_t i = 1; i <= 10; i++) {
		pthread_t other = thread_start(churn_until_cancelled, NULL);
		REQUIRE(thread_join(thread_start(cancel_self, (void *)(i * MIB))) ==
			PTHREAD_CANCELED);
		pthread_cancel(other);
		REQUIRE(thread_join(other) == PTHREAD_CANCELED);
	}
}

static void exit_among_others(void)
{
	crowd_start(8);
	usleep(30000);
	in_thread(NULL);
	exit(7);
}

static void *outlive_main(void *main_thread)
{
	thread_join((pthread_t)main_thread);
	usleep(30000);
	in_thread(NULL);
	puts("the last thread ends");
	return NULL;
}

static void main_leaves(void)
{
	thread_start(outlive_main, (void *)pthread_self());
	pthread_exit(NULL);
}

/* Allocates for the first time in the last round of destructors, when no other will follow. */
static void count_down(void *rounds)
{
	if ((size_t)rounds > 1)
		pthread_setspecific(key, (char *)rounds - 1);
	else
		in_thread(NULL);
}

static int allocate_late(void *data)
{
	(void)data;
	return pthread_setspecific(key, (void *)PTHREAD_DESTRUCTOR_ITERATIONS);
}

/* glibc starts a C11 thread without passing through pthread_create. */
static void main_leaves_after_c11(void)
{
	REQUIRE(pthread_key_create(&key, count_down) == 0);
	thrd_t thread;
	REQUIRE(thrd_create(&thread, allocate_late, NULL) == thrd_success);
	REQUIRE(thrd_join(thread, NULL) == thrd_success);
	puts("main ends");
	pthread_exit(NULL);
}

static void raw_exit(void)
{
	in_thread(NULL);
	free(keep(memset(keep(malloc(8 * MIB)), 1, 8 * MIB)));
	syscall(SYS_exit, 5);
}

static void *start_and_join(void *data)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	/* Too large for glibc's cache of stacks, so it frees memory while it holds the cache's
	 * lock. */
	pthread_attr_setstacksize(&attributes, 64 * MIB);
	for (pthread_t thread; !crowd.must_stop; thread_join(thread))
		REQUIRE(pthread_create(&thread, &attributes, set_key, NULL) == 0);
	return data;
}

/* Each change of ids stops the runtime's thread and starts another. */
static void change_ids(void)
{
	REQUIRE(pthread_key_create(&key, free) == 0);
	crowd_start(2);
	pthread_t starter = thread_start(start_and_join, NULL);
	for (int i = 0; i < 30; i++)
		REQUIRE(setuid(getuid()) == 0);
	crowd_stop();
	thread_join(starter);
	in_thread(NULL);
}

static sem_t has_stopped, may_go_on;

static void stop_here(int number)
{
	(void)number;
	sem_post(&has_stopped);
	sem_wait(&may_go_on);
	sem_post(&has_stopped);
}

static void map_once(void)
{
	munmap(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB);
}

static void *map_until_told(void *data)
{
	while (!crowd.must_stop)
		map_once();
	return data;
}

/* As a garbage collector does, it works while another thread stands still in a handler. */
static void stop_the_world(void)
{
	sem_init(&has_stopped, 0, 0);
	sem_init(&may_go_on, 0, 0);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = stop_here }, NULL);
	pthread_t other = thread_start(map_until_told, NULL);
	for (int i = 0; i < 100; i++) {
		usleep(100);
		pthread_kill(other, SIGUSR1);
		sem_wait(&has_stopped);
		map_once();
		sem_post(&may_go_on);
		sem_wait(&has_stopped);
	}
	crowd_stop();
	thread_join(other);
	in_thread(NULL);
}

/* glibc's worker allocates nothing, and frees for the first time after its destructors have run. */
static void asynchronous_reads(void)
{
	aio_init(&(struct aioinit){ .aio_threads = 1, .aio_num = 32, .aio_idle_time = -1 });
	char byte;
	struct aiocb job = { .aio_fildes = open("/dev/zero", O_RDONLY),
			     .aio_buf = &byte,
			     .aio_nbytes = 1 };
	for (int i = 0; i < 300; i++) {
		REQUIRE(aio_read(&job) == 0);
		while (aio_error(&job) == EINPROGRESS)
			aio_suspend(&(const struct aiocb *){ &job }, 1, NULL);
		REQUIRE(aio_return(&job) == 1);
		usleep(1000);
	}
}

static void first_key(void)
{
	REQUIRE(pthread_setspecific(0, &key) == EINVAL);
	REQUIRE(pthread_key_create(&key, NULL) == 0 && key == 0);
}

CASES({ "aio", asynchronous_reads }, { "first-key", first_key }, { "many", many },
      { "stop-the-world", stop_the_world }, { "small-stacks", small_stacks },
      { "destructors", destructors }, { "attributes-first", attributes_first },
      { "cancellation", cancellation }, { "exit-among-others", exit_among_others },
      { "main-leaves", main_leaves }, { "main-leaves-after-c11", main_leaves_after_c11 },
      { "raw-exit", raw_exit }, { "change-ids", change_ids })
