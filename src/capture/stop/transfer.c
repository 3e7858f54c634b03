#include "capture/stop/transfer.h"

#include "capture/sys/output.h"

#include <asm/termbits.h>
#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* What the arguments after the descriptor are. */
typedef enum {
	DATA_NONE,
	DATA_BUFFER,   /* An address and a size. */
	DATA_VECTOR,   /* An array of struct iovec, and its length. */
	DATA_MESSAGE,  /* A struct msghdr. */
	DATA_MESSAGES, /* An array of struct mmsghdr, and its length. */
	DATA_FILE,     /* A descriptor, an offset that the kernel moves, and a size. */
} data_form;

typedef struct {
	short number;
	uint8_t form;
	uint8_t flags; /* The argument with the MSG_ flags, or 0. */
	bool sends;
} transfer_call;

static const transfer_call calls[] = {
	{ __NR_read, DATA_BUFFER, 0, false },       { __NR_write, DATA_BUFFER, 0, true },
	{ __NR_readv, DATA_VECTOR, 0, false },      { __NR_writev, DATA_VECTOR, 0, true },
	{ __NR_preadv2, DATA_VECTOR, 0, false },    { __NR_pwritev2, DATA_VECTOR, 0, true },
	{ __NR_recvfrom, DATA_BUFFER, 3, false },   { __NR_sendto, DATA_BUFFER, 3, true },
	{ __NR_recvmsg, DATA_MESSAGE, 2, false },   { __NR_sendmsg, DATA_MESSAGE, 2, true },
	{ __NR_recvmmsg, DATA_MESSAGES, 3, false }, { __NR_sendmmsg, DATA_MESSAGES, 3, true },
	{ __NR_accept, DATA_NONE, 0, false },       { __NR_connect, DATA_NONE, 0, true },
	{ __NR_accept4, DATA_NONE, 0, false },      { __NR_sendfile, DATA_FILE, 0, true },
};

typedef struct {
	mode_t type;
	bool has_packets;     /* It is a socket, and no stream. */
	bool is_known_stream; /* Before Linux 5.6, a socket is neither. */
	int least_bytes;      /* A read waits for so many. */
	uint64_t timeout_nanoseconds;
} descriptor_traits;

static const transfer_call *find_call(long number)
{
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		if (calls[i].number == number)
			return &calls[i];
	return NULL;
}

static void get_option(int fd, int name, void *value, socklen_t size_bytes)
{
	SYSTEM_CALL(SYS_getsockopt, fd, SOL_SOCKET, name, value, &size_bytes);
}

static void read_socket(int fd, bool sends, descriptor_traits *found)
{
	int type = 0;
	struct timeval timeout = { 0 };
	get_option(fd, SO_TYPE, &type, sizeof(type));
	get_option(fd, SO_RCVLOWAT, &found->least_bytes, sizeof(found->least_bytes));
	get_option(fd, sends ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout, sizeof(timeout));
	found->is_known_stream = type == SOCK_STREAM;
	found->has_packets = type && type != SOCK_STREAM;
	found->timeout_nanoseconds = (timeout.tv_sec * UINT64_C(1000000) + timeout.tv_usec) * 1000;
}

static void read_terminal(int fd, bool sends, descriptor_traits *found)
{
	struct termios modes = { .c_lflag = ICANON };
	SYSTEM_CALL(SYS_ioctl, fd, TCGETS, &modes);
	if (sends || modes.c_lflag & ICANON)
		return;
	found->least_bytes = modes.c_cc[VMIN];
	if (!modes.c_cc[VMIN])
		found->timeout_nanoseconds = modes.c_cc[VTIME] * UINT64_C(100000000);
}

static const char *name_descriptor(const tracee *thread, const char *folder, char name[32])
{
	output out = { .buffer = name, .capacity = 31, .fd = -1 };
	output_format(&out, "%s/%u", folder, (unsigned)thread->call.arguments[0]);
	return output_string(&out);
}

static descriptor_traits read_descriptor(const tracee *thread, bool sends)
{
	char name[32], path[TRACEE_PATH_BYTES];
	struct stat status = { 0 };
	SYSTEM_CALL(SYS_newfstatat, thread->proc,
		    tracee_path(thread, name_descriptor(thread, "fd", name), path), &status, 0);
	descriptor_traits found = { .type = status.st_mode & S_IFMT };
	if (found.type != S_IFSOCK && found.type != S_IFCHR)
		return found;
	/* /proc shows no options, so they are read from a copy of the descriptor. */
	int process = (int)SYSTEM_CALL(SYS_pidfd_open, thread->pid, 0);
	int fd = (int)SYSTEM_CALL(SYS_pidfd_getfd, process, (int)thread->call.arguments[0], 0);
	(found.type == S_IFSOCK ? read_socket : read_terminal)(fd, sends, &found);
	system_close(fd);
	system_close(process);
	return found;
}

