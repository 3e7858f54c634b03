/* Prints its own mappings, and then a bucket whose stack is make_block, called by main. */
#include <stdio.h>

__attribute__((noinline)) static void *here(void)
{
	return __builtin_return_address(0);
}

__attribute__((noinline)) static void make_block(void)
{
	printf("1 malloc %p %p\n", here(), __builtin_return_address(0));
}

int main(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	if (!maps)
		return 1;
	for (int byte; (byte = getc(maps)) != EOF;)
		putchar(byte);
	make_block();
	return fclose(maps);
}
