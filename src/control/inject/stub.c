/* What is the same for every processor's stub. */
#include "control/inject/stub_code.h"

#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	SIGNAL_SET_IDS = 33, /* glibc waits for every thread to handle it, while it holds a lock. */
	/* The loader and the start of a recording need far less, beside thread-local variables. */
	STACK_BYTES = 256 * 1024,
	/*
	 * A program's only thread waits this long for the loading. It has no reason to expect that
	 * another thread uses the loader while it forks or exits.
	 */
	LOADING_NANOSECONDS = 8000000,
};

static uintptr_t data_address(const target *process)
{
	return process->padding.start + ((uintptr_t)stub_end - (uintptr_t)stub_start);
}

int stub_write(const target *process)
{
	stub_data data = { .stack_bytes = page_ceiling(STACK_BYTES + process->thread_local_bytes),
			   .arena = process->arena };
	memcpy(data.functions, process->functions, sizeof(data.functions));
	struct iovec parts[] = { { (void *)stub_start,
				   (uintptr_t)stub_end - (uintptr_t)stub_start },
				 { &data, sizeof(data) } };
	size_t size_bytes = parts[0].iov_len + parts[1].iov_len;
	if (size_bytes > process->padding.end - process->padding.start)
		return ENOSPC;
	/* It stays there, since there is no telling when its last thread has left it. */
	ssize_t written = pwritev(process->memory, parts, 2, (off_t)process->padding.start);
	return written == (ssize_t)size_bytes ? 0 : written < 0 ? errno : ESRCH;
}

void stub_write_arena(const target *process)
{
	tracee_poke(&(tracee){ AT_FDCWD, process->pid, .tid = process->tid },
		    data_address(process) + offsetof(stub_data, arena), &process->arena,
		    sizeof(process->arena));
}

bool stub_write_frame(pid_t tid, uintptr_t address, const stub_head *frame, size_t size_bytes)
{
	/* Unlike a write to /proc/PID/mem, this one fails on a guard page. */
	return process_vm_writev(tid, &(struct iovec){ (void *)frame, size_bytes }, 1,
				 &(struct iovec){ (void *)address, size_bytes }, 1,
				 0) == (ssize_t)size_bytes;
}

bool stub_enter(const target *process, thread_stop *stopped, uint64_t token, bool is_alone,
		stub_visit *visit)
{
	tracee *thread = &stopped->traced;
	stub_head head = {
		.token = token,
		.stub_mask = ~(UINT64_C(1) << (SIGNAL_SET_IDS - 1)),
		.loading_time.tv_nsec = is_alone ? LOADING_NANOSECONDS : 0,
	};
	uint64_t call_deadline = stopped->call_deadline;
	thread_stop_shorten_timeout(stopped,
				    data_address(process) + offsetof(stub_data, timeout_scratch));
	if (ptrace(PTRACE_GETSIGMASK, thread->tid, sizeof(head.own_mask), &head.own_mask) != 0 ||
	    !stub_redirect(process, thread, head))
		return false;
	*visit = (stub_visit){ *thread, head.own_mask, call_deadline };
	/* From here on, it is the stub that restarts the call or makes it fail. */
	thread->is_restarted = false;
	/* The stub does this too, but a signal that is pending now would come before that. */
	ptrace(PTRACE_SETSIGMASK, thread->tid, sizeof(head.stub_mask), &head.stub_mask);
	return true;
}
