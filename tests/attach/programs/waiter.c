/*
 * Waits in one system call while dmprof stops it, and fails if the call shows that. It prints its
 * pid as it begins to wait, and "done" after the call. It then rests until its input ends.
 */
#include "../../runtime/programs/cases.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>

enum {
	TIMEOUT_SECONDS = 4,
	/* The tests stop it after this long, so a timeout that began again would be so late. */
	LATE_SECONDS = 2,
	DATA_BYTES = 2 * MIB,
};

static const struct timespec timeout = { TIMEOUT_SECONDS, 0 };
static unsigned char data[DATA_BYTES], received[DATA_BYTES];
static int ends[2];
static double began;

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void begin(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	began = now();
}

static bool has_input(int milliseconds)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, milliseconds);
}

static void rest(void)
{
	puts("done");
	fflush(stdout);
	has_input(-1);
}

static void end_on_time(bool has_timed_out)
{
	double waited = now() - began;
	REQUIRE(has_timed_out);
	REQUIRE(waited >= TIMEOUT_SECONDS);
	REQUIRE(waited < TIMEOUT_SECONDS + LATE_SECONDS);
	rest();
}

static void in_epoll(void)
{
	begin();
	end_on_time(epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1,
			       TIMEOUT_SECONDS * 1000) == 0);
}

static void in_sigtimedwait(void)
{
	sigset_t none;
	sigemptyset(&none);
	begin();
	end_on_time(sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN);
}

static void in_semtimedop(void)
{
	int set = semget(IPC_PRIVATE, 1, 0600);
	begin();
	bool has_timed_out = semtimedop(set, &(struct sembuf){ .sem_op = -1 }, 1, &timeout) < 0 &&
			     errno == EAGAIN;
	semctl(set, 0, IPC_RMID);
	end_on_time(has_timed_out);
}

static void in_io_getevents(void)
{
	aio_context_t context = 0;
	REQUIRE(syscall(SYS_io_setup, 1L, &context) == 0);
	begin();
	end_on_time(syscall(SYS_io_getevents, context, 1L, 1L, &(struct io_event){ 0 }, &timeout) ==
		    0);
}

static void in_sleep(void)
{
	begin();
	end_on_time(nanosleep(&timeout, NULL) == 0);
}

static void connect_ends(int type)
{
	REQUIRE(socketpair(AF_UNIX, type, 0, ends) == 0);
}

static void in_timed_socket(void)
{
	connect_ends(SOCK_STREAM);
	/* The kernel counts this in ticks, of which the first may be nearly over. */
	struct timeval limit = { TIMEOUT_SECONDS, 20000 };
	REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0);
	begin();
	end_on_time(read(ends[0], received, 1) < 0 && errno == EAGAIN);
}

/* Returns true in a child, which is to use ends[1]. */
static bool fork_peer(void)
{
	for (size_t i = 0; i < DATA_BYTES; i++)
		data[i] = i % 251;
	bool is_child = fork() == 0;
	close(ends[!is_child]);
	return is_child;
}

static void await_peer(void)
{
	int status;
	close(ends[0]);
	REQUIRE(wait(&status) > 0 && status == 0);
}

/* Starts a child that, after a while, reads copies of the data until they end. */
static void start_reader(unsigned delay_seconds)
{
	if (!fork_peer())
		return;
	sleep(delay_seconds);
	size_t at = 0;
	for (ssize_t length; (length = read(ends[1], received, DATA_BYTES - at)) > 0;) {
		REQUIRE(memcmp(received, data + at, length) == 0);
		at = (at + length) % DATA_BYTES;
	}
	_exit(at != 0);
}

static void in_write(void)
{
	int pipe_ends[2];
	REQUIRE(pipe(pipe_ends) == 0);
	ends[0] = pipe_ends[1];
	ends[1] = pipe_ends[0];
	start_reader(TIMEOUT_SECONDS);
	begin();
	REQUIRE(write(ends[0], data, DATA_BYTES) == DATA_BYTES);
	await_peer();
	rest();
}

static void send_data(unsigned way)
{
	struct iovec parts[] = { { data, MIB }, { data + MIB, DATA_BYTES - MIB } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = COUNT_OF(parts) };
	ssize_t length = way == 0   ? sendmsg(ends[0], &message, 0)
			 : way == 1 ? send(ends[0], data, DATA_BYTES, 0)
			 : way == 2 ? writev(ends[0], parts, COUNT_OF(parts))
				    : write(ends[0], data, DATA_BYTES);
	REQUIRE(length == DATA_BYTES);
}

