#include "capture/sys/filter_check.h"

#include "capture/sys/system.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

enum {
	STEP_LIMIT = 100000
};

typedef enum {
	MAY_BE_REFUSED, /* It may fail, as long as that does not kill the process. */
	NEEDED_TO_LOAD, /* Only the code that `attach` writes into a process makes it. */
	NEEDED_TO_ATTACH,
	NEEDED,
} call_need;

typedef struct {
	const char *name;
	uint32_t number;
	call_need need;
} system_call;

/* clang-format off */
#define NEEDS(name) { #name, SYS_##name, NEEDED }
#define ATTACH_NEEDS(name) { #name, SYS_##name, NEEDED_TO_ATTACH }
#define TRIES(name) { #name, SYS_##name, MAY_BE_REFUSED }

/* Those that a hook only makes in place of the program's own are left out. */
static const system_call calls[] = {
	NEEDS(clone), NEEDS(close), NEEDS(exit), NEEDS(fcntl), NEEDS(futex), NEEDS(getpid),
	NEEDS(gettid), NEEDS(mmap), NEEDS(mprotect), NEEDS(mremap), NEEDS(munmap),
	NEEDS(newfstatat), NEEDS(openat), NEEDS(prctl), NEEDS(pread64), NEEDS(read),
	NEEDS(renameat2), NEEDS(rt_sigprocmask), NEEDS(rt_sigreturn), NEEDS(rt_sigtimedwait),
	NEEDS(tgkill), NEEDS(write), NEEDS(faccessat), NEEDS(fstat),
	ATTACH_NEEDS(connect), ATTACH_NEEDS(recvfrom), ATTACH_NEEDS(recvmsg),
	ATTACH_NEEDS(restart_syscall), ATTACH_NEEDS(sendto), ATTACH_NEEDS(socket),
	{ "set_tid_address", __NR_set_tid_address, NEEDED_TO_LOAD },
	TRIES(bind), TRIES(brk), TRIES(capget), TRIES(clock_gettime), TRIES(clone3),
	TRIES(close_range), TRIES(faccessat2), TRIES(fchmod), TRIES(fchownat), TRIES(flock),
	TRIES(fstatfs), TRIES(ftruncate), TRIES(getcwd), TRIES(getdents64), TRIES(geteuid),
	TRIES(getppid), TRIES(getrandom), TRIES(getresuid), TRIES(getrusage), TRIES(getsockname),
	TRIES(getuid), TRIES(ioctl), TRIES(kill), TRIES(linkat), TRIES(madvise), TRIES(membarrier),
	TRIES(mkdirat), TRIES(munlock), TRIES(nanosleep), TRIES(pipe2), TRIES(ppoll),
	TRIES(prlimit64), TRIES(process_vm_writev), TRIES(readlinkat), TRIES(rseq),
	TRIES(rt_sigaction), TRIES(rt_sigpending), TRIES(rt_tgsigqueueinfo),
	TRIES(sched_getaffinity), TRIES(sched_yield), TRIES(sendmsg), TRIES(set_robust_list),
	TRIES(setfsuid), TRIES(sigaltstack), TRIES(statx), TRIES(unlinkat), TRIES(utimensat),
	TRIES(writev),
};
/* clang-format on */

/* What a filter may do with a call, whatever its arguments. */
enum {
	MAY_ALLOW = 1,
	MAY_FAIL = 2,
	MAY_KILL = 4,
};

typedef struct {
	const struct sock_filter *code;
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

filter_obstacle filter_find_obstacle(const struct sock_filter *code, size_t length,
				     bool is_for_attach)
{
	for (const system_call *call = calls; call < calls + COUNT_OF(calls); call++) {
		if (call->need == NEEDED_TO_LOAD && !is_for_attach)
			continue;
		filter_run run = { code, length, call->number, STEP_LIMIT };
		unsigned outcomes = evaluate(&run, 0, true, 0);
		bool is_needed = call->need >= (is_for_attach ? NEEDED_TO_LOAD : NEEDED);
		if (outcomes & MAY_KILL || (is_needed && !(outcomes & MAY_ALLOW)))
			return (filter_obstacle){ call->name, outcomes & MAY_KILL };
	}
	return (filter_obstacle){ 0 };
}
