/* Programs that would notice a descriptor which is not their own. */
#include "crowd.h"

#include <fcntl.h>
#include <grp.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
	NOBODY = 65534
};

static void require_none_open(void)
{
	for (int fd = 3; fd < 1024; fd++)
		REQUIRE(fcntl(fd, F_GETFD) < 0);
}

NAMED void in_jail(void)
{
	keep(memset(malloc(2 * MIB), 1, 2 * MIB));
}

static void jail(void)
{
	closefrom(3);
	/* With an argument, it waits until that file exists. */
	while (case_arguments[0] && access(case_arguments[0], F_OK) != 0)
		usleep(1000);
	require_none_open();
	mkdir("empty", 0755);
	REQUIRE(chroot("empty") == 0 && chdir("/") == 0 && setgroups(0, NULL) == 0);
	REQUIRE(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
	require_none_open();
	pid_t child = fork();
	require_none_open();
	in_jail();
	if (child == 0)
		exit(0);
	int status;
	REQUIRE(wait(&status) == child && status == 0);
	puts("jailed");
	fflush(stdout);
	while (case_arguments[0] && access("go-on", F_OK) != 0)
		usleep(1000);
}

static void *rise_and_fall(void *data)
{
	for (size_t size_bytes = MIB; size_bytes < 60 * MIB; size_bytes += size_bytes / 8)
		free(keep(memset(keep(malloc(size_bytes)), 1, size_bytes)));
	crowd.must_stop = 1;
	return data;
}

/*
 * One thread counts on the lowest free number while another makes the runtime read RSS, and dump.
 */
static void lowest_number(void)
{
	closefrom(3);
	pthread_t other = thread_start(rise_and_fall, NULL);
	while (!crowd.must_stop) {
		REQUIRE(dup(1) == 3 && dup(2) == 4);
		REQUIRE(close(3) == 0 && close(4) == 0);
	}
	thread_join(other);
	require_none_open();
}

/* One thread takes a number by force, as a shell's redirection does, while another dumps. */
static void fixed_number(void)
{
	closefrom(3);
	pthread_t other = thread_start(rise_and_fall, NULL);
	struct stat output, found;
	REQUIRE(fstat(1, &output) == 0);
	for (int round = 0; !crowd.must_stop; round++) {
		REQUIRE((round % 2 ? dup2(1, 3) : dup3(1, 3, O_CLOEXEC)) == 3);
		sched_yield();
		REQUIRE(fstat(3, &found) == 0 && found.st_ino == output.st_ino && close(3) == 0);
	}
	thread_join(other);
	require_none_open();
}

static void *drain_after_dup(void *socket)
{
	char bytes[4096];
	usleep(100000);
	REQUIRE(dup2((int)(intptr_t)socket, 50) == 50);
	while (read(50, bytes, sizeof(bytes)) > 0)
		continue;
	return NULL;
}

/* Closing the socket waits for its reader, for longer than a test may take. */
static void replace_lingering(void)
{
	struct sockaddr_in place = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t place_bytes = sizeof(place);
	int listener = socket(AF_INET, SOCK_STREAM, 0), writer = socket(AF_INET, SOCK_STREAM, 0);
	REQUIRE(bind(listener, (struct sockaddr *)&place, place_bytes) == 0 &&
		listen(listener, 1) == 0);
	REQUIRE(getsockname(listener, (struct sockaddr *)&place, &place_bytes) == 0);
	REQUIRE(connect(writer, (struct sockaddr *)&place, place_bytes) == 0);
	int reader = accept(listener, NULL, NULL);
	while (send(writer, (char[4096]){ 0 }, 4096, MSG_DONTWAIT) > 0)
		continue;
	REQUIRE(setsockopt(writer, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 10000 },
			   sizeof(struct linger)) == 0);
	thread_start(drain_after_dup, (void *)(intptr_t)reader);
	REQUIRE(dup2(listener, writer) == writer);
}

CASES({ "jail", jail }, { "lingering", replace_lingering }, { "lowest-number", lowest_number },
      { "fixed-number", fixed_number })