static void in_sendmsg(void)
{
	connect_ends(SOCK_STREAM);
	start_reader(TIMEOUT_SECONDS);
	begin();
	send_data(0);
	await_peer();
	rest();
}

/* It is nearly always in a call that has done part of its work, but often runs there. */
static void keep_sending(void)
{
	connect_ends(SOCK_STREAM);
	start_reader(0);
	begin();
	for (unsigned round = 0; !has_input(round % 16 == 0); round++)
		send_data(round % 4);
	await_peer();
}

static void start_slow_sender(int type)
{
	connect_ends(type);
	if (!fork_peer())
		return;
	REQUIRE(write(ends[1], data, 4) == 4);
	sleep(TIMEOUT_SECONDS);
	_exit(write(ends[1], data, 4) != 4);
}

static void in_waitall(void)
{
	start_slow_sender(SOCK_STREAM);
	begin();
	REQUIRE(recv(ends[0], received, 8, MSG_WAITALL) == 8);
	await_peer();
	rest();
}

static int receive_two(int flags)
{
	struct iovec part = { received, 4 };
	struct mmsghdr messages[2] = { { .msg_hdr = { .msg_iov = &part, .msg_iovlen = 1 } } };
	messages[1] = messages[0];
	return recvmmsg(ends[0], messages, COUNT_OF(messages), flags, NULL);
}

static void in_recvmmsg(void)
{
	start_slow_sender(SOCK_DGRAM);
	begin();
	REQUIRE(receive_two(0) == 2);
	await_peer();
	rest();
}

/* In the cases that follow, the call returns only when the input ends. */
static void wake_at_end(void (*wake)(void))
{
	if (!fork_peer())
		return;
	has_input(-1);
	wake();
	_exit(0);
}

static void send_byte(void)
{
	REQUIRE(write(ends[1], data, 1) == 1);
}

static void idle_in_recvmmsg(void)
{
	connect_ends(SOCK_DGRAM);
	wake_at_end(send_byte);
	begin();
	REQUIRE(receive_two(MSG_WAITFORONE) == 1);
}

static void idle_in_epoll(void)
{
	int epoll = epoll_create1(0);
	struct epoll_event event = { .events = EPOLLIN };
	REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, STDIN_FILENO, &event) == 0);
	begin();
	REQUIRE(epoll_wait(epoll, &event, 1, 1000000) == 1);
}

static void unlock(void)
{
	REQUIRE(fcntl(ends[1], F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK }) == 0);
}

static void idle_in_lock(void)
{
	struct flock whole = { .l_type = F_WRLCK };
	ends[0] = open("locked", O_RDWR | O_CREAT, 0600);
	ends[1] = open("locked", O_RDWR);
	REQUIRE(fcntl(ends[1], F_OFD_SETLK, &whole) == 0);
	wake_at_end(unlock);
	begin();
	REQUIRE(fcntl(ends[0], F_SETLKW, &whole) == 0);
}

static void open_fifo(void)
{
	REQUIRE(open("fifo", O_WRONLY) >= 0);
}

static void idle_in_open(void)
{
	connect_ends(SOCK_STREAM);
	REQUIRE(mkfifo("fifo", 0600) == 0);
	wake_at_end(open_fifo);
	begin();
	REQUIRE(open("fifo", O_RDONLY) >= 0);
}

static void idle_in_waitall(void)
{
	connect_ends(SOCK_STREAM);
	wake_at_end(send_byte);
	begin();
	REQUIRE(recv(ends[0], received, 2, MSG_WAITALL) == 1);
}

CASES({ "epoll", in_epoll }, { "sigtimedwait", in_sigtimedwait }, { "semtimedop", in_semtimedop },
      { "io_getevents", in_io_getevents }, { "sleep", in_sleep }, { "socket", in_timed_socket },
      { "write", in_write }, { "sendmsg", in_sendmsg }, { "waitall", in_waitall },
      { "recvmmsg", in_recvmmsg }, { "sending", keep_sending },
      { "idle-recvmmsg", idle_in_recvmmsg }, { "idle-epoll", idle_in_epoll },
      { "idle-lock", idle_in_lock }, { "idle-open", idle_in_open },
      { "idle-waitall", idle_in_waitall })
