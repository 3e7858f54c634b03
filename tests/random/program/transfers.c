/* Calls that wait for a slow child. An interruption would make them return a partial result. */
#include "steps.h"

#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	PARTS = 3,
	PART_BYTES = 128 * 1024
};

static char bytes[PARTS * PART_BYTES];

void step_receive(void)
{
	bool is_stream = random_below(2);
	int ends[2];
	socketpair(AF_UNIX, is_stream ? SOCK_STREAM : SOCK_SEQPACKET, 0, ends);
	pid_t child = fork();
	if (child == 0) {
		for (int part = 0; part < PARTS; part++) {
			send(ends[1], bytes, 1, MSG_NOSIGNAL);
			pause_ms(random_below(60));
		}
		_exit(0);
	}
	close(ends[1]);
	if (is_stream) {
		report("recv gives %zd", recv(ends[0], bytes, PARTS, MSG_WAITALL));
	} else {
		struct mmsghdr messages[PARTS] = { 0 };
		report("recvmmsg gives %d", recvmmsg(ends[0], messages, PARTS, 0, NULL));
	}
	close(ends[0]);
	child_reap(child);
}

void step_send(void)
{
	int ends[2];
	if ((random_below(2) ? pipe(ends) : socketpair(AF_UNIX, SOCK_STREAM, 0, ends)) < 0)
		return;
	pid_t child = fork();
	if (child == 0) {
		close(ends[1]);
		while (read(ends[0], bytes, PART_BYTES) > 0)
			pause_briefly();
		_exit(0);
	}
	close(ends[0]);
	report("write gives %zd", write(ends[1], bytes, sizeof(bytes)));
	close(ends[1]);
	child_reap(child);
}

/* The lock lasts until the child's descriptor is closed, so a stray copy of that would keep it. */
void step_file_lock(void)
{
	char path[40];
	int held = memfd_create("lock", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", held);
	int wanted = open(path, O_RDWR);
	flock(held, LOCK_EX);
	pid_t child = fork();
	if (child == 0) {
		pause_ms(random_below(100));
		_exit(0);
	}
	close(held);
	report("flock: %s", outcome(flock(wanted, LOCK_EX)));
	close(wanted);
	child_reap(child);
}
