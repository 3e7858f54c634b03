/* The program's own threads, and those that glibc starts for it. */
#include "steps.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <netdb.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
	ARENAS = 6,
	MORE_THAN_EVER = 12
};

typedef struct {
	pthread_t thread;
	bool is_running, ends_by_exit, is_cleaned_up, is_destructed;
	atomic_bool should_end;
	unsigned seed;
	const char *fault;
} worker;

static worker workers[4];
static pthread_attr_t attributes;
static pthread_key_t key;
static bool has_had_threads, has_timer_thread;

static void on_destruct(void *self)
{
	((worker *)self)->is_destructed = true;
	void *volatile block = malloc(100);
	free(block);
}

void threads_prepare(void)
{
	/* Without these, any thread's malloc or free may briefly open a file in /sys or /proc. */
	mallopt(M_ARENA_MAX, ARENAS);
	mallopt(M_TRIM_THRESHOLD, 1 << 30);

	pthread_key_create(&key, on_destruct);
	pthread_attr_init(&attributes);
	if (seed_choice('s', 2))
		pthread_attr_setstacksize(&attributes, 256 * 1024);
	/*
	 * A worker of getaddrinfo_a may start another, whose stack fill_thread_caches() must match.
	 */
	pthread_setattr_default_np(&attributes);
	if (seed_choice('a', 2))
		aio_init(&(struct aioinit){ .aio_threads = 2, .aio_num = 32, .aio_idle_time = -1 });
}

static sigset_t block_signals(void)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	return before;
}

/* The new thread has every signal blocked. */
static pthread_t start(void *(*run)(void *), void *argument)
{
	sigset_t before = block_signals();
	pthread_t thread;
	errno = pthread_create(&thread, &attributes, run, argument);
	if (errno) {
		report("pthread_create: %s", outcome(-1));
		_exit(98);
	}
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	has_had_threads = true;
	return thread;
}

typedef struct {
	void (*run)(void);
	sigset_t mask;
	unsigned seed;
	sem_t may_begin;
} moved_step;

static void *run_moved_step(void *argument)
{
	moved_step *step = argument;
	sem_wait(&step->may_begin);
	random_seed(step->seed);
	pthread_sigmask(SIG_SETMASK, &step->mask, NULL);
	step->run();
	block_signals();
	return NULL;
}

void threads_run_step(void (*run)(void))
{
	moved_step step = { .run = run, .mask = block_signals(), .seed = random_below(~0U) };
	sem_init(&step.may_begin, 0, 0);
	pthread_t thread = start(run_moved_step, &step);
	sem_post(&step.may_begin);
	pthread_join(thread, NULL);
	pthread_sigmask(SIG_SETMASK, &step.mask, NULL);
}

static void on_clean_up(void *self)
{
	((worker *)self)->is_cleaned_up = true;
}

static void *work(void *argument)
{
	worker *self = argument;
	random_seed(self->seed);
	pthread_setspecific(key, self);
	pthread_cleanup_push(on_clean_up, self);
	while (!self->should_end) {
		void *volatile block = malloc(1 + random_below(5000));
		free(block);
		const char *fault = wait_in_background();
		if (fault)
			self->fault = fault;
	}
	if (self->ends_by_exit)
		pthread_exit(self);
	pthread_cleanup_pop(false);
	return self;
}

void step_thread_start(void)
{
	worker *chosen = &PICK(workers);
	if (chosen->is_running)
		return;
	*chosen = (worker){ .is_running = true, .seed = random_below(~0U) };
	chosen->ends_by_exit = random_below(2);
	chosen->thread = start(work, chosen);
}

static void end_worker(worker *chosen)
{
	if (!chosen->is_running)
		return;
	if (random_below(2))
		pthread_cancel(chosen->thread);
	else
		chosen->should_end = true;
	void *result;
	pthread_join(chosen->thread, &result);
	chosen->is_running = false;
	report("cancelled %d, cleaned up %d, destructed %d, waits: %s", result == PTHREAD_CANCELED,
	       chosen->is_cleaned_up, chosen->is_destructed, chosen->fault ? chosen->fault : "ok");
}

void step_thread_end(void)
{
	end_worker(&PICK(workers));
}

static void do_nothing(void)
{
}

void step_thread_brief(void)
{
	static void (*const jobs[])(void) = { do_nothing, pause_briefly, step_allocate };
	threads_run_step(PICK(jobs));
}

void step_aio(void)
{
	char bytes[100];
	struct aiocb job = { .aio_fildes = open("/dev/zero", O_RDONLY),
			     .aio_buf = bytes,
			     .aio_nbytes = 1 + random_below(sizeof(bytes)),
			     .aio_sigevent.sigev_notify = SIGEV_NONE };
	has_had_threads = true;
	if (aio_read(&job) < 0)
		report("aio_read: %s", outcome(-1));
	while (aio_error(&job) == EINPROGRESS)
		aio_suspend(&(const struct aiocb *){ &job }, 1, NULL);
	report("read %zd bytes", aio_return(&job));
	close(job.aio_fildes);
}

static void on_timer(union sigval fired)
{
	sem_post(fired.sival_ptr);
}

void step_timer_thread(void)
{
	static sem_t fired;
	if (!has_timer_thread)
		sem_init(&fired, 0, 0);
	has_had_threads = has_timer_thread = true;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &fired };
	event.sigev_notify_function = on_timer;
	event.sigev_notify_attributes = &attributes;
	timer_t timer;
	if (timer_create(CLOCK_MONOTONIC, &event, &timer) < 0) {
		report("timer_create: %s", outcome(-1));
		return;
	}
	struct itimerspec time = { .it_value.tv_nsec = 1 + random_below(40000000) };
	timer_settime(timer, 0, &time, NULL);
	report("%s", outcome(sem_wait(&fired)));
	timer_delete(timer);
}

/* The name is numeric, so no server is asked. */
void step_name_lookup(void)
{
	static const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST,
					       .ai_family = AF_INET,
					       .ai_socktype = SOCK_STREAM };
	struct gaicb job = { .ar_name = "127.0.0.1", .ar_request = &hints };
	has_had_threads = true;
	report("gives %d", getaddrinfo_a(GAI_WAIT, &(struct gaicb *){ &job }, 1, NULL));
	report("finds %d", gai_error(&job));
	freeaddrinfo(job.ar_result);
}

static void *hold_arena(void *barrier)
{
	void *volatile block = malloc(1);
	pthread_barrier_wait(barrier);
	free(block);
	return NULL;
}

/*
 * How many arenas and cached stacks glibc has depends on how threads happened to overlap. This
 * brings both to their most, so that two runs have the same address space.
 */
static void fill_thread_caches(void)
{
	pthread_t threads[MORE_THAN_EVER];
	pthread_barrier_t barrier;
	pthread_barrier_init(&barrier, NULL, LENGTH(threads));
	for (size_t i = 0; i < LENGTH(threads); i++)
		threads[i] = start(hold_arena, &barrier);
	for (size_t i = 0; i < LENGTH(threads); i++)
		pthread_join(threads[i], NULL);
}

unsigned threads_settle(void)
{
	for (size_t i = 0; i < LENGTH(workers); i++)
		end_worker(&workers[i]);
	if (has_had_threads)
		fill_thread_caches();
	malloc_trim(0);
	return 1 + has_timer_thread;
}
