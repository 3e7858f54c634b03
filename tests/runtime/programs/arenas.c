/*
 * Leaves glibc's arenas in a known state. It then prints its pid, the bytes that it has freed, and
 * mallinfo2()'s free bytes, and rests until its input ends.
 */
#include "cases.h"
#include "small_pages.h"

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	ARENAS = 4
};

typedef struct {
	size_t total_bytes, least_bytes, most_bytes; /* The total is for each arena. */
	size_t kept_gap_bytes;                       /* One block stays in every so many bytes. */
	bool is_shuffled, stays_busy;
} shape;

static shape wanted;
static atomic_size_t freed_bytes;
static pthread_barrier_t filled;

static size_t next_random(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005U + 1442695040888963407U;
	return (*state >> 33) % limit;
}

NAMED void *new_block(uint64_t *random)
{
	size_t size_bytes = wanted.least_bytes +
			    next_random(random, wanted.most_bytes - wanted.least_bytes + 1);
	return keep(memset(malloc(size_bytes), 1, size_bytes));
}

static void fill_and_free(uint64_t *random)
{
	size_t list_bytes = wanted.total_bytes / wanted.least_bytes * sizeof(void *), count = 0;
	void **doomed =
		mmap(NULL, list_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t total_bytes = 0, gap_bytes = 0; total_bytes < wanted.total_bytes;) {
		void *block = new_block(random);
		size_t size_bytes = malloc_usable_size(block) + sizeof(size_t);
		total_bytes += size_bytes;
		if ((gap_bytes += size_bytes) > wanted.kept_gap_bytes) {
			gap_bytes = 0;
			continue;
		}
		size_t place = wanted.is_shuffled ? next_random(random, count + 1) : count;
		doomed[count++] = doomed[place];
		doomed[place] = block;
		freed_bytes += size_bytes;
	}
	/* This keeps the top chunk from being trimmed. */
	if (wanted.kept_gap_bytes != SIZE_MAX)
		keep(malloc(2000));
	for (size_t i = 0; i < count; i++)
		free(doomed[i]);
	munmap(doomed, list_bytes);
}

static void *work(void *seed)
{
	uint64_t random = (uintptr_t)seed;
	void *held[64] = { 0 };
	fill_and_free(&random);
	pthread_barrier_wait(&filled);
	while (wanted.stays_busy) {
		size_t i = next_random(&random, COUNT_OF(held));
		free(held[i]);
		held[i] = new_block(&random);
	}
	pause();
	return NULL;
}

/* It allocates nothing, since a large request would merge the chunks of the fast bins. */
static void rest(size_t glibcs_free_bytes)
{
	char text[64];
	int length = snprintf(text, sizeof(text), "%d\n%zu %zu\n", getpid(), (size_t)freed_bytes,
			      glibcs_free_bytes);
	REQUIRE(write(STDOUT_FILENO, text, length) == length);
	while (read(STDIN_FILENO, text, 1) > 0)
		continue;
	_exit(0);
}

static void prepare(shape chosen)
{
	wanted = chosen;
	pthread_barrier_init(&filled, NULL, ARENAS);
	for (uintptr_t i = 1; i < ARENAS; i++)
		REQUIRE(pthread_create(&(pthread_t){ 0 }, NULL, work, (void *)i) == 0);
	fill_and_free(&(uint64_t){ 0 });
	pthread_barrier_wait(&filled);
}

static void make(shape chosen)
{
	prepare(chosen);
	rest(mallinfo2().fordblks);
}

/* Each thread's arena needs a second heap for this. */
static void large(void)
{
	make((shape){ 77 * MIB, 2000, 60000, .kept_gap_bytes = 2 * MIB });
}

static void fast(void)
{
	make((shape){ 8 * MIB, 16, 120, .kept_gap_bytes = MIB });
}

static void shuffled(void)
{
	make((shape){ 4 * MIB, 100, 100, MIB, .is_shuffled = true });
}

/* Chunks in fast bins keep the others from merging, so no free chunk is as large as a page. */
static void mixed(void)
{
	make((shape){ 16 * MIB, 16, 400, .kept_gap_bytes = MIB });
}

static void top(void)
{
	mallopt(M_TRIM_THRESHOLD, 1024 * MIB);
	make((shape){ 8 * MIB, 2000, 60000, .kept_gap_bytes = SIZE_MAX });
}

static void holes(void)
{
	make((shape){ 8 * MIB, 1500, 1500, .kept_gap_bytes = 2000 });
}

static void used(void)
{
	make((shape){ 8 * MIB, 16, 60000, .kept_gap_bytes = 0 });
}

static void busy(void)
{
	make((shape){ 16 * MIB, 16, 20000, 100 * KIB, .stays_busy = true });
}

static void trimmed(void)
{
	prepare((shape){ 8 * MIB, 2000, 60000, .kept_gap_bytes = MIB });
	malloc_trim(0);
	rest(0);
}

/* The free pages are shared with a child, which reads the same input. */
static void forked(void)
{
	prepare((shape){ 8 * MIB, 2000, 60000, .kept_gap_bytes = MIB });
	if (fork() == 0)
		_exit((int)read(STDIN_FILENO, &(char){ 0 }, 1));
	rest(0);
}

/*
 * Of 64 free chunks of 100 KiB in one bin, the 11th and the 21st have been overwritten, one so that
 * it would take in 8 MiB of blocks in use. A fast bin has a loop, as after a double free.
 */
static void damaged(void)
{
	size_t *volatile doomed[64], *volatile small[16];
	for (size_t i = 0; i < COUNT_OF(doomed); i++) {
		doomed[i] = memset(malloc(100 * KIB), 1, 100 * KIB);
		keep(memset(malloc(100 * KIB), 1, 100 * KIB));
	}
	for (size_t i = 0; i < COUNT_OF(small); i++)
		small[i] = malloc(40);
	for (size_t i = 0; i < COUNT_OF(doomed); i++)
		free(doomed[i]);
	for (size_t i = 0; i < COUNT_OF(small); i++)
		free(small[i]);
	/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */
	small[10][0] = ((size_t)small[14] - 16) ^ (size_t)small[10] >> 12;
	doomed[10][-1] += 8 * MIB;
	doomed[20][0] = doomed[20][1] = (size_t)doomed[30] - 16;
	/* NOLINTEND(clang-analyzer-unix.Malloc) */
	freed_bytes = (COUNT_OF(doomed) - 11) * 100 * KIB;
	rest(0);
}

CASES({ "large", large }, { "fast", fast }, { "shuffled", shuffled }, { "mixed", mixed },
      { "top", top }, { "holes", holes }, { "used", used }, { "busy", busy },
      { "trimmed", trimmed }, { "forked", forked }, { "damaged", damaged })
