/*
 * Has an allocator of its own, with a lock that it holds across fork. One of its functions is
 * indirect, so that it cannot be hooked, unless HOOKABLE is defined.
 */
#include "crowd.h"

#include <sys/wait.h>

enum {
	HEAP_BYTES = 64 * MIB,
	HEADER_BYTES = 16
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *heap;
static size_t used_bytes;

static void lock_heap(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_heap(void)
{
	pthread_mutex_unlock(&lock);
}

NAMED void *map_heap(void)
{
	return keep(
		mmap(NULL, HEAP_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

NAMED void *take(size_t size_bytes)
{
	lock_heap();
	heap = heap ? heap : map_heap();
	char *header = heap + used_bytes;
	used_bytes += HEADER_BYTES + (size_bytes + 15) / 16 * 16;
	REQUIRE(used_bytes < HEAP_BYTES);
	unlock_heap();
	memcpy(header, &size_bytes, sizeof(size_bytes));
	return header + HEADER_BYTES;
}

void *malloc(size_t size_bytes)
{
	return take(size_bytes);
}

void *calloc(size_t count, size_t size_bytes)
{
	return take(count * size_bytes);
}

void free(void *block)
{
	REQUIRE(!block || (size_t)((char *)block - heap) < HEAP_BYTES);
}

void *realloc(void *block, size_t size_bytes)
{
	size_t old_bytes = 0;
	void *moved = take(size_bytes);
	if (!block)
		return moved;
	memcpy(&old_bytes, (char *)keep(block) - HEADER_BYTES, sizeof(old_bytes));
	return memcpy(moved, block, old_bytes < size_bytes ? old_bytes : size_bytes);
}

int posix_memalign(void **block, size_t alignment, size_t size_bytes)
{
	REQUIRE(alignment <= HEADER_BYTES);
	*block = take(size_bytes);
	return 0;
}

#ifndef HOOKABLE
static void *refuse(size_t size_bytes __attribute__((unused)))
{
	return NULL;
}

static __attribute__((used)) __typeof__(refuse) *choose_valloc(void)
{
	return refuse;
}

void *valloc(size_t size_bytes) __attribute__((ifunc("choose_valloc")));
#endif

void *mallocx(size_t size_bytes, int flags) __attribute__((weak));
void sdallocx(void *block, size_t size_bytes, int flags) __attribute__((weak));

static void use(void)
{
	keep(memset(keep(malloc(8 * MIB)), 1, 8 * MIB));
	free(keep(reallocarray(keep(malloc(10)), 10, 100)));
	if (mallocx) {
		free(mallocx(10, 0));
		sdallocx(malloc(10), 10, 0);
	}

	pthread_atfork(lock_heap, unlock_heap, unlock_heap);
	pid_t child = fork();
	if (child == 0)
		_exit(0);
	int status = 1;
	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

CASES({ "use", use })
