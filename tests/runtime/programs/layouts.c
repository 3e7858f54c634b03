/* Holds memory in the forms that differ between versions of glibc, until its input ends. */
#include "cases.h"
#include "small_pages.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
	THREAD_COUNT = 8,
	SMALL_COUNT = 4096
};

static pthread_barrier_t all_ready;

static void rest(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		;
}

/* 40 MiB, in blocks that glibc maps one by one. */
NAMED void mapped_blocks(void)
{
	for (int i = 0; i < 256; i++)
		keep(memset(keep(malloc(160 * (size_t)KIB)), 1, 160 * (size_t)KIB));
	rest();
}

/* Uses 2 MiB of its stack, and leaves 4 MiB free in its arena, below a block that stays. */
static void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	void *frame[2 * (size_t)MIB / sizeof(void *)];
	memset(keep(frame), 0, sizeof(frame));
	for (int i = 0; i < SMALL_COUNT; i++)
		frame[i] = memset(keep(malloc(KIB - 16)), 1, KIB - 16);
	keep(malloc(KIB));
	for (int i = 0; i < SMALL_COUNT; i++)
		free(frame[i]);
	pthread_barrier_wait(&all_ready);
	pause();
	return NULL;
}

static void threads(void)
{
	static char names[THREAD_COUNT][16];
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 4 * (size_t)MIB);
	pthread_barrier_init(&all_ready, NULL, THREAD_COUNT + 1);
	for (int i = 0; i < THREAD_COUNT; i++) {
		pthread_t thread;
		snprintf(names[i], sizeof(names[i]), "worker %d", i);
		REQUIRE(pthread_create(&thread, &attributes, work, names[i]) == 0);
	}
	pthread_barrier_wait(&all_ready);
	rest();
}

/* The same stack, in one mapping with resident memory above it, as before Linux 6.7. */
static void merged_stack(void)
{
	size_t guard_bytes = getpagesize();
	char *guard = mmap(NULL, guard_bytes + 4 * (size_t)MIB + MIB / 4, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	REQUIRE(guard != MAP_FAILED && mprotect(guard, guard_bytes, PROT_NONE) == 0);
	memset(guard + guard_bytes + 4 * (size_t)MIB, 1, MIB / 4);
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, guard + guard_bytes, 4 * (size_t)MIB);
	pthread_barrier_init(&all_ready, NULL, 2);
	pthread_t thread;
	REQUIRE(pthread_create(&thread, &attributes, work, "merged") == 0);
	pthread_barrier_wait(&all_ready);
	rest();
}

/* 40 MiB in small blocks. With no room above the break, glibc maps memory that has no header. */
NAMED void without_break(void)
{
	char *above = (char *)sbrk(0) + MIB;
	above -= (size_t)above % getpagesize();
	REQUIRE(syscall(SYS_mmap, above, getpagesize(), PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == (long)above);
	for (int i = 0; i < 40 * KIB; i++)
		keep(memset(keep(malloc(KIB)), 1, KIB));
	rest();
}

/* 1 MiB between this program's code and its data, which are linked far apart. */
NAMED void in_gap(void)
{
	extern char etext[];
	char *gap = etext + MIB / 4 - (size_t)etext % getpagesize();
	REQUIRE(mmap(gap, MIB, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == gap);
	memset(keep(gap), 1, MIB);
	rest();
}

CASES({ "mapped-blocks", mapped_blocks }, { "threads", threads },
      { "without-break", without_break }, { "in-gap", in_gap }, { "merged-stack", merged_stack })
