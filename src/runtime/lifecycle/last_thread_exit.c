#include "runtime/lifecycle/last_thread_exit.h"

#include "capture/proc_stat.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/requests.h"
#include "runtime/core/signals.h"

#include <sys/wait.h>

bool program_threads_have_ended(unsigned own_thread_count, int *status)
{
	proc_stat self;
	/* A main thread that has ended is still counted. */
	if (!proc_stat_read(descriptor_get(DESCRIPTOR_PROC), "self", &self) || self.state != 'Z' ||
	    self.thread_count != 1 + own_thread_count)
		return false;
	*status = self.wait_status;
	return true;
}

void exit_for_last_thread(int status)
{
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	request_send(&(request){ REQUEST_LAST, number ? "fatal" : "exit",
				 number ? ENDING_SIGNAL : ENDING_EXIT, .number = number });
	if (number) {
		signal_set_default(number);
		signals_set_mask(~signal_bit(number));
		SYSTEM_CALL(SYS_kill, SYSTEM_CALL(SYS_getpid), number);
	}
	SYSTEM_CALL(SYS_exit_group, WEXITSTATUS(status));
}
