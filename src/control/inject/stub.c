/* What is the same for every processor's stub. */
#include "control/inject/stub_code.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	SIGNAL_SET_IDS = 33, /* glibc waits for every thread to handle it, while it holds a lock. */
};

int stub_write(const target *process)
{
	struct iovec parts[] = { { (void *)stub_start,
				   (uintptr_t)stub_end - (uintptr_t)stub_start },
				 { (void *)process->functions, sizeof(process->functions) } };
	size_t size_bytes = parts[0].iov_len + parts[1].iov_len;
	if (size_bytes > process->padding.end - process->padding.start)
		return ENOSPC;
	/* It stays there, since there is no telling when its last thread has left it. */
	ssize_t written = pwritev(process->memory, parts, 2, (off_t)process->padding.start);
	return written == (ssize_t)size_bytes ? 0 : written < 0 ? errno : ESRCH;
}

bool stub_write_frame(pid_t tid, uintptr_t address, const stub_head *frame, size_t size_bytes)
{
	/* Unlike a write to /proc/PID/mem, this one fails on a guard page. */
	return process_vm_writev(tid, &(struct iovec){ (void *)frame, size_bytes }, 1,
				 &(struct iovec){ (void *)address, size_bytes }, 1,
				 0) == (ssize_t)size_bytes;
}

bool stub_enter(const target *process, tracee *thread, uint64_t token, int64_t wait_until)
{
	stub_head head = {
		.token = token,
		.stub_mask = ~(UINT64_C(1) << (SIGNAL_SET_IDS - 1)),
		.deadline = { wait_until / G_USEC_PER_SEC, wait_until % G_USEC_PER_SEC * 1000 },
	};
	if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(head.own_mask), &head.own_mask) != 0 ||
	    !stub_redirect(process, thread, head))
		return false;
	/* From here on, it is the stub that restarts the call or makes it fail. */
	thread->is_restarted = false;
	/* The stub does this too, but a signal that is pending now would come before that. */
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(head.stub_mask), &head.stub_mask);
	return true;
}
