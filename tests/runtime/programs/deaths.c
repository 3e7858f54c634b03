/* Programs that a signal must end just as it would without the runtime. */
#include "crowd.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

/* Counts in a file, which shows afterwards for how long it went on. */
static void *count_on(void *count)
{
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (volatile long *shared = count;; usleep(100))
		++*shared;
	return NULL;
}

static void count_on_timer(union sigval count)
{
	count_on(count.sival_ptr);
}

NAMED void before_death(void)
{
	for (int i = 0; i < 2000000; i++)
		keep(malloc(40));
}

/* One thread is the program's own, and one is glibc's, whose start no hook sees. */
static void die_among_threads(void)
{
	int fd = open("counts", O_RDWR | O_CREAT | O_TRUNC, 0600);
	REQUIRE(ftruncate(fd, 4 * sizeof(long)) == 0);
	volatile long *counts =
		mmap(NULL, 4 * sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	before_death();
	thread_start(count_on, (void *)&counts[0]);
	timer_t timer;
	struct sigevent event = { .sigev_notify = SIGEV_THREAD,
				  .sigev_notify_function = count_on_timer,
				  .sigev_value.sival_ptr = (void *)&counts[1] };
	REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
	timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL);
	while (!counts[0] || !counts[1])
		usleep(1000);
	counts[2] = counts[0];
	counts[3] = counts[1];
	if (strcmp(case_arguments[0], "abort") == 0)
		abort();
	if (strcmp(case_arguments[0], "exit") == 0)
		_exit(7);
	raise(SIGTERM);
}

static void wait_in_vfork(void)
{
	pid_t parent = getpid();
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (vfork() == 0) {
		kill(parent, SIGTERM);
		for (int i = 0; i < 3000 && getppid() == parent; i++)
			usleep(10000);
		_exit(getppid() == parent && write(1, "outlived\n", 9));
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
}

/* The stack has the least size that the kernel takes, and the page below it is not mapped. */
static void small_signal_stack(void)
{
	char *pages = mmap(NULL, 128 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(pages + 64 * KIB, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
	stack_t stack = { .ss_sp = pages + 64 * KIB, .ss_size = 2 * KIB };
	while (sigaltstack(&stack, NULL) != 0)
		stack.ss_size += 256;
	raise(SIGTERM);
}

static void use_much_stack(int number)
{
	volatile char deep[2 * MIB];
	for (size_t i = sizeof(deep); i > 0; i -= KIB)
		deep[i - 1] = (char)number;
}

/* With no signal stack, SA_ONSTACK leaves a handler on the thread's own. */
static void deep_handler(void)
{
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = use_much_stack, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

static int rest_without_libc(void *unused)
{
	(void)unused;
	for (;;)
		syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
	return 0;
}

/* The other thread has no thread-local variables of its own. */
static void exit_beside_bare_thread(void)
{
	static char stack[256 * KIB] __attribute__((aligned(16)));
	REQUIRE(clone(rest_without_libc, stack + sizeof(stack),
		      CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
			      CLONE_SYSVSEM,
		      NULL) > 0);
	before_death();
	_exit(7);
}

static void duplicate_output(int number)
{
	dup2(STDOUT_FILENO, 20 + number);
}

static char *volatile handler_frame;

static void note_depth(int number)
{
	(void)number;
	handler_frame = __builtin_frame_address(0);
}

/* The signal stack has 1 KiB more than a signal takes. */
static void dup_on_small_stack(void)
{
	char *pages = mmap(NULL, 128 * KIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(mprotect(pages + 64 * KIB, 64 * KIB, PROT_READ | PROT_WRITE) == 0);
	struct sigaction action = { .sa_handler = duplicate_output, .sa_flags = SA_ONSTACK };
	sigaction(SIGUSR1, &action, NULL);
	/* The first call binds the function, which takes much stack. */
	duplicate_output(0);
	stack_t stack = { .ss_sp = pages + 64 * KIB, .ss_size = 64 * KIB };
	REQUIRE(sigaltstack(&stack, NULL) == 0);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = note_depth, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR2);
	stack.ss_size = (size_t)(pages + 128 * KIB - handler_frame) + KIB;
	while (sigaltstack(&stack, NULL) != 0)
		stack.ss_size += 256;
	raise(SIGUSR1);
}

CASES({ "among-threads", die_among_threads }, { "bare-thread", exit_beside_bare_thread },
      { "dup-in-handler", dup_on_small_stack }, { "vfork", wait_in_vfork },
      { "small-signal-stack", small_signal_stack }, { "deep-handler", deep_handler })
