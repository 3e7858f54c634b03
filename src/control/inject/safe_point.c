#include "control/inject/safe_point.h"

#include "control/inject/threads.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
	FRAME_LIMIT = 512,
	NO_ARGUMENT = -1,
};

/* The calls in which threads wait for long. No allocator or loader waits in one with a lock. */
static const struct {
	long number;
	int timeout; /* The argument with a timeout that the kernel does not count down. */
} waits[] = {
	{ SYS_read, NO_ARGUMENT },
	{ SYS_readv, NO_ARGUMENT },
	{ SYS_recvfrom, NO_ARGUMENT },
	{ SYS_recvmsg, NO_ARGUMENT },
	{ SYS_accept, NO_ARGUMENT },
	{ SYS_accept4, NO_ARGUMENT },
	{ SYS_ppoll, NO_ARGUMENT },
	{ SYS_pselect6, NO_ARGUMENT },
	{ SYS_nanosleep, NO_ARGUMENT },
	{ SYS_clock_nanosleep, NO_ARGUMENT },
	{ SYS_restart_syscall, NO_ARGUMENT },
	{ SYS_futex, NO_ARGUMENT },
	{ SYS_rt_sigsuspend, NO_ARGUMENT },
	{ SYS_wait4, NO_ARGUMENT },
	{ SYS_waitid, NO_ARGUMENT },
	{ SYS_flock, NO_ARGUMENT },
	{ SYS_msgrcv, NO_ARGUMENT },
	{ SYS_mq_timedreceive, NO_ARGUMENT },
	{ SYS_semop, NO_ARGUMENT },
	{ SYS_semtimedop, 3 },
	{ SYS_rt_sigtimedwait, 2 },
	{ SYS_epoll_pwait, 3 },
	{ SYS_io_getevents, 4 },
	{ SYS_io_uring_enter, 4 },
#ifdef SYS_epoll_pwait2
	{ SYS_epoll_pwait2, 3 },
#endif
#ifdef SYS_poll
	{ SYS_poll, NO_ARGUMENT },
	{ SYS_select, NO_ARGUMENT },
	{ SYS_pause, NO_ARGUMENT },
	{ SYS_epoll_wait, 3 },
#endif
};

static stop_cost cost_of(const waiting_call *call)
{
	for (size_t i = 0; i < G_N_ELEMENTS(waits); i++) {
		if (waits[i].number != call->number)
			continue;
		uint64_t timeout = waits[i].timeout < 0 ? 0 : call->arguments[waits[i].timeout];
		return timeout && (int)timeout != -1 ? STOP_RENEWS_TIMEOUT : STOP_UNNOTICED;
	}
	return STOP_IS_NOT_WORTH_IT;
}

static bool is_child_signal_unexpected(pid_t pid, pid_t tid)
{
	g_autofree char *caught = thread_status(pid, tid, "SigCgt");
	return thread_status_number(pid, tid, "Threads") > 1 &&
	       !(g_ascii_strtoull(caught, NULL, 16) >> (SIGCHLD - 1) & 1);
}

bool safe_point_may_wake_others(pid_t pid, pid_t tid)
{
	g_autofree char *children = thread_read(pid, tid, "children");
	return children && children[0] && is_child_signal_unexpected(pid, tid);
}

/* The stat file's ninth field after the name counts the page faults of children that were reaped.
 */
static bool has_had_children(pid_t pid, pid_t tid)
{
	g_autofree char *text = thread_read(pid, tid, "stat");
	const char *name_end = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end : "", " ", 11);
	return g_strv_length(fields) > 9 && !g_str_equal(fields[9], "0");
}

static stop_cost cost_to_itself(pid_t pid, pid_t tid)
{
	tracee thread = { AT_FDCWD, pid, .tid = tid };
	tracee_look(&thread);
	return thread.call.number < 0 ? STOP_DELAYS : cost_of(&thread.call);
}

stop_cost safe_point_cost(pid_t pid, pid_t tid)
{
	stop_cost cost = cost_to_itself(pid, tid);
	/* A thread that runs may be in the middle of a fork. */
	bool may_fork = cost == STOP_DELAYS && has_had_children(pid, tid) &&
			is_child_signal_unexpected(pid, tid);
	return may_fork || safe_point_may_wake_others(pid, tid) ? MAX(cost, STOP_MAY_WAKE_OTHERS)
								: cost;
}

bool safe_point_may_restart(const waiting_call *call)
{
	/* A socket with a timeout fails with EINTR only if it has sent nothing. */
	return cost_of(call) != STOP_IS_NOT_WORTH_IT || call->number == SYS_write ||
	       call->number == SYS_writev || call->number == SYS_sendto ||
	       call->number == SYS_sendmsg || call->number == SYS_recvmmsg;
}

typedef struct {
	const target *process;
	const waiting_call *call;
	unsigned count;
	bool is_safe;
} stack_check;

static bool may_stop_at(const target *process, const waiting_call *call, uint64_t pc)
{
	bool is_waiting = cost_of(call) != STOP_IS_NOT_WORTH_IT;
	/* Locks wait in this way. Conditions, semaphores and joins use FUTEX_WAIT_BITSET. */
	bool may_be_lock = call->number == SYS_futex &&
			   (call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
	bool is_in_glibc = range_holds(process->libc, pc) || range_holds(process->libpthread, pc);
	if (process->has_own_malloc || (is_in_glibc && !range_holds(process->raw_system_call, pc)))
		return is_waiting && !may_be_lock;
	return true;
}

static int check_frame(Dwfl_Frame *frame, void *data)
{
	stack_check *check = data;
	const target *process = check->process;
	Dwarf_Addr pc;
	bool was_interrupted;
	if (!dwfl_frame_pc(frame, &pc, &was_interrupted))
		return DWARF_CB_ABORT;
	/* Below a signal handler, the program may be anywhere. */
	check->is_safe = check->count ? !was_interrupted : may_stop_at(process, check->call, pc);
	pc -= !was_interrupted;
	check->is_safe &= !range_holds(process->padding, pc);
	for (size_t i = 0; i < process->unsafe_code->len; i++)
		check->is_safe &=
			!range_holds(g_array_index(process->unsafe_code, address_range, i), pc);
	return check->is_safe && ++check->count < FRAME_LIMIT ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool safe_point_is_reached(const target *process, pid_t tid, const waiting_call *call)
{
	/* A walk may end early, in generated code. Neither libc nor an allocator calls that. */
	stack_check check = { process, call, .is_safe = false };
	dwfl_getthread_frames(process->unwinder, tid, check_frame, &check);
	return check.is_safe;
}
