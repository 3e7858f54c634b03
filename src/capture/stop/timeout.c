#include "capture/stop/timeout.h"

#include "capture/proc/proc_stat.h"
#include "capture/sys/output.h"

#include <string.h>

enum {
	NANOSECONDS_PER_MILLISECOND = 1000000,
	NANOSECONDS_PER_SECOND = 1000000000,
	EPOLL_PWAIT2 = 441,
	/* Flags of io_uring_enter. With the first alone, its argument has a relative timeout. */
	RING_HAS_ARGUMENT = 1 << 3,
	RING_TIME_IS_ABSOLUTE = 1 << 5,
	RING_ARGUMENT_IS_REGISTERED = 1 << 6,
	CPU_LIMIT = 4096,
	/*
	 * NTP may make CLOCK_MONOTONIC slower than the scheduler's clock, by one part in so many.
	 */
	CLOCK_SLEW_RATIO = 2000,
	SCHEDULER_TEXT_BYTES = 4096,
};

typedef enum {
	IN_MILLISECONDS,
	IN_TIMESPEC,
	IN_RING_ARGUMENT,
} timeout_form;

typedef struct {
	short number;
	uint8_t argument, form;
} timed_call;

static const timed_call calls[] = {
#ifdef __NR_epoll_wait
	{ __NR_epoll_wait, 3, IN_MILLISECONDS },
#endif
	{ __NR_epoll_pwait, 3, IN_MILLISECONDS },     { EPOLL_PWAIT2, 3, IN_TIMESPEC },
	{ __NR_rt_sigtimedwait, 2, IN_TIMESPEC },     { __NR_semtimedop, 3, IN_TIMESPEC },
	{ __NR_io_getevents, 4, IN_TIMESPEC },        { __NR_io_pgetevents, 4, IN_TIMESPEC },
	{ __NR_io_uring_enter, 4, IN_RING_ARGUMENT },
};

/* The kernel's struct io_uring_getevents_arg. */
typedef struct {
	uint64_t unchanged[2], timeout;
} ring_argument;

static uint64_t nanoseconds_of(struct timespec time)
{
	return smaller(time.tv_sec, UINT32_MAX) * NANOSECONDS_PER_SECOND + time.tv_nsec;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, clock, &time);
	return nanoseconds_of(time);
}

uint64_t timeout_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

static const timed_call *find_call(long number)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static ring_argument read_ring_argument(const tracee *thread)
{
	const uint64_t *arguments = thread->call.arguments;
	ring_argument found = { 0 };
	if ((arguments[3] & (RING_HAS_ARGUMENT | RING_TIME_IS_ABSOLUTE |
			     RING_ARGUMENT_IS_REGISTERED)) == RING_HAS_ARGUMENT)
		tracee_peek(thread, arguments[4], &found, sizeof(found));
	return found;
}

uint64_t timeout_of_call(const tracee *thread)
{
	const timed_call *call = find_call(thread->call.number);
	if (!call)
		return 0;
	uint64_t value = call->form == IN_RING_ARGUMENT ? read_ring_argument(thread).timeout
							: thread->call.arguments[call->argument];
	if (call->form == IN_MILLISECONDS)
		return (int)value > 0 ? (uint64_t)(int)value * NANOSECONDS_PER_MILLISECOND : 0;
	struct timespec time = { 0 };
	if (value)
		tracee_peek(thread, value, &time, sizeof(time));
	return nanoseconds_of(time);
}

void timeout_replace(const tracee *thread, uint64_t nanoseconds, uintptr_t scratch)
{
	const timed_call *call = find_call(thread->call.number);
	if (call->form == IN_MILLISECONDS) {
		tracee_set_argument(thread, call->argument,
				    (nanoseconds + NANOSECONDS_PER_MILLISECOND - 1) /
					    NANOSECONDS_PER_MILLISECOND);
		return;
	}
	struct {
		struct timespec time;
		ring_argument ring;
	} copy = { .time = { (time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
			     (long)(nanoseconds % NANOSECONDS_PER_SECOND) } };
	_Static_assert(sizeof(copy) <= TIMEOUT_SCRATCH_BYTES, "the scratch area is large enough");
	bool is_ring = call->form == IN_RING_ARGUMENT;
	if (is_ring)
		copy.ring = read_ring_argument(thread);
	copy.ring.timeout = scratch;
	if (tracee_poke(thread, scratch, &copy, sizeof(copy)))
		tracee_set_argument(thread, call->argument,
				    scratch + (is_ring ? sizeof(copy.time) : 0));
}

/* Returns a value of the sched file without its decimal point, which makes times nanoseconds. */
static uint64_t scheduler_value(const char *text, const char *key)
{
	const char *at = strstr(text, key);
	if (!at)
		return 0;
	at += strcspn(at, "0123456789");
	uint64_t value = text_read_number(&at, 10);
	if (*at++ != '.')
		return value;
	return value * NANOSECONDS_PER_MILLISECOND + text_read_number(&at, 10);
}

uint64_t timeout_count_sleeps(const tracee *thread)
{
	char text[SCHEDULER_TEXT_BYTES];
	tracee_read_file(thread, "sched", text, sizeof(text));
	return scheduler_value(text, "\nnr_voluntary_switches");
}

static uint64_t last_cpu(const tracee *thread)
{
	char text[1024];
	tracee_read_file(thread, "stat", text, sizeof(text));
	proc_stat stat;
	return proc_stat_parse(text, &stat) ? stat.last_cpu : CPU_LIMIT;
}

/*
 * Each CPU's scheduler has a clock of its own, which stands still during interrupts and while a
 * hypervisor has the CPU. Only a thread that runs there can read it. Returns 0 on failure.
 */
static uint64_t read_scheduler_clock(int proc, uint64_t cpu)
{
	uint64_t own[CPU_LIMIT / 64] = { 0 }, wanted[CPU_LIMIT / 64] = { 0 };
	if (cpu >= CPU_LIMIT)
		return 0;
	wanted[cpu / 64] = UINT64_C(1) << cpu % 64;
	if (SYSTEM_CALL(SYS_sched_getaffinity, 0, sizeof(own), own) < 0 ||
	    SYSTEM_CALL(SYS_sched_setaffinity, 0, sizeof(wanted), wanted) != 0)
		return 0;
	/* This brings the caller's se.exec_start up to date. */
	read_clock(CLOCK_THREAD_CPUTIME_ID);
	char text[512];
	system_read_text(proc, proc == AT_FDCWD ? "/proc/thread-self/sched" : "thread-self/sched",
			 text, sizeof(text));
	SYSTEM_CALL(SYS_sched_setaffinity, 0, sizeof(own), own);
	return scheduler_value(text, "\nse.exec_start");
}

thread_sleep timeout_find_sleep(const tracee *thread)
{
	char text[SCHEDULER_TEXT_BYTES];
	tracee_read_file(thread, "sched", text, sizeof(text));
	thread_sleep found = { .sleep_count = scheduler_value(text, "\nnr_voluntary_switches") };
	/* A thread can be moved to another CPU as it falls asleep. The second is by that clock. */
	uint64_t last_run = larger(scheduler_value(text, "\nse.exec_start"),
				   scheduler_value(text, "\nse.avg.last_update_time"));
	uint64_t clock = last_run ? read_scheduler_clock(thread->proc, last_cpu(thread)) : 0;
	uint64_t slept = clock - smaller(last_run, clock), now = timeout_now();
	if (clock && slept < now)
		found.since = now - slept + slept / CLOCK_SLEW_RATIO;
	return found;
}
