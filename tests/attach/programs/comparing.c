/*
 * For each line of its input, stores the addresses of malloc and free, and checks that all it has
 * ever stored are equal to those functions. It also calls through those of the start.
 * The test builds it in several ways.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
	void *(*allocate)(size_t size_bytes);
	void (*release)(void *block);
} allocator;

static volatile allocator stored[64] = { { malloc, free } };
static void *volatile block;

__attribute__((noinline)) static int is_default(const volatile allocator *chosen)
{
	return chosen->allocate == malloc && chosen->release == free;
}

__attribute__((noinline)) static void keep_one_of_two(void)
{
	block = malloc(500);
	stored[1].release(block);
	block = stored[1].allocate(600);
	free(block);
	block = stored[1].allocate(1000);
}

int main(void)
{
	char line[32];
	setvbuf(stdout, NULL, _IOLBF, 0);
	stored[1] = stored[0];
	printf("%d\n", getpid());
	for (int count = 2; count < 64 && fgets(line, sizeof(line), stdin); count++) {
		stored[count].allocate = malloc;
		stored[count].release = free;
		for (int i = 0; i <= count; i++)
			if (!is_default(&stored[i]))
				return 1;
		keep_one_of_two();
		puts("equal");
	}
}
