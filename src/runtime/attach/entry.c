#include "runtime/attach/entry.h"

#include "runtime/attach/interpose.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/diagnostics.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/real_functions.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"
#include "runtime/hooks/built_in.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/attachment.h"
#include "runtime/lifecycle/helper.h"

#include <string.h>
#include <sys/socket.h>

EXPORTED void dmprof_attach(int client);

/* Returns the descriptor that came with the message, or -1. */
static int receive(int client, attach_start_message *asked)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ asked, sizeof(*asked) },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	long length;
	do
		length = SYSTEM_CALL(SYS_recvmsg, client, &message, MSG_CMSG_CLOEXEC);
	while (length == -EINTR);
	const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	int fd = -1;
	if (header && header->cmsg_type == SCM_RIGHTS)
		memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

static const char *prepare_injected(void)
{
	static bool has_begun;
	if (has_begun)
		return "it was forked while the library was being set up in its parent";
	has_begun = true;
	runtime_prepare();
	/* After mlockall(MCL_FUTURE), the library would count against the program's limit. */
	SYSTEM_CALL(SYS_munlock, code_ranges.own.start,
		    code_ranges.own.end - code_ranges.own.start);
	operator_hooks_resolve();
	const struct link_map *program = dynamic_first_file();
	dynamic_tables tables = dynamic_read(program->l_addr, program->l_ld);
	lifecycle_start(dynamic_find(&tables, "malloc"));
	return NULL;
}

static const char *start_recording(attach_call *call)
{
	descriptors_adopt(call->folder, call->client);
	call->folder = -1;
	diagnostics_restart_silently();
	if (process.is_injected && !interpose_install())
		return "its calls cannot be redirected, as it may not make its libraries' tables "
		       "writable";
	built_in_hooks_apply();
	settings.sample_bytes = call->asked.sample_bytes;
	settings.has_interval = call->asked.has_interval;
	settings.interval_nanoseconds = call->asked.interval_nanoseconds;
	memcpy(settings.folder, call->asked.folder, sizeof(settings.folder) - 1);
	return lifecycle_attach();
}

static void refuse(const attach_call *call, const char *cause)
{
	SYSTEM_CALL(SYS_sendto, call->client, cause, strlen(cause), MSG_NOSIGNAL);
}

static void attach_under_lock(void *data)
{
	attach_call *call = data;
	const char *refusal = process_is_prepared() ? NULL : prepare_injected();
	/* The shadow that is made next must suit them. */
	if (!refusal)
		built_in_hooks_find();
	if (refusal || (refusal = attachment_claim(interpose_remove))) {
		refuse(call, refusal);
		return;
	}
	if ((refusal = start_recording(call))) {
		refuse(call, refusal);
		/* Otherwise a thread that changes its user could start a helper to detach too. */
		bool is_suspended = helper_suspend();
		detach_begin(refusal);
		detach_finish();
		if (is_suspended)
			helper_resume();
	}
	descriptors_close_all();
}

static const char *find_obstacle(const attach_call *call)
{
	if (call->folder < 0)
		return "it has too many open files";
	if (call->asked.version != ATTACH_VERSION)
		return "it has another version of the library, which stays until it is restarted";
	if (!attachment_await_vacancy())
		return process.is_attached ? "it is already being recorded"
					   : "it is already being recorded, with --no-thread";
	return NULL;
}

void attach_serve(attach_call *call)
{
	const char *obstacle = find_obstacle(call);
	if (obstacle)
		refuse(call, obstacle);
	else
		loader_lock_run(attach_under_lock, call);
	system_close(call->folder);
}

void dmprof_attach(int client)
{
	/* The thread ends after this, and nothing that it does is the program's. */
	this_thread.busy = true;
	attach_call call = { .client = client };
	call.folder = receive(client, &call.asked);
	attach_serve(&call);
}
