/*
 * A JIT in small: makes code that calls malloc, names it in a perf map, and prints the map's path.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Calls its second argument with its first. */
#if defined(__x86_64__)
static const unsigned char code[] = { 0x50, 0xff, 0xd6, 0x59, 0xc3 };
#elif defined(__aarch64__)
static const unsigned code[] = { 0xa9bf7bfd, 0xd63f0020, 0xa8c17bfd, 0xd65f03c0 };
#endif

int main(void)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	char *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *map = page != MAP_FAILED ? fopen(path, "w") : NULL;
	if (!map)
		return 1;
	fprintf(map, "%lx 100 JS:~collected\n", (unsigned long)page);
	fprintf(map, "%lx %zx JS:*grow /srv/app.js:1:2\n", (unsigned long)page, sizeof(code));
	fclose(map);
	puts(path);

	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	return !((void *(*)(size_t, void *(*)(size_t)))page)(8000000, malloc);
}
