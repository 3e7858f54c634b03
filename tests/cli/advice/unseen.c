/*
 * Leaks where a scan of one process does not look, in the way that its argument names:
 *   allocator  loses 38 MiB through ALLOCATE, which the build may define as a built-in allocator's
 *   chunks     loses 38 MiB in an allocator of its own, which maps 1 MiB at a time
 *   child      a child loses 800,000 bytes, and the larger parent nothing
 *   buffer     loses nothing, and uses one mapping of 16 MiB
 *   container  holds 16 MiB until its input ends, then frees them and loses 800 bytes
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef ALLOCATE
void *ALLOCATE(size_t size_bytes);
#else
#define ALLOCATE malloc
#endif

enum {
	MIB = 1 << 20,
	BLOCK_BYTES = 800,
};

static void *volatile last, *volatile sessions[16];

static char *map(size_t size_bytes)
{
	char *start = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (start == MAP_FAILED)
		abort();
	return start;
}

static void *carve(size_t size_bytes)
{
	static char *chunk;
	static size_t used_bytes = MIB;
	if (used_bytes + size_bytes > MIB) {
		chunk = map(MIB);
		used_bytes = 0;
	}
	used_bytes += size_bytes;
	return chunk + used_bytes - size_bytes;
}

static void parse_requests(void *(*allocate)(size_t), int count)
{
	for (int i = 0; i < count; i++)
		last = memset(allocate(BLOCK_BYTES), 2, BLOCK_BYTES);
	last = NULL;
}

static void open_sessions(void)
{
	for (int i = 0; i < 16; i++)
		sessions[i] = memset(malloc(MIB), 1, MIB);
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	if (strcmp(way, "allocator") == 0) {
		parse_requests(ALLOCATE, 50000);
	} else if (strcmp(way, "chunks") == 0) {
		parse_requests(carve, 50000);
	} else if (strcmp(way, "child") == 0) {
		if (fork() == 0) {
			parse_requests(malloc, 1000);
			return 0;
		}
		open_sessions();
		wait(NULL);
	} else if (strcmp(way, "buffer") == 0) {
		last = map((size_t)16 * MIB);
	} else {
		open_sessions();
		printf("%d\n", getpid());
		fflush(stdout);
		while (getchar() != EOF)
			continue;
		for (int i = 0; i < 16; i++)
			free(sessions[i]);
		parse_requests(malloc, 1);
	}
	return 0;
}
