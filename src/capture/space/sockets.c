#include "capture/space/sockets.h"

#include "capture/proc/lines.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>

enum {
	/* A reading that takes longer than this is kept, for so many times as long as it took. */
	CHEAP_NANOSECONDS = 2000000,
	KEPT_FACTOR = 100,
	/* The fields of a line of /proc/net/tcp or udp, counted from 0. */
	STATE_FIELD = 3,
	INODE_FIELD = 9,
	STATE_LISTENING = 10,
};

typedef struct {
	socket_buffers *found;
	const address_space *space;
} search;

static bool is_lower(const void *a, const void *b)
{
	return *(const uint64_t *)a < *(const uint64_t *)b;
}

static void count_socket(socket_buffers *found, uint64_t inode, uint64_t size_bytes)
{
	size_t low = 0;
	for (size_t high = found->inodes.count; low < high;) {
		size_t middle = (low + high) / 2;
		if (found->inodes.items[middle] < inode)
			low = middle + 1;
		else
			high = middle;
	}
	if (low < found->inodes.count && found->inodes.items[low] == inode)
		found->size_bytes += size_bytes;
}

static const char *find_field(const char *line, size_t number)
{
	for (line += strspn(line, " "); number > 0; number--) {
		line += strcspn(line, " ");
		line += strspn(line, " ");
	}
	return line;
}

/* Reads a number in upper-case base 16, and moves *text past it and the character after it. */
static uint64_t read_hex(const char **text)
{
	static const char digits[] = "0123456789ABCDEF";
	uint64_t value = 0;
	for (const char *digit; **text && (digit = strchr(digits, *(*text)++));)
		value = value * 16 + (uint64_t)(digit - digits);
	return value;
}

/* The state is followed by SENDING:RECEIVED, which for a listener count connections instead. */
static void read_socket(const char *line, size_t length, void *data)
{
	(void)length;
	search *work = data;
	address_space_step(work->space);
	const char *at = find_field(line, STATE_FIELD), *inode = find_field(line, INODE_FIELD);
	if (read_hex(&at) == STATE_LISTENING)
		return;
	uint64_t size_bytes = read_hex(&at);
	size_bytes += read_hex(&at);
	count_socket(work->found, text_read_number(&inode, 10), size_bytes);
}

/* What waits in a Unix socket is charged to its sender. */
static void read_unix_socket(socket_buffers *found, const struct nlmsghdr *message)
{
	const struct unix_diag_msg *about = NLMSG_DATA(message);
	const char *end = (const char *)message + message->nlmsg_len;
	for (const char *at = (const char *)(about + 1); at + NLA_HDRLEN <= end;) {
		const struct nlattr *attribute = (const struct nlattr *)at;
		const uint32_t *sizes = (const uint32_t *)(attribute + 1);
		if (attribute->nla_len < NLA_HDRLEN)
			return;
		if (attribute->nla_type == UNIX_DIAG_MEMINFO)
			count_socket(found, about->udiag_ino, sizes[SK_MEMINFO_WMEM_ALLOC]);
		at += NLA_ALIGN(attribute->nla_len);
	}
}

/* /proc has no sizes for these. sock_diag(7) describes the request. */
static void read_unix_sockets(search *work)
{
	static uint32_t answer[2048];
	const struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = { { sizeof(request), SOCK_DIAG_BY_FAMILY,
			.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		      { AF_UNIX, .udiag_states = UINT32_MAX, .udiag_show = UDIAG_SHOW_MEMINFO } };
	int fd = (int)SYSTEM_CALL(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC,
				  NETLINK_SOCK_DIAG);
	bool has_more = fd >= 0 && SYSTEM_CALL(SYS_sendto, fd, &request, sizeof(request)) > 0;
	while (has_more) {
		address_space_step(work->space);
		long length = SYSTEM_CALL(SYS_recvfrom, fd, answer, sizeof(answer), MSG_DONTWAIT);
		has_more = length > 0;
		for (long offset = 0; has_more && offset < length;) {
			const struct nlmsghdr *message = (const void *)((char *)answer + offset);
			has_more = message->nlmsg_type == SOCK_DIAG_BY_FAMILY;
			if (has_more)
				read_unix_socket(work->found, message);
			offset += NLMSG_ALIGN(message->nlmsg_len);
		}
	}
	system_close(fd);
}

static void note_no_filter(const char *line, size_t length, void *has_no_filter)
{
	(void)length;
	*(bool *)has_no_filter |= strcmp(line, "Seccomp:\t0") == 0;
}

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now = { 0 };
	SYSTEM_CALL(SYS_clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void socket_buffers_read(socket_buffers *found, const address_space *space)
{
	static const char *const tables[] = { "net/tcp", "net/tcp6", "net/udp", "net/udp6" };
	const address_space_target *target = &space->target;
	if (found->inodes.count && target->is_own &&
	    read_clock(CLOCK_MONOTONIC) < found->fresh_until)
		return;
	found->size_bytes = 0;
	if (!found->inodes.count)
		return;
	uint64_t start = read_clock(CLOCK_THREAD_CPUTIME_ID);
	VECTOR_SORT(&found->inodes, is_lower);
	search work = { found, space };
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		lines_read(target->proc, target->thread, tables[i], read_socket, &work);
	/* A filter that allows sockets may still kill the program for one of this family. */
	bool may_use_netlink = !target->is_own;
	if (target->is_own)
		lines_read(target->proc, target->thread, "status", note_no_filter,
			   &may_use_netlink);
	if (may_use_netlink)
		read_unix_sockets(&work);
	uint64_t cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - start;
	found->fresh_until =
		cost > CHEAP_NANOSECONDS ? read_clock(CLOCK_MONOTONIC) + KEPT_FACTOR * cost : 0;
}
