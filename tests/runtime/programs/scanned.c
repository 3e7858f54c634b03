/* Programs that are scanned while they run. Each prints its pid, and ends with its input. */
#include "cases.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

static atomic_int signal_count, is_ending;
static int wake_ends[2];

static void await_end(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	char byte;
	REQUIRE(read(STDIN_FILENO, &byte, 1) == 0);
	is_ending = 1;
}

static void count_signal(int number)
{
	(void)number;
	signal_count++;
}

static void *wait_in_epoll(void *data)
{
	int set = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	epoll_ctl(set, EPOLL_CTL_ADD, wake_ends[0], &event);
	REQUIRE(epoll_wait(set, &event, 1, -1) == 1);
	return data;
}

static void *wait_in_poll(void *data)
{
	REQUIRE(poll(&(struct pollfd){ wake_ends[0], .events = POLLIN }, 1, 1000000) == 1);
	return data;
}

static void *wait_in_recv(void *data)
{
	char byte;
	setsockopt(wake_ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ .tv_sec = 1000 },
		   sizeof(struct timeval));
	REQUIRE(recv(wake_ends[0], &byte, 1, MSG_PEEK) == 1);
	return data;
}

static void *look_for_children(void *data)
{
	while (!is_ending) {
		REQUIRE(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
		REQUIRE(usleep(200) == 0);
	}
	return data;
}

static void watchful(void)
{
	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = count_signal }, NULL);
	pthread_atfork(abort, abort, abort);
	REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, wake_ends) == 0);
	void *(*const waits[])(void *) = { wait_in_epoll, wait_in_poll, wait_in_recv,
					   look_for_children };
	pthread_t threads[COUNT_OF(waits)];
	for (size_t i = 0; i < COUNT_OF(waits); i++)
		REQUIRE(pthread_create(&threads[i], NULL, waits[i], NULL) == 0);
	await_end();
	REQUIRE(write(wake_ends[1], "", 1) == 1);
	for (size_t i = 0; i < COUNT_OF(waits); i++)
		pthread_join(threads[i], NULL);
	REQUIRE(signal_count == 0);
}

static void *free_argument(void *block)
{
	free(block);
	return malloc(50);
}

static void *start_threads(void *data)
{
	while (!is_ending) {
		pthread_t thread;
		void *result;
		REQUIRE(pthread_create(&thread, NULL, free_argument, malloc(40)) == 0);
		pthread_join(thread, &result);
		free(result);
	}
	return data;
}

/* The array is all that holds its blocks, and is nearly always being moved. */
static void *move_array(void *data)
{
	enum {
		COUNT = 500
	};
	void **array = malloc(COUNT * sizeof(void *));
	for (size_t i = 0; i < COUNT; i++)
		array[i] = malloc(30);
	for (size_t round = 0; !is_ending; round++)
		array = realloc(array, COUNT * sizeof(void *) << round % 9);
	for (size_t i = 0; i < COUNT; i++)
		free(array[i]);
	free(array);
	return data;
}

static void *receive_signals(void *data)
{
	for (int sent = 1; !is_ending; sent++) {
		raise(SIGUSR1);
		REQUIRE(signal_count == sent);
	}
	return data;
}

/* It loses nothing. */
static void restless(void)
{
	signal(SIGUSR1, count_signal);
	void *(*const jobs[])(void *) = { start_threads, move_array, move_array, receive_signals };
	pthread_t threads[COUNT_OF(jobs)];
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		REQUIRE(pthread_create(&threads[i], NULL, jobs[i], NULL) == 0);
	await_end();
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		pthread_join(threads[i], NULL);
}

static void *end_with_input(void *data)
{
	await_end();
	return data;
}

static void without_main(void)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, end_with_input, NULL) == 0);
	pthread_exit(NULL);
}

/* It leaves room for a dump, but not for a table of its blocks. */
static void cramped(void)
{
	static void **first;
	for (int i = 0; i < 1000000; i++) {
		void **added = malloc(8);
		*added = first;
		first = added;
	}
	char text[128];
	rlim_t size_bytes =
		strtoul(read_proc_file("/proc/self/statm", text, sizeof(text)), NULL, 10) *
			getpagesize() +
		12 * MIB;
	REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){ size_bytes, size_bytes }) == 0);
	await_end();
	REQUIRE(keep(malloc(MIB)));
}

CASES({ "watchful", watchful }, { "restless", restless }, { "without-main", without_main },
      { "cramped", cramped })
