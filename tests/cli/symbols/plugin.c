/* Built twice, with -Dallocate=NAME -DSIZE_BYTES=N, so that only the names and a number differ. */
#include <stdlib.h>

#ifndef SIZE_BYTES
#define SIZE_BYTES 1
#endif

void enter(void);
void *volatile block;

static void allocate(void)
{
	block = malloc(SIZE_BYTES);
}

void enter(void)
{
	allocate();
}