static bool is_blocking(const tracee *thread)
{
	char name[32], text[128];
	tracee_read_file(thread, name_descriptor(thread, "fdinfo", name), text, sizeof(text));
	const char *flags = strstr(text, "flags:\t");
	if (!flags)
		return false;
	flags += strlen("flags:\t");
	return !(text_read_number(&flags, 8) & O_NONBLOCK);
}

/*
 * Returns the stretch of the call's data that begins after so many bytes. It is empty at the end.
 */
static struct iovec find_stretch(const tracee *thread, data_form form, uint64_t skipped_bytes)
{
	const uint64_t *arguments = thread->call.arguments;
	struct msghdr message = { .msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2] };
	struct iovec part = { (void *)arguments[1], arguments[form == DATA_FILE ? 3 : 2] };
	bool is_single = form == DATA_BUFFER || form == DATA_FILE;
	if (form == DATA_MESSAGE && !tracee_peek(thread, arguments[1], &message, sizeof(message)))
		return (struct iovec){ 0 };
	for (size_t i = 0; i < (is_single ? 1 : smaller(message.msg_iovlen, IOV_MAX)); i++) {
		if (!is_single &&
		    !tracee_peek(thread, (uintptr_t)(message.msg_iov + i), &part, sizeof(part)))
			break;
		if (skipped_bytes < part.iov_len)
			return (struct iovec){ (char *)part.iov_base + skipped_bytes,
					       part.iov_len - skipped_bytes };
		skipped_bytes -= part.iov_len;
	}
	return (struct iovec){ 0 };
}

static int flags_of(const tracee *thread, const transfer_call *call)
{
	return call->flags ? (int)thread->call.arguments[call->flags] : 0;
}

/* Whether the call waits until it has done all its work, and does that work bit by bit. */
static bool works_in_parts(const tracee *thread, const transfer_call *call,
			   const descriptor_traits *descriptor)
{
	int flags = flags_of(thread, call);
	if (call->form == DATA_NONE || flags & (MSG_DONTWAIT | MSG_ERRQUEUE))
		return false;
	if (call->form == DATA_MESSAGES)
		return (unsigned)thread->call.arguments[2] > 1 && !(flags & MSG_WAITFORONE);
	if (descriptor->has_packets || (!call->sends && !(flags & MSG_WAITALL)))
		return false;
	/* A pipe takes a small write whole. */
	bool is_pipe = descriptor->type == S_IFIFO;
	return (is_pipe || descriptor->type == S_IFSOCK || descriptor->type == S_IFCHR) &&
	       find_stretch(thread, call->form, is_pipe ? PIPE_BUF : 1).iov_len;
}

transfer_traits transfer_describe(const tracee *thread)
{
	const transfer_call *call = find_call(thread->call.number);
	if (!call)
		return (transfer_traits){ 0 };
	descriptor_traits descriptor = read_descriptor(thread, call->sends);
	bool awaits_more = !call->sends && call->form != DATA_NONE && !descriptor.has_packets &&
			   descriptor.least_bytes > 1;
	/* A connect that is made again reports its timeout with another error. */
	bool is_timed_connect = call->number == __NR_connect && descriptor.timeout_nanoseconds;
	return (transfer_traits){ awaits_more || is_timed_connect ||
					  works_in_parts(thread, call, &descriptor),
				  descriptor.timeout_nanoseconds };
}

static bool find_next_part(const tracee *thread, const transfer_call *call, waiting_call *next)
{
	uint64_t done = thread->call.done, *arguments = next->arguments;
	*next = thread->call;
	if (call->form == DATA_MESSAGES) {
		arguments[1] += done * sizeof(struct mmsghdr);
		arguments[2] = (unsigned)arguments[2] - done;
		/* recvmmsg may have returned because its timeout was over. */
		return arguments[2] && (call->sends || !arguments[4]);
	}
	struct iovec rest = find_stretch(thread, call->form, done);
	if (call->form == DATA_FILE)
		arguments[3] = rest.iov_len;
	else
		*next = (waiting_call){ !call->sends  ? SYS_recvfrom
					: call->flags ? SYS_sendto
						      : SYS_write,
					.arguments = { arguments[0], (uintptr_t)rest.iov_base,
						       rest.iov_len, flags_of(thread, call) } };
	return rest.iov_len;
}

bool transfer_find_rest(const tracee *thread, waiting_call *next)
{
	const transfer_call *call = find_call(thread->call.number);
	if (!call || call->form == DATA_NONE || flags_of(thread, call) & MSG_PEEK ||
	    !find_next_part(thread, call, next) || !is_blocking(thread))
		return false;
	descriptor_traits descriptor = read_descriptor(thread, call->sends);
	return works_in_parts(thread, call, &descriptor) &&
	       (call->sends || call->form == DATA_MESSAGES || descriptor.is_known_stream);
}
