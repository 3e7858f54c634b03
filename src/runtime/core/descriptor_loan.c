#include "runtime/core/descriptor_loan.h"

#include "capture/write/dump_text.h"
#include "runtime/core/errands.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
	void (*lend)(int *fds);
	int *fds;
	size_t count;
	struct sockaddr_un address;
	socklen_t address_bytes;
	uint64_t secret; /* Anyone can send to an abstract socket. */
} loan;

typedef union {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(LOAN_LIMIT * sizeof(int))];
} rights;

int descriptor_move_up(int fd)
{
	uint64_t top = smaller(system_limit(RLIMIT_NOFILE), 1024);
	int lowest = (int)(top > 48 ? top - 32 : top / 2 + 3);
	int high = fd < 0 || fd >= lowest
			   ? -1
			   : (int)SYSTEM_CALL(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
	/* A busy server may have every high number in use. */
	if (high < 0)
		return fd;
	system_close(fd);
	return high;
}

static int open_socket(void)
{
	return (int)SYSTEM_CALL(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static void send_loan(void *data)
{
	loan *asked = data;
	asked->lend(asked->fds);
	rights control = { 0 };
	size_t size_bytes = 0;
	for (size_t i = 0; i < asked->count; i++) {
		if (asked->fds[i] >= 0) {
			memcpy(CMSG_DATA(&control.header) + size_bytes, &asked->fds[i],
			       sizeof(int));
			size_bytes += sizeof(int);
		}
	}
	control.header = (struct cmsghdr){ CMSG_LEN(size_bytes), SOL_SOCKET, SCM_RIGHTS };
	struct iovec secret = { &asked->secret, sizeof(asked->secret) };
	struct msghdr message = { &asked->address, asked->address_bytes,
				  &secret,         1,
				  &control,        .msg_controllen = CMSG_SPACE(size_bytes) };
	int fd = open_socket();
	SYSTEM_CALL(SYS_sendmsg, fd, &message, MSG_NOSIGNAL);
	system_close(fd);
}

/* Returns how many descriptors the helper's message had. */
static size_t receive_loan(int fd, const loan *asked, int received[LOAN_LIMIT])
{
	rights control = { 0 };
	uint64_t secret = ~asked->secret;
	struct msghdr message = { .msg_iov = &(struct iovec){ &secret, sizeof(secret) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	SYSTEM_CALL(SYS_recvmsg, fd, &message, MSG_CMSG_CLOEXEC);
	size_t count = control.header.cmsg_type == SCM_RIGHTS
			       ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int)
			       : 0;
	memcpy(received, CMSG_DATA(&control.header), count * sizeof(int));
	while (secret != asked->secret && count)
		system_close(received[--count]);
	return count;
}

void descriptor_loan_take(void (*lend)(int *fds), int *fds, size_t count)
{
	loan asked = { lend,
		       fds,
		       count,
		       { .sun_family = AF_UNIX },
		       sizeof(asked.address),
		       dump_new_run_id() };
	int fd = descriptor_move_up(open_socket()), received[LOAN_LIMIT];
	/* With no name given, the kernel chooses one. */
	bool is_sent =
		SYSTEM_CALL(SYS_bind, fd, &asked.address, sizeof(sa_family_t)) == 0 &&
		SYSTEM_CALL(SYS_getsockname, fd, &asked.address, &asked.address_bytes) == 0 &&
		errand_run(send_loan, &asked, UINT64_C(5) * SECOND);
	size_t received_count = is_sent ? receive_loan(fd, &asked, received) : 0, next = 0;
	system_close(fd);
	for (size_t i = 0; i < count; i++)
		fds[i] = next < received_count && fds[i] >= 0 ? received[next++] : -1;
}
