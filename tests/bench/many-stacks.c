/*
 * Holds blocks from many stacks, by default one from each, and then forks children that exit at
 * once. Prints the CPU seconds of a child, if any. usage: STACKS [CHILDREN [BLOCKS]]
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	DIGITS = 7
};

#define OWN_FRAME __attribute__((noipa))

static char *volatile last_block;

static void descend(long path, int depth);

/* The stack of a block spells its number, with one function for each digit. */
#define DIGIT(n)                                                                                   \
	OWN_FRAME static void digit_##n(long path, int depth)                                      \
	{                                                                                          \
		descend(path, depth);                                                              \
		__asm__ volatile("");                                                              \
	}
#define EACH_DIGIT(apply)                                                                          \
	apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7) apply(8) apply(9)
#define LISTED(n) digit_##n,

EACH_DIGIT(DIGIT)

OWN_FRAME static void hold_block(void)
{
	last_block = malloc(64);
	*last_block = 1;
}

OWN_FRAME static void descend(long path, int depth)
{
	static void (*const digits[])(long, int) = { EACH_DIGIT(LISTED) };
	if (depth)
		digits[path % 10](path / 10, depth - 1);
	else
		hold_block();
	__asm__ volatile("");
}

static double seconds_used(int who)
{
	struct rusage used;
	getrusage(who, &used);
	return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
	       (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	long stacks = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	long children = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	long blocks = argc > 3 ? strtol(argv[3], NULL, 10) : stacks;
	for (long i = 0; stacks && i < blocks; i++)
		descend(i % stacks, DIGITS);

	for (long i = 0; i < children; i++) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	if (children)
		printf("%f\n", seconds_used(RUSAGE_CHILDREN) / (double)children);
	return 0;
}
