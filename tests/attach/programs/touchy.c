/*
 * Programs that would notice what attaching could leave behind. Each prints its pid, and then goes
 * on until its input ends.
 */
#include "../../runtime/programs/cases.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>

static void begin(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
}

static bool has_input(int milliseconds)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, milliseconds);
}

static void *rest(void *unused)
{
	has_input(-1);
	return unused;
}

static void alone(void)
{
	begin();
	rest(NULL);
}

static void locked(void)
{
	REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	alone();
}

/* attach prefers the second thread, which has never called malloc and so has no arena. */
static void with_idle_thread(void)
{
	pthread_t thread;
	int epoll = epoll_create1(0);
	REQUIRE(pthread_create(&thread, NULL, rest, NULL) == 0);
	begin();
	while (!has_input(0))
		epoll_wait(epoll, &(struct epoll_event){ 0 }, 1, 200);
	pthread_join(thread, NULL);
}

static void *read_line(void *has_line)
{
	*(bool *)has_line = getchar() == '\n';
	return NULL;
}

/* A thread ends with each line of input, and the next one gets its stack from glibc's cache. */
static void thread_for_each_line(void)
{
	for (bool has_line = true; has_line;) {
		pthread_t thread;
		REQUIRE(pthread_create(&thread, NULL, read_line, &has_line) == 0);
		begin();
		pthread_join(thread, NULL);
	}
}

static void note_clean_up(bool **is_cleaned)
{
	**is_cleaned = true;
}

static void *sleep_until_cancelled(void *flag)
{
	/* With -fexceptions, this runs only if the cancellation can unwind the stack. */
	__attribute__((cleanup(note_clean_up), unused)) bool *is_cleaned = flag;
	sleep(1000);
	return NULL;
}

static int count_threads(void)
{
	char text[4096] = "";
	FILE *status = fopen("/proc/self/status", "r");
	REQUIRE(status && fread(text, 1, sizeof(text) - 1, status) && fclose(status) == 0);
	return (int)strtol(strstr(text, "Threads:") + strlen("Threads:"), NULL, 10);
}

/* The cancellation comes as soon as the sleeper has been made to start a thread. */
static void cancel(void)
{
	pthread_t thread;
	bool is_cleaned = false;
	REQUIRE(pthread_create(&thread, NULL, sleep_until_cancelled, &is_cleaned) == 0);
	begin();
	while (count_threads() == 2)
		;
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	REQUIRE(is_cleaned);
	rest(NULL);
}

#if defined(__x86_64__) && __has_include(<sys/rseq.h>)

#include <sys/rseq.h>

/* Spins in a restartable sequence. Returns whether it found itself there without the kernel. */
static bool spin_in_sequence(struct rseq *area)
{
	unsigned turns = 1000000, is_unprotected = 0;
	__asm__ volatile("	.pushsection .data\n"
			 "	.balign 32\n"
			 "0:	.quad 0, 1f, 2f - 1f, 3f\n"
			 "	.popsection\n"
			 "	lea 0b(%%rip), %%rax\n"
			 "	mov %%rax, %[current]\n"
			 "1:	cmpq $0, %[current]\n"
			 "	sete %b[is_unprotected]\n"
			 "	je 4f\n"
			 "	dec %[turns]\n"
			 "	jnz 1b\n"
			 "2:	jmp 4f\n"
			 "	.long %c[signature]\n"
			 "3:\n"
			 "4:\n"
			 : [current] "+m"(area->rseq_cs), [turns] "+r"(turns),
			   [is_unprotected] "+q"(is_unprotected)
			 : [signature] "i"(RSEQ_SIG)
			 : "rax", "cc");
	return is_unprotected;
}

static void in_sequence(void)
{
	begin();
	while (!has_input(0))
		REQUIRE(!spin_in_sequence(
			(void *)((char *)__builtin_thread_pointer() + __rseq_offset)));
}

#define SEQUENCE_CASE                                                                              \
	{                                                                                          \
		"sequence", in_sequence                                                            \
	}
#else
#define SEQUENCE_CASE
#endif

static void *stay_in_handler(void *data)
{
	raise(SIGUSR1);
	return data;
}

static void never_return(int number)
{
	for (;;)
		pause();
	(void)number;
}

/* No thread comes to a safe point, so attach keeps stopping them, and each exec kills them. */
static void exec_for_ever(void)
{
	signal(SIGUSR1, never_return);
	pthread_t thread;
	for (int i = 0; i < 8; i++)
		REQUIRE(pthread_create(&thread, NULL, stay_in_handler, NULL) == 0);
	for (size_t i = 0; i < 3; i++)
		free(keep(memset(malloc(8 * MIB), 1, 8 * MIB)));
	if (access("stop", F_OK) != 0)
		REQUIRE(execl("/proc/self/exe", "touchy", "exec", NULL) == 0);
}

static void *exec_when_traced(void *data)
{
	char text[4096];
	while (strstr(read_proc_file("/proc/self/status", text, sizeof(text)), "TracerPid:\t0"))
		continue;
	/* By now some other threads are traced too. */
	usleep(500);
	REQUIRE(execlp("echo", "echo", "replaced", NULL) == 0);
	return data;
}

static void exec_during_pause(void)
{
	pthread_t thread;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 * KIB);
	for (int i = 0; i <= 500; i++)
		REQUIRE(pthread_create(&thread, &small, i < 500 ? rest : exec_when_traced, NULL) ==
			0);
	begin();
	rest(NULL);
}

CASES({ "exec", exec_for_ever }, { "exec-when-traced", exec_during_pause }, { "alone", alone },
      { "locked", locked }, { "idle-thread", with_idle_thread },
      { "thread-for-each-line", thread_for_each_line }, { "cancel", cancel }, SEQUENCE_CASE)
