/* A user's own preload. Its constructor runs before the runtime's, and its dlsym allocates. */
#include "cases.h"

#include <dlfcn.h>

static char *first_block;

void *dlsym(void *handle, const char *name)
{
	if (!first_block)
		first_block = strdup("early");
	free(keep(realloc(keep(calloc(1, 32)), 64)));
	void *(*real)(void *, const char *) =
		(void *(*)(void *, const char *))dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
	return keep(real(handle, name));
}

NAMED __attribute__((constructor)) void in_constructor(void)
{
	keep(malloc(22222));
	char *moved = realloc(first_block ? first_block : strdup("early"), 100000);
	REQUIRE(moved && strcmp(moved, "early") == 0);
	free(moved);
	REQUIRE(write(STDOUT_FILENO, "preloaded\n", 10) == 10);
}
