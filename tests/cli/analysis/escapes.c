/* Ways in which memory can escape a scan or a budget. The first argument names one. */
#define _GNU_SOURCE
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile last;

static void lose(size_t size_bytes)
{
	for (int i = 0; i < 100; i++)
		last = malloc(size_bytes);
	last = NULL;
}

static int fill_memfd(void)
{
	static char piece[1 << 16];
	int fd = memfd_create("spool", 0);
	for (int i = 0; i < 128; i++)
		if (write(fd, piece, sizeof(piece)) < 0)
			return 1;
	return 0;
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	pid_t child;
	if (strcmp(way, "exec") == 0) {
		lose(1000);
		return execl("/bin/true", "true", NULL);
	}
	if (strcmp(way, "exec-arguments") == 0)
		return execl("/bin/true", strdup("true"), strdup("argument"), NULL);
	if (strcmp(way, "killed-child") == 0 && fork() == 0) {
		lose(1000);
		raise(SIGKILL);
	}
	if (strcmp(way, "spawn") == 0)
		posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, (char *[]){ NULL });
	if (strcmp(way, "untouched") == 0)
		lose(1 << 20);
	if (strcmp(way, "crash") == 0)
		raise(SIGSEGV);
	if (strcmp(way, "memfd") == 0)
		return fill_memfd();
	wait(NULL);
	return strcmp(way, "fail") == 0 ? 7 : 0;
}
