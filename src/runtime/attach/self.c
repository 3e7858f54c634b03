/*
 * Lets a process record itself, with no tracer: it plays the part of `dmprof attach`, and holds the
 * other end of the connection. The Python package loads the library by ATTACH_PATH_PREFIX and makes
 * these calls, one at a time. They are not in dmprof.h.
 */
#include "capture/write/run_files.h"
#include "runtime/attach/entry.h"
#include "runtime/core/descriptor_loan.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/process.h"
#include "runtime/core/requests.h"
#include "runtime/core/this_thread.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

/*
 * Returns NULL once the folder has a first dump, and otherwise why not, as a clause about the
 * process. folder is absolute. A negative interval leaves the times of dumps to the runtime.
 */
EXPORTED const char *dmprof_self_attach(const char *folder, uint64_t sample_bytes,
					int64_t interval_nanoseconds);

/* Takes the last dump and detaches. In a forked child it does nothing. */
EXPORTED void dmprof_self_detach(void);

enum {
	LONGEST_WAIT_SECONDS = 60
};

static struct {
	int fd;
	file_identity identity; /* The program may have closed the descriptor. */
	long pid;
	char answer[256];
} client;

static const char *await_answer(void)
{
	struct timespec timeout = { .tv_sec = LONGEST_WAIT_SECONDS };
	struct pollfd input = { .fd = client.fd, .events = POLLIN };
	while (SYSTEM_CALL(SYS_ppoll, &input, 1, &timeout, NULL) == -EINTR)
		continue;
	RESET(client.answer);
	SYSTEM_CALL(SYS_recvfrom, client.fd, client.answer, sizeof(client.answer) - 1,
		    MSG_DONTWAIT);
	return client.answer[0] ? client.answer : "its library did not answer";
}

static void close_client(void)
{
	system_close(client.fd);
	client.identity = (file_identity){ 0 };
}

static bool has_client(void)
{
	return client.pid == SYSTEM_CALL(SYS_getpid) && descriptor_is(client.fd, client.identity);
}

const char *dmprof_self_attach(const char *folder, uint64_t sample_bytes,
			       int64_t interval_nanoseconds)
{
	attach_call call = { .asked = { ATTACH_VERSION, sample_bytes, interval_nanoseconds >= 0,
					(uint64_t)interval_nanoseconds, "" } };
	if (has_client() || (process_writes_dumps() && !process.is_attached))
		return "it is already being recorded";
	if (strlen(folder) >= sizeof(call.asked.folder))
		return "its folder's path is too long";
	memcpy(call.asked.folder, folder, strlen(folder));
	if ((call.folder = run_folder_open(folder)) < 0)
		return "it may not write to the folder";
	int ends[2] = { -1, -1 };
	if (SYSTEM_CALL(SYS_socketpair, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
		system_close(call.folder);
		return "it has too many open files";
	}
	client.fd = descriptor_move_up(ends[0]);
	client.identity = descriptor_identity(client.fd);
	client.pid = SYSTEM_CALL(SYS_getpid);
	call.client = ends[1];

	BUSY();
	uint8_t own_table = descriptors_of_caller();
	attach_serve(&call);
	this_thread.descriptor_table = own_table;
	system_close(call.client);
	const char *answer = await_answer();
	if (strcmp(answer, ATTACH_STARTED) == 0)
		return NULL;
	close_client();
	return answer;
}

void dmprof_self_detach(void)
{
	if (!has_client())
		return;
	/* Unlike a close, this is also seen while forked children have copies of the descriptor. */
	SYSTEM_CALL(SYS_shutdown, client.fd, SHUT_WR);
	requests_wake();
	await_answer();
	close_client();
}
