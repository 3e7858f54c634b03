/* Calls that wait for a time, and timers. Neither may end early, fail, or be held up. */
#include "steps.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

/* A socket's timeout is counted in the kernel's ticks, and may be short by one. */
enum {
	MS = 1000000,
	TICK_NS = 10 * MS,
	LATE_MS = 80
};

static int64_t now_ns(clockid_t clock)
{
	struct timespec time;
	clock_gettime(clock, &time);
	return time.tv_sec * 1000LL * MS + time.tv_nsec;
}

static struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ ns / (1000LL * MS), ns % (1000LL * MS) };
}

static struct timeval timeval_of(int64_t ns)
{
	return (struct timeval){ ns / (1000LL * MS), ns % (1000LL * MS) / 1000 };
}

/* Returns how long this thread has stood ready to run, which is what load adds to a wait. */
static int64_t queued_ns(void)
{
	char text[100] = "";
	int file = open("/proc/thread-self/schedstat", O_RDONLY);
	if (file < 0)
		return 0;
	const char *second = read(file, text, sizeof(text) - 1) > 0 ? strchr(text, ' ') : NULL;
	close(file);
	return second ? strtoll(second, NULL, 10) : 0;
}

void pause_ms(unsigned milliseconds)
{
	struct timespec time = timespec_of((int64_t)milliseconds * MS);
	if (nanosleep(&time, NULL) != 0)
		report("a pause failed: %s", strerror(errno));
}

void pause_briefly(void)
{
	pause_ms(random_below(20));
}

/* Each of these returns a negative number, with errno, if the wait ended for another reason. */

static long in_nanosleep(int64_t ns)
{
	struct timespec time = timespec_of(ns);
	return nanosleep(&time, NULL);
}

static long in_sleep_until(int64_t ns)
{
	struct timespec time = timespec_of(now_ns(CLOCK_MONOTONIC) + ns);
	errno = clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	return -errno;
}

static long in_poll(int64_t ns)
{
	return poll(NULL, 0, (int)(ns / MS));
}

static long in_ppoll(int64_t ns)
{
	struct timespec time = timespec_of(ns);
	sigset_t all;
	sigfillset(&all);
	return ppoll(NULL, 0, &time, &all);
}

static long in_select(int64_t ns)
{
	struct timeval time = timeval_of(ns);
	return select(0, NULL, NULL, NULL, &time);
}

static long in_semaphore(int64_t ns)
{
	struct timespec time = timespec_of(now_ns(CLOCK_REALTIME) + ns);
	sem_t never;
	sem_init(&never, 0, 0);
	return sem_timedwait(&never, &time) < 0 && errno == ETIMEDOUT ? 0 : -1;
}

static long in_sigtimedwait(int64_t ns)
{
	struct timespec time = timespec_of(ns);
	sigset_t none;
	sigemptyset(&none);
	return sigtimedwait(&none, NULL, &time) < 0 && errno == EAGAIN ? 0 : -1;
}

static long in_epoll(int64_t ns)
{
	int poller = epoll_create1(0);
	long result = epoll_wait(poller, &(struct epoll_event){ 0 }, 1, (int)(ns / MS));
	close(poller);
	return result;
}

/* The call has half of what it asked for when its time is up, or nothing. */
static long in_socket(int64_t ns)
{
	struct timeval time = timeval_of(ns + TICK_NS);
	char bytes[2] = "";
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
		return -1;
	setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &time, sizeof(time));
	send(ends[1], bytes, random_below(2), 0);
	long result = recv(ends[0], bytes, sizeof(bytes), MSG_WAITALL);
	close(ends[0]);
	close(ends[1]);
	return result < 0 && errno == EAGAIN ? 0 : result;
}

static long for_timerfd(int64_t ns)
{
	uint64_t expirations;
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);
	timerfd_settime(timer, 0, &(struct itimerspec){ .it_value = timespec_of(ns) }, NULL);
	long result = read(timer, &expirations, sizeof(expirations));
	close(timer);
	return result;
}

static volatile sig_atomic_t alarms;

static void on_alarm(int number)
{
	alarms += number == SIGALRM;
}

/* Waits for the SIGALRM of an interval timer or a POSIX timer, in sigsuspend or sigwaitinfo. */
static long for_alarm(int64_t ns)
{
	sigset_t alarm, before;
	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigprocmask(SIG_BLOCK, &alarm, &before);
	signal(SIGALRM, on_alarm);
	alarms = 0;

	timer_t timer;
	bool is_posix = random_below(2) && timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0;
	if (is_posix)
		timer_settime(timer, 0, &(struct itimerspec){ .it_value = timespec_of(ns) }, NULL);
	else
		setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = timeval_of(ns) }, NULL);
	long result;
	if (random_below(2)) {
		result = sigwaitinfo(&alarm, NULL);
	} else {
		sigsuspend(&before);
		result = alarms == 1 ? 0 : -1;
	}
	if (is_posix)
		timer_delete(timer);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return result;
}

typedef struct {
	const char *name;
	long (*run)(int64_t ns);
} waiting_call;

static const waiting_call plain_calls[] = {
	{ "nanosleep", in_nanosleep },
	{ "clock_nanosleep", in_sleep_until },
	{ "poll", in_poll },
	{ "ppoll", in_ppoll },
	{ "select", in_select },
	{ "sem_timedwait", in_semaphore },
	{ "sigtimedwait", in_sigtimedwait },
};
static const waiting_call descriptor_calls[] = { { "epoll_wait", in_epoll },
						 { "recv", in_socket } };
static const waiting_call timers[] = { { "timerfd", for_timerfd }, { "SIGALRM", for_alarm } };

/* Returns what was wrong with the wait, or NULL. */
static const char *wait_in(waiting_call call, int64_t ns)
{
	int64_t start_ns = now_ns(CLOCK_MONOTONIC);
	if (call.run(ns) < 0)
		return strerror(errno);
	return now_ns(CLOCK_MONOTONIC) - start_ns < ns ? "ended early" : NULL;
}

const char *wait_in_background(void)
{
	unsigned changes = user_changes;
	const char *fault = wait_in(PICK(plain_calls), (20LL + random_below(100)) * MS);
	return changes % 2 || changes != user_changes ? NULL : fault;
}

static void time_call(waiting_call call)
{
	int64_t ns = (random_below(10) ? 1LL + random_below(40) : 300) * MS;
	int64_t start_ns = -queued_ns();
	start_ns += now_ns(CLOCK_MONOTONIC);
	const char *fault = wait_in(call, ns);
	int64_t late_ns = now_ns(CLOCK_MONOTONIC) - start_ns - ns;
	late_ns -= queued_ns();
	report("%s for %d ms: %s", call.name, (int)(ns / MS), fault ? fault : "ok");
	if (late_ns > LATE_MS * MS)
		report("late by %d ms", (int)(late_ns / MS));
}

void step_timeout(void)
{
	time_call(random_below(3) ? PICK(plain_calls) : PICK(descriptor_calls));
}

void step_timer(void)
{
	time_call(PICK(timers));
}
