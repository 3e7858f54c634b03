/*
 * A program to attach to, which checks that it never notices. Each of its threads does the given
 * activities in a random order, until the input ends. It fails on a wrong result, and on EINTR.
 *
 * usage: bystander THREADS allocate|fork|load|vectors|signals|epoll|read|sleep...
 */
#include "cases.h"
#include "quiet_fork.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>

enum {
	THREAD_LIMIT = 16,
	WAIT_MILLISECONDS = 3,
	WAIT_NANOSECONDS = WAIT_MILLISECONDS * 1000000,
};

typedef struct {
	unsigned random;
	int timer, epoll;
	timer_t alarm;
	unsigned char *blocks[64];
	size_t sizes[64];
} worker;

static void allocate(worker *self)
{
	for (int round = 0; round < 2000; round++) {
		size_t i = rand_r(&self->random) % COUNT_OF(self->blocks), old = self->sizes[i];
		size_t size_bytes = 1 + rand_r(&self->random) % (round % 500 ? 2000 : 300000);
		unsigned char *block = self->blocks[i];
		REQUIRE(!block || (block[0] == i && block[old / 2] == i && block[old - 1] == i));
		if (round % 3) {
			free(block);
			block = round % 2 ? malloc(size_bytes) : calloc(1, size_bytes);
		} else {
			block = realloc(block, size_bytes);
			/* NOLINTNEXTLINE(clang-analyzer-core.*): realloc keeps the contents. */
			REQUIRE(!old || block[0] == i);
		}
		self->blocks[i] = memset(block, (int)i, size_bytes);
		self->sizes[i] = size_bytes;
	}
}

static void fork_child(worker *self)
{
	pid_t child = quiet_fork();
	if (child == 0) {
		allocate(self);
		_exit(42);
	}
	int status;
	REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == W_EXITCODE(42, 0));
}

static void load(worker *self)
{
	void *library = dlopen(rand_r(&self->random) % 2 ? "first.so" : "second.so", RTLD_LAZY);
	REQUIRE(library);
	void *(*plugin_allocate)(size_t) = dlsym(library, "plugin_allocate");
	void (*plugin_free)(void *) = dlsym(library, "plugin_free");
	plugin_free(memset(plugin_allocate(100), 1, 100));
	REQUIRE(dlclose(library) == 0);
}

typedef uint64_t lanes __attribute__((vector_size(64)));

/* The sums stay in the widest registers that the processor has. */
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
static bool
sums_are_right(uint64_t count)
{
	const lanes step = { 1, 2, 3, 4, 5, 6, 7, 8 };
	lanes first = { 0 }, second = { 0 };
	for (uint64_t i = 0; i < count; i++) {
		first += step;
		second += first;
	}
	bool is_right = true;
	for (int lane = 0; lane < 8; lane++)
		is_right &= second[lane] == count * (count + 1) / 2 * step[lane];
	return is_right;
}

static void compute(worker *self)
{
	*(volatile int *)&errno = EDOM;
	REQUIRE(sums_are_right(200000 + rand_r(&self->random) % 1000));
	REQUIRE(*(volatile int *)&errno == EDOM);
}

static __thread volatile sig_atomic_t signals_handled;

static void handle(int number)
{
	(void)number;
	REQUIRE(sums_are_right(opaque(50000)));
	signals_handled++;
}

static void set_blocked(int how)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGALRM);
	pthread_sigmask(how, &signals, NULL);
}

/* A signal must come exactly once, whether the thread runs or waits for it. */
static void take_signals(worker *self)
{
	sigset_t none, mask;
	sigemptyset(&none);
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	REQUIRE(sigismember(&mask, SIGALRM) && !sigismember(&mask, SIGUSR1));
	signals_handled = 0;
	struct itimerspec soon = { .it_value.tv_nsec = 1 + rand_r(&self->random) % 1000000 };
	REQUIRE(timer_settime(self->alarm, 0, &soon, NULL) == 0);
	if (rand_r(&self->random) % 2) {
		sigsuspend(&none);
	} else {
		set_blocked(SIG_UNBLOCK);
		while (!signals_handled)
			churn(10);
		set_blocked(SIG_BLOCK);
	}
	REQUIRE(signals_handled == 1);
}

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void wait_in_epoll(worker *self)
{
	uint64_t start = now();
	REQUIRE(epoll_wait(self->epoll, &(struct epoll_event){ 0 }, 1, WAIT_MILLISECONDS) == 0);
	REQUIRE(now() - start >= WAIT_NANOSECONDS);
}

static void wait_in_read(worker *self)
{
	struct itimerspec soon = { .it_value.tv_nsec = WAIT_NANOSECONDS };
	uint64_t count = 0;
	REQUIRE(timerfd_settime(self->timer, 0, &soon, NULL) == 0);
	REQUIRE(read(self->timer, &count, sizeof(count)) == sizeof(count) && count == 1);
}

static void wait_in_sleep(worker *self)
{
	(void)self;
	uint64_t start = now();
	REQUIRE(nanosleep(&(struct timespec){ 0, WAIT_NANOSECONDS }, NULL) == 0);
	REQUIRE(now() - start >= WAIT_NANOSECONDS);
}

static const struct {
	const char *name;
	void (*run)(worker *self);
} activities[] = {
	{ "allocate", allocate }, { "fork", fork_child },      { "load", load },
	{ "vectors", compute },   { "signals", take_signals }, { "epoll", wait_in_epoll },
	{ "read", wait_in_read }, { "sleep", wait_in_sleep },
};

static size_t chosen[COUNT_OF(activities)], chosen_count;

static void *work(void *seed)
{
	worker self = { (uintptr_t)seed, timerfd_create(CLOCK_MONOTONIC, 0),
			.epoll = epoll_create1(0) };
	struct sigevent to_this_thread = { .sigev_notify = SIGEV_THREAD_ID,
					   .sigev_signo = SIGALRM,
					   ._sigev_un._tid = (pid_t)syscall(SYS_gettid) };
	REQUIRE(timer_create(CLOCK_MONOTONIC, &to_this_thread, &self.alarm) == 0);
	for (int ended = 0; !ended;) {
		activities[chosen[rand_r(&self.random) % chosen_count]].run(&self);
		ended = poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 0);
		REQUIRE(ended >= 0);
	}
	return NULL;
}

int main(int count, char **arguments)
{
	REQUIRE(count > 2 && count - 2 <= (int)COUNT_OF(chosen));
	for (char **name = arguments + 2; *name; name++)
		for (size_t i = 0; i < COUNT_OF(activities); i++)
			if (strcmp(*name, activities[i].name) == 0)
				chosen[chosen_count++] = i;
	size_t thread_count = strtoul(arguments[1], NULL, 10);
	REQUIRE((int)chosen_count == count - 2 && thread_count <= THREAD_LIMIT);

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handle }, NULL);
	set_blocked(SIG_BLOCK);
	pthread_t threads[THREAD_LIMIT];
	for (uintptr_t i = 1; i < thread_count; i++)
		REQUIRE(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
	printf("%d\n", getpid());
	fflush(stdout);
	work(NULL);
	for (size_t i = 1; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	puts("unharmed");
}
