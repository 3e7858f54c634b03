/* Runs up a container's bill in three ways: page cache, a tmpfs file, and the heap. */
#include "cases.h"

static void write_file(const char *path, int mebibytes)
{
	static char data[MIB];
	int fd = open(path, O_WRONLY | O_CREAT, 0600);
	for (int i = 0; i < mebibytes; i++)
		REQUIRE(write(fd, data, sizeof(data)) == sizeof(data));
	REQUIRE(fsync(fd) == 0 && close(fd) == 0);
}

NAMED void hold(void)
{
	for (int i = 0; i < 60 * 16; i++)
		keep(memset(malloc(64 * KIB), 1, 64 * KIB));
}

NAMED void leak(void)
{
	keep(memset(malloc(256 * KIB), 1, 256 * KIB));
	usleep(2000);
}

/* After a line of input, it leaks until it is killed. */
static void fill(void)
{
	char byte;
	write_file(case_arguments[0], 50);
	write_file(case_arguments[1], 40);
	hold();
	REQUIRE(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &byte, 1) == 1);
	for (;;)
		leak();
}

/* Moves into a cgroup, which `dmprof record` stays out of, and runs another case there. */
static void join(void)
{
	REQUIRE(write(open(case_arguments[0], O_WRONLY | O_CLOEXEC), "0", 1) == 1);
	case_arguments[0] = program_path;
	execv(program_path, case_arguments);
}

CASES({ "fill", fill }, { "join", join })
