/*
 * Programs that are hard on the runtime. A case prints the longest time, in milliseconds, that its
 * thread spent in a batch of calls.
 */
#include "../runtime/programs/cases.h"

#include <poll.h>
#include <sys/mman.h>
#include <time.h>

enum {
	PAGE_BYTES = 4096,
	MAPPING_COUNT = 60000,
	PARSE_DEPTH = 5000
};

static double longest_seconds;

static void lap(void)
{
	static double last;
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	double now = (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
	if (last > 0 && now - last > longest_seconds)
		longest_seconds = now - last;
	last = now;
}

static void print_longest(void)
{
	lap();
	printf("%f\n", longest_seconds * 1e3);
}

/* The last blocks stay, so that the time has no call in which glibc gives the whole heap back. */
static void fill_and_empty(long count, size_t size_bytes)
{
	void *first = NULL, **link = &first;
	for (long i = 0; i < count; i++) {
		void **block = *link = malloc(size_bytes);
		REQUIRE(block);
		((char *)block)[size_bytes - 1] = 1;
		*(link = block) = NULL;
		if (i % 64 == 0)
			lap();
	}
	for (long i = 0; i < count - 100; i++) {
		void *next = *(void **)first;
		free(first);
		first = next;
		if (i % 64 == 0)
			lap();
	}
	print_longest();
}

static void large_heap(void)
{
	fill_and_empty(2000000, 4000);
}

static void many_blocks(void)
{
	fill_and_empty(50000000, 24);
}

static void many_mappings(void)
{
	static char *mappings[MAPPING_COUNT];
	for (int i = 0; i < MAPPING_COUNT; i++) {
		/* Neighbours differ in their protection, so the kernel cannot merge them. */
		mappings[i] =
			mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | (i % 2 ? PROT_EXEC : 0),
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		REQUIRE(mappings[i] != MAP_FAILED);
		*mappings[i] = 1;
		lap();
	}
	for (int i = 0; i < MAPPING_COUNT; i++) {
		munmap(mappings[i], PAGE_BYTES);
		lap();
	}
	print_longest();
}

static void parse_either(int depth);

__attribute__((noipa)) static void parse_list(int depth)
{
	void *node = keep(malloc(32));
	parse_either(depth);
	free(node);
}

__attribute__((noipa)) static void parse_object(int depth)
{
	void *node = keep(malloc(48));
	parse_either(depth);
	free(node);
}

static void parse_either(int depth)
{
	static unsigned seed;
	if (depth)
		(rand_r(&seed) & 64 ? parse_list : parse_object)(depth - 1);
	lap();
}

static void deep_recursion(void)
{
	for (int round = 0; round < 20; round++)
		parse_either(PARSE_DEPTH);
	memset(keep(malloc(50 << 20)), 1, 50 << 20);
	printf("%f\n", longest_seconds * 1e3);
}

/*
 * Spins while the benchmark attaches. A byte on stdin prints and resets the longest wait. Then come
 * the CPU seconds of a loop of allocations, which runs if the byte is a t.
 */
static void spinning(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	for (;;) {
		while (poll(&input, 1, 0) <= 0)
			for (int i = 0; i < 1000; i++)
				lap();
		char request;
		if (read(STDIN_FILENO, &request, 1) != 1)
			return;
		print_longest();
		double start = (double)clock();
		for (int i = 0; request == 't' && i < 20000000; i++)
			free(keep(malloc(16 + i % 64)));
		printf("%f\n", ((double)clock() - start) / CLOCKS_PER_SEC);
		fflush(stdout);
		lap();
		longest_seconds = 0;
	}
}

CASES({ "large-heap", large_heap }, { "many-blocks", many_blocks },
      { "many-mappings", many_mappings }, { "deep-recursion", deep_recursion },
      { "spinning", spinning })
