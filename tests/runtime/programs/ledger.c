/* Memory of known sizes and kinds, for the ledger. */
#include "cases.h"
#include "runtime/dmprof.h"
#include "small_pages.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void *touched(void *start, size_t size_bytes)
{
	REQUIRE(start && start != MAP_FAILED);
	return keep(memset(keep(start), 1, size_bytes));
}

/* A macro, so that the function that uses it owns the mapping. */
#define MAP(size_bytes, protection)                                                                \
	keep(mmap(NULL, size_bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))

NAMED void tiny_blocks(void)
{
	for (int i = 0; i < 3000; i++)
		touched(malloc(1 + i % 8), 1);
}

NAMED void small_blocks(void)
{
	static void *blocks[1500];
	for (size_t i = 0; i < COUNT_OF(blocks); i++)
		blocks[i] = touched(malloc(100), 100);
	for (size_t i = 0; i < COUNT_OF(blocks); i += 3)
		free(blocks[i]);
}

NAMED void zeroed_blocks(void)
{
	for (int i = 0; i < 10; i++)
		touched(calloc(50, 100), 5000);
}

NAMED void half_touched_block(void)
{
	touched(malloc(64 * MIB), 32 * MIB);
}

NAMED void untouched_huge_block(void)
{
	REQUIRE(keep(malloc(((size_t)1 << 30) + 12345)));
}

static void known(void)
{
	tiny_blocks();
	small_blocks();
	zeroed_blocks();
	half_touched_block();
	untouched_huge_block();
}

static char bss[6 * MIB];
static sem_t is_ready;

NAMED void *use_stack_and_arena(void *unused)
{
	char on_stack[3 * MIB];
	touched(on_stack, sizeof(on_stack));
	/* The last block stays, so the arena cannot shrink. */
	void *blocks[5 * MIB / KIB];
	for (size_t i = 0; i < COUNT_OF(blocks); i++)
		blocks[i] = touched(malloc(KIB), KIB);
	for (size_t i = 0; i + 1 < COUNT_OF(blocks); i++)
		free(blocks[i]);
	pthread_setname_np(pthread_self(), "deep");
	sem_post(&is_ready);
	pause();
	return unused;
}

NAMED void map_anonymous(void)
{
	touched(MAP(16 * MIB, PROT_READ | PROT_WRITE), 9 * MIB);
}

NAMED void map_file(void)
{
	FILE *file = fopen("data", "w+");
	REQUIRE(file && ftruncate(fileno(file), 2 * MIB) == 0);
	touched(mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0), 2 * MIB);
}

static void make_every_kind(void)
{
	pthread_t thread;
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 4 * MIB);
	sem_init(&is_ready, 0, 0);
	REQUIRE(pthread_create(&thread, &attributes, use_stack_and_arena, NULL) == 0);
	sem_wait(&is_ready);

	touched(bss, sizeof(bss));
	map_file();
	/* Neighbours, which the kernel merges into one mapping. */
	touched(malloc(4 * MIB), 4 * MIB);
	touched((void *)syscall(SYS_mmap, NULL, 7 * MIB, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		7 * MIB);
	touched(malloc(4 * MIB), 4 * MIB);
	map_anonymous();
}

static void kinds(void)
{
	make_every_kind();
	REQUIRE(dmprof_dump("kinds") == 0);
}

/* Says that it is ready, and stays so until its input ends. */
static void rest(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	while (getchar() != EOF)
		;
}

static void resting(void)
{
	make_every_kind();
	rest();
}

NAMED void only_read(void)
{
	const volatile char *pages = MAP(64 * MIB, PROT_READ | PROT_WRITE);
	for (size_t at = 0; at < 64 * MIB; at += 4 * KIB)
		REQUIRE(pages[at] == 0);
	touched((char *)pages + 20 * MIB, MIB);
}

NAMED void huge_pages(void)
{
	allow_huge_pages();
	char *pages = MAP(66 * MIB, PROT_READ | PROT_WRITE);
	madvise(pages, 66 * MIB, MADV_HUGEPAGE);
	for (size_t at = 0; at < 32 * MIB; at += MIB)
		pages[at] = 1;
	for (size_t at = 32 * MIB; at < 66 * MIB; at += MIB)
		REQUIRE(((volatile char *)pages)[at] == 0);
}

static void resting_oddly(void)
{
	only_read();
	huge_pages();
	touched(malloc(40 * MIB), 40 * MIB);
	pid_t child = case_arguments[0] ? fork() : 0;
	if (child)
		REQUIRE(waitpid(child, NULL, 0) == child);
	else
		rest();
}

