/* Linked statically, and with the runtime. It prints whether the kernel raised its privileges. */
#include <stdio.h>
#include <sys/auxv.h>

int main(void)
{
	printf("secure: %lu\n", getauxval(AT_SECURE));
	return 0;
}
