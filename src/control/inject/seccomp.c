#include "control/inject/seccomp.h"

#include "capture/sys/system.h"

#include <glib.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>

typedef struct {
	const char *name;
	uint32_t number;
	bool is_needed; /* Otherwise it may fail, as long as that does not kill the process. */
} system_call;

/* clang-format off */
#define NEEDS(name) { #name, SYS_##name, true }
#define TRIES(name) { #name, SYS_##name, false }

/* Those that a hook only makes in place of the program's own are left out. */
static const system_call calls[] = {
	NEEDS(close), NEEDS(connect), NEEDS(exit), NEEDS(fcntl), NEEDS(fstat), NEEDS(futex),
	NEEDS(getpid), NEEDS(gettid), NEEDS(mmap), NEEDS(mprotect), NEEDS(mremap), NEEDS(munmap),
	NEEDS(newfstatat), NEEDS(openat), NEEDS(pread64), NEEDS(read), NEEDS(recvfrom),
	NEEDS(recvmsg), NEEDS(renameat2), NEEDS(restart_syscall), NEEDS(rt_sigprocmask),
	NEEDS(rt_sigreturn), NEEDS(rt_sigtimedwait), NEEDS(sendto), NEEDS(socket), NEEDS(tgkill),
	NEEDS(write), NEEDS(clone), NEEDS(prctl),
	TRIES(brk), TRIES(capget), TRIES(clock_gettime), TRIES(clone3), TRIES(close_range),
	TRIES(faccessat2), TRIES(fchmod), TRIES(fchownat), TRIES(flock), TRIES(ftruncate),
	TRIES(getcwd), TRIES(getdents64), TRIES(geteuid), TRIES(getppid), TRIES(getrandom),
	TRIES(getresuid), TRIES(getuid), TRIES(ioctl), TRIES(kill), TRIES(linkat), TRIES(madvise),
	TRIES(membarrier), TRIES(mkdirat), TRIES(munlock), TRIES(nanosleep), TRIES(pipe2),
	TRIES(ppoll), TRIES(prlimit64), TRIES(process_vm_writev), TRIES(readlinkat), TRIES(rseq),
	TRIES(rt_sigaction), TRIES(rt_sigpending), TRIES(rt_tgsigqueueinfo),
	TRIES(sched_getaffinity), TRIES(sched_yield), TRIES(set_robust_list), TRIES(setfsuid),
	TRIES(sigaltstack), TRIES(statx), TRIES(unlinkat), TRIES(utimensat), TRIES(writev),
};
/* clang-format on */

/* What a filter may do with a call, whatever its arguments. */
enum {
	MAY_ALLOW = 1,
	MAY_FAIL = 2,
	MAY_KILL = 4,
};

typedef struct {
	struct sock_filter code[BPF_MAXINSNS];
	size_t length;
	uint32_t call;
	long steps_left;
} filter_run;

static unsigned outcome_of(uint32_t result)
{
	result &= SECCOMP_RET_ACTION_FULL;
	return result == SECCOMP_RET_ALLOW || result == SECCOMP_RET_LOG ? MAY_ALLOW
	       : result == SECCOMP_RET_ERRNO                            ? MAY_FAIL
									: MAY_KILL;
}

static bool jumps(const struct sock_filter *step, uint32_t value)
{
	return BPF_OP(step->code) == BPF_JEQ   ? value == step->k
	       : BPF_OP(step->code) == BPF_JGT ? value > step->k
	       : BPF_OP(step->code) == BPF_JGE ? value >= step->k
					       : value & step->k;
}

/* Follows both ways from a test of anything but the call's number and architecture. */
static unsigned evaluate(filter_run *run, size_t at, bool is_known, uint32_t value)
{
	for (; at < run->length && run->steps_left-- > 0; at++) {
		const struct sock_filter *step = &run->code[at];
		if (BPF_CLASS(step->code) == BPF_RET)
			return BPF_RVAL(step->code) == BPF_K ? outcome_of(step->k) : MAY_KILL;
		if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
			is_known = step->k <= offsetof(struct seccomp_data, arch);
			value = step->k ? SECCOMP_ARCHITECTURE : run->call;
		} else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
			value &= step->k;
		} else if (step->code == (BPF_JMP | BPF_JA)) {
			at += step->k;
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			is_known = false;
		} else if (is_known && BPF_SRC(step->code) == BPF_K) {
			at += jumps(step, value) ? step->jt : step->jf;
		} else {
			return evaluate(run, at + 1 + step->jt, is_known, value) |
			       evaluate(run, at + 1 + step->jf, is_known, value);
		}
	}
	return MAY_KILL;
}

char *seccomp_find_obstacle(pid_t tid)
{
	enum {
		STEP_LIMIT = 100000
	};
	g_autofree filter_run *run = g_new(filter_run, 1);
	for (long index = 0;; index++) {
		long length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, run->code);
		if (length < 0)
			return index && errno == ENOENT
				       ? NULL
				       : g_strdup(errno == EACCES ? "only root on the host may read"
								  : "cannot be read");
		run->length = length;
		for (const system_call *call = calls; call < calls + COUNT_OF(calls); call++) {
			run->call = call->number;
			run->steps_left = STEP_LIMIT;
			unsigned outcomes = evaluate(run, 0, true, 0);
			if (outcomes & MAY_KILL)
				return g_strdup_printf("may kill it for the call %s", call->name);
			if (call->is_needed && !(outcomes & MAY_ALLOW))
				return g_strdup_printf("forbids the call %s", call->name);
		}
	}
}
