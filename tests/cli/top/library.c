/* A library that service.c loads late, so that a followed run gains a module. */
#include <stdlib.h>
#include <string.h>

static void *volatile kept;

void library_step(void);

void library_step(void)
{
	kept = malloc(20000);
	if (kept)
		memset(kept, 1, 20000);
}
