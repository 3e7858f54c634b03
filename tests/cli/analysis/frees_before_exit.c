/*
 * Builds a list of 100 MiB, frees it, prints a line and exits. glibc keeps the pages, and printf
 * touches a few more of libc, so the dump at exit has the highest total and no live block.
 */
#include <stdio.h>
#include <stdlib.h>

__attribute__((noinline)) static void *build(void)
{
	void *head = NULL;
	for (int i = 0; i < 1600000; i++) {
		void **node = malloc(56);
		if (!node)
			abort();
		*node = head;
		head = node;
	}
	return head;
}

int main(int argc, char **argv)
{
	(void)argv;
	for (void *head = build(), *next; head; head = next) {
		next = *(void **)head;
		free(head);
	}
	printf("done %.1f\n", argc / 3.0);
	return 0;
}
