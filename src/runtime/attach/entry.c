/* Starts a recording in a running process, as format/attach.h describes. */
#include "format/attach.h"
#include "runtime/attach/interpose.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/dynamic.h"
#include "runtime/core/loader_lock.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"
#include "runtime/hooks/hooks.h"
#include "runtime/lifecycle/detach.h"
#include "runtime/track/forget.h"
#include "runtime/unwind/modules.h"

#include <string.h>
#include <sys/socket.h>

EXPORTED void dmprof_attach(int client);

/* Only the thread that detach_expect() has let through uses this. */
static struct {
	attach_start_message asked;
	int client, folder;
	const char *refusal;
	bool has_begun_preparing;
} start;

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

static const char *hook_process(void)
{
	if (!process.is_prepared) {
		if (start.has_begun_preparing)
			return "it was forked while the library was being set up in its parent";
		start.has_begun_preparing = true;
		runtime_prepare();
		operator_hooks_resolve();
		const struct link_map *program = dynamic_first_file();
		dynamic_tables tables = dynamic_read(program->l_addr, program->l_ld);
		lifecycle_start(dynamic_find(&tables, "malloc"));
	} else if (forget_all_records()) {
		modules_recheck();
	} else {
		return "its library has given up its memory, or has a thread stuck inside it";
	}
	return interpose_install() ? NULL
				   : "its calls cannot be redirected, as it may not make its "
				     "libraries' tables writable";
}

static void start_recording(void)
{
	if (process.is_injected)
		start.refusal = hook_process();
	descriptors_adopt(start.folder, start.client);
	settings.sample_bytes = start.asked.sample_bytes;
	settings.has_interval = start.asked.has_interval;
	settings.interval_nanoseconds = start.asked.interval_nanoseconds;
	memcpy(settings.folder, start.asked.folder, sizeof(settings.folder) - 1);
	if (!start.refusal)
		start.refusal = lifecycle_attach();
}

static const char *find_obstacle(const attach_start_message *asked, int folder)
{
	if (folder < 0)
		return "it has too many open files";
	if (asked->version != ATTACH_VERSION)
		return "it has another version of the library, which stays until it is restarted";
	if (!detach_expect(interpose_remove))
		return "it is already being recorded";
	return NULL;
}

void dmprof_attach(int client)
{
	/* The thread ends after this, and nothing that it does is the program's. */
	this_thread.busy = true;
	attach_start_message asked = { 0 };
	int folder = receive(client, &asked);
	const char *obstacle = !process.is_injected && process_writes_dumps()
				       ? "it is already being recorded, with --no-thread"
			       : !process.is_injected && process.has_given_way
				       ? "its library has given up its memory under a limit"
				       : find_obstacle(&asked, folder);
	if (obstacle) {
		SYSTEM_CALL(SYS_sendto, client, obstacle, strlen(obstacle), MSG_NOSIGNAL);
		system_close(folder);
		return;
	}
	start.asked = asked;
	start.client = client;
	start.folder = folder;
	start.refusal = NULL;
	loader_lock_run(start_recording);
	if (start.refusal) {
		SYSTEM_CALL(SYS_sendto, client, start.refusal, strlen(start.refusal), MSG_NOSIGNAL);
		detach_begin(start.refusal);
		detach_finish();
	}
}
