/* Every way into a C allocator. */
#include "cases.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>

NAMED void calloc_overflow(void)
{
	errno = 0;
	REQUIRE(!keep(calloc(opaque(SIZE_MAX / 2 + 2), 2)));
	printf("errno is %d\n", errno);
	REQUIRE(!keep(reallocarray(NULL, opaque(SIZE_MAX / 2 + 2), 2)));
	REQUIRE(!keep(malloc(opaque(SIZE_MAX - 4096))));
	const char *block = keep(calloc(10, 100));
	REQUIRE(block && !block[0] && !block[999]);
}

NAMED void realloc_of_null(void)
{
	keep(realloc(keep(NULL), 1000));
	keep(reallocarray(keep(NULL), 20, 100));
}

NAMED void realloc_to_zero(void)
{
	// NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): that is the case.
	free(keep(realloc(keep(malloc(1000)), opaque(0))));
}

NAMED void realloc_failing(void)
{
	keep(malloc(1000));
	REQUIRE(!realloc(last_kept, opaque(SIZE_MAX / 2)));
}

NAMED char *before_move(void)
{
	return keep(memcpy(keep(malloc(100)), "moved", sizeof("moved")));
}

NAMED void realloc_moving(void)
{
	REQUIRE(strcmp(keep(realloc(before_move(), 4 * MIB)), "moved") == 0);
}

static void resizing(void)
{
	calloc_overflow();
	realloc_of_null();
	realloc_to_zero();
	realloc_failing();
	realloc_moving();
}

static void require_aligned(void *block, size_t alignment)
{
	REQUIRE(block && (uintptr_t)keep(block) % alignment == 0);
}

NAMED void aligned(void)
{
	void *block = NULL;
	REQUIRE(posix_memalign(&block, opaque(24), 100) == EINVAL);
	REQUIRE(posix_memalign(&block, 256, 1000) == 0);
	require_aligned(block, 256);
	require_aligned(aligned_alloc(64, 640), 64);
	require_aligned(memalign(MIB, 3000), MIB);
	require_aligned(valloc(5000), 4096);
}

static void aligned_with_pvalloc(void)
{
	aligned();
	require_aligned(pvalloc(5000), 4096);
	keep(NULL);
}

NAMED void usable_size(void)
{
	for (size_t size_bytes = 1; size_bytes <= 100; size_bytes++) {
		void *block = keep(malloc(size_bytes));
		REQUIRE(malloc_usable_size(block) >= size_bytes);
		memset(block, 1, malloc_usable_size(block));
	}
	printf("%zu\n", malloc_usable_size(keep(malloc(100))));
}

void *mallocx(size_t size_bytes, int flags) __attribute__((weak));
void *rallocx(void *block, size_t size_bytes, int flags) __attribute__((weak));
size_t xallocx(void *block, size_t size_bytes, size_t extra_bytes, int flags) __attribute__((weak));
void dallocx(void *block, int flags) __attribute__((weak));
void sdallocx(void *block, size_t size_bytes, int flags) __attribute__((weak));

/* As libraries do that use these wherever they exist. */
NAMED void extended(void)
{
	enum {
		ALIGN_TO_256 = 8,
		ZERO = 0x40
	};
	if (!mallocx)
		return;
	char *block = mallocx(1000, ALIGN_TO_256 | ZERO);
	require_aligned(block, 256);
	REQUIRE(!block[999]);
	REQUIRE(xallocx(block, 64 * MIB, 0, 0) < 64 * MIB);
	block = memset(mallocx(10, 0), 7, 10);
	REQUIRE(*(char *)keep(rallocx(block, 20000, 0)) == 7);
	dallocx(mallocx(300, 0), 0);
	dallocx(malloc(300), 0);
	sdallocx(mallocx(400, 0), 400, 0);
	free(keep(mallocx(500, 0)));
	keep(NULL);
}

void *__libc_malloc(size_t size_bytes);

NAMED void never_seen(void)
{
	free(keep(NULL));
	for (int i = 0; i < 1000; i++)
		free(keep(__libc_malloc(i * 300)));
	keep(realloc(__libc_malloc(100), 7000));
}

/* The large blocks make the runtime take dumps inside these calls. */
static void errno_is_kept(void)
{
	for (size_t size_bytes = 1; size_bytes <= 64 * MIB; size_bytes *= 4) {
		errno = EDOM;
		void *block = memset(keep(malloc(size_bytes)), 1, size_bytes);
		free(keep(realloc(keep(block), size_bytes / 2 + 1)));
		free(keep(calloc(1, size_bytes)));
		free(keep(aligned_alloc(64, size_bytes)));
		block = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
		munmap(block, size_bytes);
		REQUIRE(*(volatile int *)&errno == EDOM);
	}
	REQUIRE(!dlerror());
}

size_t nallocx(size_t size_bytes, int flags) __attribute__((weak));
void *mi_malloc(size_t size_bytes) __attribute__((weak));
void *tc_malloc(size_t size_bytes) __attribute__((weak));

/* Prints which allocator the program would take itself to have. */
static void probe(void)
{
	static __typeof__(mallocx) *volatile in_data = mallocx;
	printf("%d %d %d %d %d %zu\n", !!mallocx, !!in_data, !!dlsym(RTLD_DEFAULT, "sdallocx"),
	       !!mi_malloc, !!tc_malloc, mallocx ? nallocx(100, 0) : 100);
}

CASES({ "probe", probe }, { "resizing", resizing }, { "aligned", aligned },
      { "pvalloc", aligned_with_pvalloc }, { "usable-size", usable_size }, { "extended", extended },
      { "never-seen", never_seen }, { "errno", errno_is_kept })
