/*
 * A service for the tests of top, which acts on one word a line from stdin, and answers each with a
 * line once it has dumped:
 *
 *   step         leaks from two routes, and from the library and the worker if there are any
 *   load PATH    loads a library that leaks
 *   warm         has that library fill a cache
 *   scratch      frees some blocks as soon as it has them
 *   fork         starts a worker that leaks, and answers with its pid
 *   exec         runs this program again
 */
#include "runtime/dmprof.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	TABLE_BYTES = 6 << 20,
	WARMING_STEPS = 50,
	SCRATCH_BLOCKS = 17,
	STEP_BYTES = 32 << 10,
};

static void *volatile kept;

static void keep(size_t size_bytes)
{
	kept = malloc(size_bytes); /* The line that leaks. */
	if (!kept)
		abort();
	memset(kept, 1, size_bytes);
}

static void load_table(void)
{
	kept = malloc(TABLE_BYTES);
	if (kept)
		memset(kept, 1, TABLE_BYTES);
}

static void route_upload(void)
{
	keep(3 * (size_t)STEP_BYTES);
}

static void route_login(void)
{
	keep(STEP_BYTES);
}

static void warm_up(void (*library_step)(void))
{
	for (int i = 0; library_step && i < WARMING_STEPS; i++)
		library_step();
}

static void use_scratch(void)
{
	for (int i = 0; i < SCRATCH_BLOCKS; i++) {
		kept = malloc(STEP_BYTES);
		free(kept);
	}
}

static void work(int orders, int answers)
{
	for (char order; read(orders, &order, 1) == 1;) {
		kept = calloc(1, STEP_BYTES);
		if (kept)
			memset(kept, 1, STEP_BYTES);
		dmprof_dump("step");
		if (write(answers, &order, 1) != 1)
			break;
	}
	exit(0);
}

int main(int argc, char **argv)
{
	void (*library_step)(void) = NULL;
	int orders[2] = { -1, -1 }, answers[2] = { -1, -1 };
	pid_t worker = 0;
	if (argc < 2 || strcmp(argv[1], "again") != 0)
		load_table();
	for (char line[4096]; fgets(line, sizeof(line), stdin);) {
		line[strcspn(line, "\n")] = '\0';
		if (strncmp(line, "load ", 5) == 0) {
			library_step = dlsym(dlopen(line + 5, RTLD_NOW), "library_step");
		} else if (strcmp(line, "warm") == 0) {
			warm_up(library_step);
		} else if (strcmp(line, "scratch") == 0) {
			use_scratch();
		} else if (strcmp(line, "fork") == 0) {
			if (pipe(orders) != 0 || pipe(answers) != 0)
				return 1;
			if ((worker = fork()) == 0) {
				close(orders[1]);
				work(orders[0], answers[1]);
			}
		} else if (strcmp(line, "exec") == 0) {
			printf("%d\n", getpid());
			fflush(stdout);
			execl(argv[0], argv[0], "again", NULL);
		}
		route_upload();
		route_login();
		if (library_step)
			library_step();
		if (worker && (write(orders[1], line, 1) != 1 || read(answers[0], line, 1) != 1))
			return 1;
		dmprof_dump("step");
		printf("%d\n", worker ? worker : getpid());
		fflush(stdout);
	}
	return 0;
}
