/* Allocates before any library's constructor has run, and has a getenv that is not yet usable. */
#include "cases.h"

#include <sys/mman.h>

NAMED void before_constructors(void)
{
	keep(malloc(11111));
	keep(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_constructors;

char *getenv(const char *name)
{
	REQUIRE(strncmp(name, "DMPROF", strlen("DMPROF")) != 0);
	return NULL;
}

NAMED void in_main(void)
{
	keep(malloc(33333));
}

static void without_environment(void)
{
	clearenv();
	in_main();
}

CASES({ "plain", in_main }, { "clearenv", without_environment })
