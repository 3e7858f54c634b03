#include "control/inject/safe_point.h"

#include "capture/proc/proc_stat.h"
#include "control/inject/threads.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
	FRAME_LIMIT = 512,
};

/*
 * A call that a stop can interrupt is a wait, and neither an allocator nor the loader waits with a
 * lock, other than for another lock. Only the calls that make a process are interrupted otherwise.
 */
static bool is_wait(const waiting_call *call)
{
	static const long others[] = {
#ifdef SYS_fork
		SYS_fork,  SYS_vfork,
#endif
		SYS_clone, SYS_clone3, SYS_execve, SYS_execveat,
	};
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (call->number == others[i])
			return false;
	return call->number >= 0;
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

static bool has_had_children(pid_t pid, pid_t tid)
{
	g_autofree char *text = thread_read(pid, tid, "stat");
	proc_stat stat;
	return proc_stat_parse(text, &stat) && stat.children_faults;
}

static stop_cost cost_to_itself(pid_t pid, pid_t tid)
{
	tracee thread = { AT_FDCWD, pid, .tid = tid };
	tracee_look(&thread);
	if (thread.call.number < 0)
		return STOP_DELAYS;
	/* In any other state, the thread may not stop for a long time. */
	g_autofree char *state = thread_status(pid, tid, "State");
	if (!is_wait(&thread.call) || state[0] != 'S')
		return STOP_IS_NOT_WORTH_IT;
	return timeout_of_call(&thread) ? STOP_MOVES_TIMEOUT : STOP_UNNOTICED;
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

typedef struct {
	const target *process;
	const waiting_call *call;
	unsigned count;
	bool is_safe, has_begun;
} stack_check;

static bool may_stop_at(const target *process, const waiting_call *call, uint64_t pc)
{
	/* Locks wait in this way. Conditions, semaphores and joins use FUTEX_WAIT_BITSET. */
	bool may_be_lock = call->number == SYS_futex &&
			   (call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
	bool is_in_glibc = range_holds(process->libc, pc) || range_holds(process->libpthread, pc);
	if (process->has_own_malloc || (is_in_glibc && !range_holds(process->raw_system_call, pc)))
		return is_wait(call) && !may_be_lock;
	return true;
}

static int check_frame(Dwfl_Frame *frame, void *data)
{
	stack_check *check = data;
	const target *process = check->process;
	Dwarf_Addr pc;
	bool was_interrupted;
	check->has_begun = true;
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

bool safe_point_is_reached(target *process, pid_t tid, const waiting_call *call)
{
	/* A walk may end early, in generated code. Neither libc nor an allocator calls that. */
	stack_check check = { process, call, .is_safe = false };
	if (!process->is_spent)
		dwfl_getthread_frames(process->unwinder, tid, check_frame, &check);
	process->is_spent = !check.has_begun;
	return check.is_safe;
}
