#include "runtime/lifecycle/detach.h"

#include "format/attach.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/lifecycle/fatal_signals.h"
#include "runtime/track/forget.h"
#include "runtime/track/recorder.h"

#include <string.h>
#include <sys/socket.h>

enum {
	LONGEST_WAIT_MILLISECONDS = 3000
};

static struct {
	void (*remove_hooks)(void);
	atomic_bool is_claimed;
	struct {
		atomic_bool is_begun;
	} per_process;
} detach;

bool detach_expect(void (*remove_hooks)(void))
{
	/* Until the runtime is prepared, a fork goes unnoticed. */
	if (process.is_prepared)
		process_is_ours();
	for (int waited = 0; atomic_exchange(&detach.is_claimed, true); waited++) {
		if (waited == LONGEST_WAIT_MILLISECONDS)
			return false;
		/* Without a helper, nothing has noticed that the last client is gone. */
		if (!requests_have_server() && !detach_is_begun() && detach_is_due()) {
			detach_begin(DETACH_CAUSE);
			detach_finish();
		}
		system_sleep(MILLISECOND);
	}
	detach.remove_hooks = remove_hooks;
	return true;
}

bool detach_is_due(void)
{
	char byte;
	return process.is_attached && (!process_writes_dumps() ||
				       SYSTEM_CALL(SYS_recvfrom, descriptor_get(DESCRIPTOR_CLIENT),
						   &byte, 1, MSG_DONTWAIT | MSG_PEEK) != -EAGAIN);
}

void detach_begin(const char *cause)
{
	detach.per_process.is_begun = true;
	request_send(&(request){ REQUEST_DETACH, "detach", ENDING_STOPPED, .cause = cause });
}

bool detach_is_begun(void)
{
	return detach.per_process.is_begun;
}

void detach_tell_client(const char *text)
{
	SYSTEM_CALL(SYS_sendto, descriptor_get(DESCRIPTOR_CLIENT), text, strlen(text),
		    MSG_DONTWAIT | MSG_NOSIGNAL);
}

void detach_finish(void)
{
	fatal_signals_stop();
	if (process.is_injected) {
		loader_lock_run(detach.remove_hooks);
		forget_all_records();
	}
	if (!process.is_forked)
		detach_tell_client(ATTACH_ENDED);
	descriptors_close_all();
	process.is_attached = false;
	detach.per_process.is_begun = false;
	detach.is_claimed = false;
}

void detach_after_fork(void)
{
	RESET(detach.per_process);
	forget_after_fork();
	if (!detach.is_claimed || process_writes_dumps())
		return;
	/* The parent was attaching or detaching. Any hooks that are left only pass calls on. */
	fatal_signals_stop();
	descriptors_close_all();
	process.is_watched &= !process.is_injected;
	process.is_attached = detach.is_claimed = false;
	recorder_stop();
}
