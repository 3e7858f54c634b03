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

CASES({ "fill", fill })
