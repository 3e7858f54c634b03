/* Loads 100 MiB, and forks three workers that never write to it. */
#include "cases.h"
#include "small_pages.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum {
	LOADED_BYTES = 100 * MIB,
	WORKERS = 3
};

/* With the argument "rest", it prints its pid and waits for the end of its input. */
static void serve(void)
{
	int ready[2], done[2];
	char byte;
	REQUIRE(pipe(ready) == 0 && pipe(done) == 0);
	for (int i = 0; i < WORKERS; i++) {
		if (fork() == 0) {
			close(done[1]);
			/* Long enough for timed dumps. */
			usleep(400000);
			REQUIRE(write(ready[1], "", 1) == 1);
			_exit((int)read(done[0], &byte, 1));
		}
	}
	for (int i = 0; i < WORKERS; i++)
		REQUIRE(read(ready[0], &byte, 1) == 1);
	weigh();
	if (case_arguments[0]) {
		printf("%d\n", getpid());
		fflush(stdout);
		while (read(STDIN_FILENO, &byte, 1) > 0)
			;
	}
	close(done[1]);
	while (wait(NULL) > 0)
		;
}

static void one_block(void)
{
	keep(memset(malloc(LOADED_BYTES), 1, LOADED_BYTES));
	serve();
}

/* As numpy allocates an array. */
static void huge_pages(void)
{
	allow_huge_pages();
	char *block = malloc(LOADED_BYTES);
	size_t page = getpagesize();
	madvise(block + page - (size_t)block % page, LOADED_BYTES - page, MADV_HUGEPAGE);
	keep(memset(block, 1, LOADED_BYTES));
	serve();
}

static void small_blocks(void)
{
	for (int i = 0; i < LOADED_BYTES / 1000; i++)
		keep(memset(malloc(1000), 1, 1000));
	serve();
}

/* One more allocation would make glibc sort these free chunks, and so write to all their pages. */
static void unsorted_holes(void)
{
	static void *holes[LOADED_BYTES / 10000];
	for (size_t i = 0; i < COUNT_OF(holes); i++) {
		holes[i] = memset(malloc(2000), 1, 2000);
		keep(memset(malloc(8000), 1, 8000));
	}
	for (size_t i = 0; i < COUNT_OF(holes); i++)
		free(holes[i]);
	serve();
}

/* No hook sees this mapping, so a dump searches its pages for glibc's large blocks. */
static void raw_mapping(void)
{
	keep(memset((void *)syscall(SYS_mmap, NULL, LOADED_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		    1, LOADED_BYTES));
	serve();
}

CASES({ "block", one_block }, { "huge", huge_pages }, { "small", small_blocks },
      { "holes", unsorted_holes }, { "raw", raw_mapping })
