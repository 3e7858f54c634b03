/*
 * Processes with thousands of small rows. Each writes what its stacks hold to GENERATION.live, and
 * what they have ever allocated to GENERATION.allocated, as lines of "DIGITS BYTES".
 */
#include "cases.h"

#include "runtime/dmprof.h"

#include <sys/wait.h>

enum {
	DIGITS = 4,
	STACKS = 4096
};

static struct {
	void *block;
	size_t live_bytes, allocated_bytes;
} stacks[STACKS];

NAMED void descend(int number, int depth, size_t size_bytes);

/* A stack spells its number in octal, with one function for each digit. */
#define DIGIT(n)                                                                                   \
	NAMED void digit_##n(int number, int depth, size_t size_bytes)                             \
	{                                                                                          \
		descend(number, depth, size_bytes);                                                \
		keep(NULL);                                                                        \
	}
#define EACH_DIGIT(apply) apply(0) apply(1) apply(2) apply(3) apply(4) apply(5) apply(6) apply(7)
#define LISTED(n) digit_##n,

EACH_DIGIT(DIGIT)

NAMED void descend(int number, int depth, size_t size_bytes)
{
	static void (*const digits[])(int, int, size_t) = { EACH_DIGIT(LISTED) };
	if (depth--)
		digits[number >> 3 * depth & 7](number, depth, size_bytes);
	else
		stacks[number].block = memset(keep(malloc(size_bytes)), 1, size_bytes);
	keep(NULL);
}

/* Each round leaves some stacks alone, frees some, and gives the others a new block. */
NAMED void change_stacks(int round)
{
	for (int i = 0; i < STACKS; i++) {
		if (i % (round + 2) != 0 && (round || i > STACKS / 2))
			continue;
		free(stacks[i].block);
		size_t size_bytes = i % 97 == round ? 5000 : 1 + (i * 7 + round) % 600;
		descend(i, DIGITS, size_bytes);
		stacks[i].allocated_bytes += stacks[i].live_bytes = size_bytes;
		if (i % 5 == round % 5) {
			free(stacks[i].block);
			stacks[i].block = NULL;
			stacks[i].live_bytes = 0;
		}
	}
}

static void write_sizes(const char *generation, const char *suffix, int is_live)
{
	char path[64];
	snprintf(path, sizeof(path), "%s.%s", generation, suffix);
	FILE *file = fopen(path, "w");
	REQUIRE(file);
	for (int i = 0; i < STACKS; i++) {
		size_t size_bytes = is_live ? stacks[i].live_bytes : stacks[i].allocated_bytes;
		if (size_bytes)
			fprintf(file, "%04o %zu\n", i, size_bytes);
	}
	fclose(file);
}

/*
 * The parent forks after its third round, and the child after its second. Each goes on for so many
 * rounds in all. Every round has a dump. In the end each prints its generation and pid.
 */
static void family(void)
{
	static const char *const generations[] = { "parent", "child", "grandchild" };
	long rounds = strtol(case_arguments[0], NULL, 10);
	int generation = 0;
	for (int round = 0; round < (generation ? 6 : rounds); round++) {
		change_stacks(round + 7 * generation);
		dmprof_dump("round");
		if (generation < 2 && round == 2 + 2 * generation) {
			/* The parent's files lack these. */
			change_stacks(30 + generation);
			pid_t child = fork();
			int status = 0;
			REQUIRE(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
			generation += child == 0;
		}
	}
	write_sizes(generations[generation], "live", 1);
	write_sizes(generations[generation], "allocated", 0);
	dprintf(STDOUT_FILENO, "%s %d\n", generations[generation], getpid());
	/* Thinning keeps the process with the highest peak. */
	if (generation == 2)
		memset(keep(malloc(8 * MIB)), 1, 8 * MIB);
	if (generation)
		_exit(0);
}

CASES({ "family", family })