enum {
	FRAGMENTS = 500000
};
static void *fragments[FRAGMENTS];

NAMED void *survivor(void)
{
	return touched(malloc(256), 256);
}

NAMED void *passer_by(void)
{
	return touched(malloc(256), 256);
}

static void fragment_keeping(int step)
{
	for (int i = 0; i < FRAGMENTS; i++)
		fragments[i] = (i + 1) % step ? passer_by() : survivor();
	for (int i = 0; i < FRAGMENTS; i++)
		if ((i + 1) % step)
			free(fragments[i]);
}

static void every_tenth(void)
{
	fragment_keeping(10);
}

static void only_last(void)
{
	fragment_keeping(FRAGMENTS);
}

NAMED void *spike_block(size_t size_bytes)
{
	return touched(malloc(size_bytes), size_bytes);
}

static void *free_fragments(void *first)
{
	for (void **at = first; at < fragments + FRAGMENTS; at += 4)
		free(*at);
	return NULL;
}

enum {
	SPIKE_BYTES = 400 * MIB
};

NAMED void *spike_on_stack(void *unused)
{
	char on_stack[SPIKE_BYTES];
	touched(on_stack, sizeof(on_stack));
	usleep(1000);
	return keep(unused);
}

static void spike(void)
{
	const char *how = case_arguments[0];
	if (strcmp(how, "block") == 0) {
		free(spike_block(SPIKE_BYTES));
	} else if (strcmp(how, "realloc") == 0) {
		keep(realloc(spike_block(SPIKE_BYTES), 1));
	} else if (strcmp(how, "munmap") == 0) {
		munmap(touched(MAP(SPIKE_BYTES, PROT_READ | PROT_WRITE), SPIKE_BYTES), SPIKE_BYTES);
	} else if (strcmp(how, "madvise") == 0) {
		madvise(touched(MAP(SPIKE_BYTES, PROT_READ | PROT_WRITE), SPIKE_BYTES), SPIKE_BYTES,
			MADV_DONTNEED);
	} else if (strcmp(how, "stack") == 0) {
		pthread_t thread;
		pthread_attr_t attributes;
		pthread_attr_init(&attributes);
		pthread_attr_setstacksize(&attributes, SPIKE_BYTES + MIB);
		REQUIRE(pthread_create(&thread, &attributes, spike_on_stack, NULL) == 0);
		pthread_join(thread, NULL);
	} else {
		for (int i = 0; i < SPIKE_BYTES / KIB; i++)
			fragments[i] = spike_block(KIB);
		pthread_t threads[4];
		bool has_threads = strcmp(how, "threads") == 0;
		for (int i = 0; has_threads && i < 4; i++)
			REQUIRE(pthread_create(&threads[i], NULL, free_fragments, fragments + i) ==
				0);
		for (int i = 0; has_threads && i < 4; i++)
			pthread_join(threads[i], NULL);
		for (int i = FRAGMENTS; !has_threads && i-- > 0;)
			free(fragments[i]);
		malloc_trim(0);
	}
}

/* It spends most of its time in a realloc that copies. */
NAMED void moving_block(void)
{
	mallopt(M_MMAP_MAX, 0);
	mallopt(M_TRIM_THRESHOLD, -1);
	void *block = touched(malloc(16 * MIB), 16 * MIB);
	for (size_t i = 1; i <= 20; i++) {
		keep(malloc(17 * MIB));
		block = keep(realloc(block, 16 * MIB + i * 4 * KIB));
		usleep(3000);
	}
}

NAMED void reserve(void)
{
	REQUIRE(MAP((size_t)1 << 40, PROT_READ | PROT_WRITE) != MAP_FAILED);
}

static void reservation(void)
{
	reserve();
	REQUIRE(dmprof_dump("reserved") == 0);
}

/* 8,000,000 bytes in tiny blocks and 16 MiB in large ones, all from one call. */
NAMED void mixed_sizes(void)
{
	for (int i = 0; i < 200064; i++) {
		size_t size_bytes = opaque(i % 3126 == 0 ? 256 * KIB : 40);
		touched(malloc(size_bytes), size_bytes);
	}
}

static void mixed(void)
{
	mixed_sizes();
	map_anonymous();
	churn(20000);
}

CASES({ "known", known }, { "kinds", kinds }, { "resting", resting },
      { "resting-oddly", resting_oddly }, { "every-tenth", every_tenth },
      { "only-last", only_last }, { "spike", spike }, { "reservation", reservation },
      { "moving", moving_block }, { "mixed", mixed })
