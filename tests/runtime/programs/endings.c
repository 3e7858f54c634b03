/* Programs that grow and then end in every way. */
#include "cases.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <threads.h>

static long argument(int index)
{
	return strtol(case_arguments[index], NULL, 10);
}

NAMED void hold(void)
{
	keep(memset(malloc(100L * MIB), 1, 100L * MIB));
}

/* Takes 90 MiB at about 200 MiB/s. */
NAMED void culprit(void)
{
	for (int i = 0; i < 90; i++) {
		for (int k = 0; k < 1024; k++)
			keep(memset(malloc(KIB), 1, KIB));
		usleep(4000);
	}
}

static void grow(void)
{
	hold();
	usleep(300000);
	culprit();
}

static void grow_and_get_signal(void)
{
	grow();
	kill(getpid(), (int)argument(0));
	pause();
}

static void grow_and_fault(void)
{
	grow();
	*(volatile char *)opaque(8) = 1;
}

static void grow_and_abort(void)
{
	grow();
	abort();
}

NAMED int recurse(int depth)
{
	volatile char frame[1024] = { 1 };
	return depth ? recurse(depth + 1) + frame[0] : 0;
}

static void grow_and_overflow(void)
{
	grow();
	recurse(1);
}

/* No hook sees this growth. */
static void touch_and_be_killed(void)
{
	char *pages =
		mmap(NULL, 190L * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sleep(1);
	for (long i = 0; i < 190; i++) {
		memset(pages + i * MIB, 1, MIB);
		usleep(4000);
	}
	raise(SIGKILL);
}

/* Prints the pid of a child that, once killed, stays in its exit until our input ends. */
static void delay_exit_of_child(void)
{
	pid_t child = fork();
	if (child == 0) {
		hold();
		pause();
	}
	REQUIRE(ptrace(PTRACE_SEIZE, child, 0, PTRACE_O_TRACEEXIT | PTRACE_O_EXITKILL) == 0);
	printf("%d\n", child);
	fflush(stdout);
	while (getchar() != EOF)
		;
}

static void raise_again(int number)
{
	raise(number);
}

static void crash_with_one_shot_handler(void)
{
	sigaction(SIGSEGV,
		  &(struct sigaction){ .sa_handler = raise_again, .sa_flags = SA_RESETHAND }, NULL);
	grow_and_fault();
}

static void restore_and_raise(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

static void clean_up_and_die(void)
{
	signal(SIGTERM, restore_and_raise);
	grow();
	raise(SIGTERM);
}

static void die_in_sigsuspend(void)
{
	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	sigprocmask(SIG_BLOCK, &all, NULL);
	grow();
	raise(SIGTERM);
	sigsuspend(&none);
}

static volatile pid_t crashing_thread;

static void *crash(void *data)
{
	grow();
	crashing_thread = gettid();
	abort();
	return data;
}

/* main would return while the last dump is being taken. */
static void exit_during_crash(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, crash, NULL);
	while (!crashing_thread)
		usleep(100);
	char path[64], text[4096];
	snprintf(path, sizeof(path), "/proc/self/task/%d/status", crashing_thread);
	/* A thread has its signals blocked only while it is in a handler. */
	while (strstr(read_proc_file(path, text, sizeof(text)), "SigBlk:\t0000000000000000"))
		;
}

static void print_actions(void)
{
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action = { 0 };
		int result = sigaction(number, NULL, &action);
		const char *kind = action.sa_handler == SIG_DFL       ? "default"
				   : action.sa_handler == SIG_IGN     ? "ignore"
				   : action.sa_handler == raise_again ? "raise_again"
								      : "other";
		printf("%d %d %s %x %d\n", number, result, kind, action.sa_flags,
		       sigismember(&action.sa_mask, SIGHUP));
	}
}

static void report_actions(void)
{
	stack_t stack;
	sigaltstack(NULL, &stack);
	printf("%p %d %zu\n", stack.ss_sp, stack.ss_flags, stack.ss_size);
	print_actions();
	struct sigaction action = { .sa_handler = SIG_DFL, .sa_flags = SA_NODEFER };
	sigaddset(&action.sa_mask, SIGHUP);
	sigaction(SIGTERM, &action, NULL);
	action = (struct sigaction){ .sa_handler = raise_again, .sa_flags = SA_RESETHAND };
	sigaction(SIGUSR1, &action, NULL);
	REQUIRE(signal(SIGINT, SIG_IGN) != raise_again &&
		signal(SIGQUIT, raise_again) != raise_again);
	REQUIRE(signal(SIGQUIT, SIG_DFL) == raise_again && signal(SIGQUIT, SIG_DFL) == SIG_DFL);
	REQUIRE(sysv_signal(SIGUSR2, raise_again) == SIG_DFL &&
		signal(SIGUSR2, SIG_DFL) == raise_again);
	print_actions();
}

static void grow_after_refused_filter(void)
{
	/* The kernel takes no filter that is empty, or that reads beyond a call's arguments. */
	struct sock_filter steps[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 4000),
				       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS) };
	struct sock_fprog filter = { argument(0), steps };
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == -1 && errno == EINVAL);
	grow();
}

static int grow_in_c11_thread(void *data)
{
	(void)data;
	grow();
	return printf("flushed by exit\n");
}

static void leave_c11_thread_behind(void)
{
	thrd_t thread;
	REQUIRE(thrd_create(&thread, grow_in_c11_thread, NULL) == thrd_success);
	thrd_exit(0);
}

NAMED void descend(unsigned path, int depth);

NAMED void go_left(unsigned path, int depth)
{
	descend(path, depth);
	keep(NULL);
}

NAMED void go_right(unsigned path, int depth)
{
	descend(path, depth);
	keep(program_path);
}

void descend(unsigned path, int depth)
{
	if (depth)
		(path & 1 ? go_left : go_right)(path >> 1, depth - 1);
	for (volatile int i = 0; !depth && i < 10; i++)
		free(keep(malloc(24)));
	keep(NULL);
}

/* Each of many stacks allocates ten times, while dumps add up the counts. */
static void allocate_from_many_stacks(void)
{
	for (unsigned path = 0; path < 1 << 16; path++)
		descend(path, 16);
}

CASES({ "signal", grow_and_get_signal }, { "fault", grow_and_fault }, { "abort", grow_and_abort },
      { "overflow", grow_and_overflow }, { "touch", touch_and_be_killed },
      { "one-shot", crash_with_one_shot_handler }, { "clean-up", clean_up_and_die },
      { "sigsuspend", die_in_sigsuspend }, { "exit-during-crash", exit_during_crash },
      { "actions", report_actions }, { "refused-filter", grow_after_refused_filter },
      { "c11", leave_c11_thread_behind }, { "many-stacks", allocate_from_many_stacks },
      { "slow-exit", delay_exit_of_child })
