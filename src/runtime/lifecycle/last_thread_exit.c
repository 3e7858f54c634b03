#include "runtime/lifecycle/last_thread_exit.h"

#include "capture/proc/proc_stat.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/signals.h"

#include <dlfcn.h>
#include <sys/wait.h>

/* glibc exports it since 2.34. */
static _Atomic unsigned *thread_count;

void last_thread_start(void)
{
	thread_count = process.is_injected ? dlsym(RTLD_DEFAULT, "__nptl_nthreads") : NULL;
}

void last_thread_leave_count(void)
{
	if (thread_count)
		--*thread_count;
}

void last_thread_join_count(void)
{
	/* At 0 the program's last thread is in exit, which this one must not call again. */
	unsigned count = thread_count ? *thread_count : 0;
	while (thread_count &&
	       !atomic_compare_exchange_weak(thread_count, &count, count + 1 + !count))
		;
}

static void exit_for_last_thread(int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	request_send(&(request){ REQUEST_LAST, number ? "fatal" : "exit",
				 number ? ENDING_SIGNAL : ENDING_EXIT, .number = number });
	if (number)
		signal_die_of(number);
	SYSTEM_CALL(SYS_exit_group, WEXITSTATUS(status));
}

bool last_thread_watch(void)
{
	proc_stat self;
	if (!proc_stat_read(descriptor_get(DESCRIPTOR_PROC), "self", &self) || self.state != 'Z')
		return true;
	/* A main thread that has ended is still counted. */
	if (self.thread_count == 2)
		exit_for_last_thread(self.wait_status);
	return thread_count || !process.is_injected;
}
