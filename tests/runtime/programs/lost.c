/* Loses some blocks and holds others, in ways that a scan must tell apart. */
#include "cases.h"
#include "runtime/dmprof.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

typedef struct node {
	struct node *volatile next, *volatile other;
	long value;
} node;

static void *volatile held_list, *volatile held_inside, *volatile held_buffers[8];
static void *volatile dangling, *volatile wide_table[40000];
static __thread void *volatile held_by_thread;
static sem_t is_ready;

/* Overwrites what calls have left below the stack pointer. */
NAMED void wipe(void)
{
	volatile char area[32 * KIB];
	for (size_t i = 0; i < sizeof(area); i++)
		area[i] = 0;
	keep(NULL);
}

static node *link_node(node *made, node *next, node *other)
{
	made->next = next;
	made->other = other;
	return made;
}

/* A macro, so that the function that uses it is the one that calls malloc. */
#define NEW_NODE(next, other) link_node(keep(malloc(sizeof(node))), next, other)

NAMED node *make_nodes(int count)
{
	node *first = NULL;
	while (count--)
		first = NEW_NODE(first, NULL);
	return first;
}

NAMED void lose_list(void)
{
	keep(NEW_NODE(make_nodes(99), NULL));
}

NAMED node *make_branches(int depth)
{
	return depth ? NEW_NODE(make_branches(depth - 1), make_branches(depth - 1)) : NULL;
}

NAMED void lose_tree(void)
{
	keep(NEW_NODE(make_branches(5), make_branches(5)));
}

NAMED node *lose_cycle(void)
{
	node *last = NEW_NODE(NULL, NULL);
	last->next = NEW_NODE(NEW_NODE(last, NULL), NULL);
	return last->next;
}

NAMED void lose_handle_of_cycle(void)
{
	node *middle = lose_cycle();
	keep(NEW_NODE(middle, NULL));
}

NAMED void lose_through_interior(void)
{
	keep(NEW_NODE((node *)&make_nodes(1)->other, NULL));
}

NAMED void lose_sizes(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): an empty block is the case. */
	keep(malloc(opaque(0)));
	keep(calloc(1, 3 * MIB));
	keep(aligned_alloc(4096, 8192));
	keep(realloc(keep(malloc(10)), 70000));
}

NAMED void *lose_by_free(void)
{
	return keep(malloc(333));
}

/* One of the freed blocks is still pointed to, and the others are handed out again unwritten. */
NAMED void free_holders(void)
{
	void *volatile *holders[COUNT_OF(held_buffers) + 1];
	for (size_t i = 0; i < COUNT_OF(holders); i++) {
		holders[i] = malloc(i ? 200 : 600);
		holders[i][10] = lose_by_free();
	}
	for (size_t i = 0; i < COUNT_OF(holders); i++)
		free((void *)holders[i]);
	dangling = (void *)holders[0];
	for (size_t i = 0; i < COUNT_OF(held_buffers); i++)
		held_buffers[i] = malloc(200);
}

/* glibc's pointer to the top of its heap points into the last word of such a block. */
NAMED void lose_last(void)
{
	keep(malloc(100008));
}

static void shapes(void)
{
	held_list = make_nodes(1000);
	held_inside = (char *)keep(calloc(1, MIB)) + 700 * KIB;
	lose_list();
	lose_tree();
	lose_cycle();
	lose_handle_of_cycle();
	lose_through_interior();
	lose_sizes();
	free_holders();
	lose_last();
	wipe();
}

static _Noreturn void rest(void)
{
	wipe();
	sem_post(&is_ready);
	for (;;)
		pause();
}

static void *hold_on_stack(void *data)
{
	pthread_setname_np(pthread_self(), "on stack");
	/* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the scan reads it. */
	void *volatile block = malloc(1001);
	held_by_thread = malloc(1002);
	rest();
	return block ? data : NULL;
}

NAMED uintptr_t make_hidden(size_t size_bytes)
{
	return ~(uintptr_t)malloc(size_bytes);
}

static volatile int spinning_count;

/* The address exists only once the last call has returned, and then only in one register. */
static void *hold_in_register(void *is_vector)
{
	pthread_setname_np(pthread_self(), is_vector ? "in vector" : "in register");
	uintptr_t hidden = make_hidden(is_vector ? 1004 : 1003);
	wipe();
#ifdef __x86_64__
	if (is_vector)
		__asm__ volatile(
			"not %0; movq %0, %%xmm9; xor %0, %0; lock incl %1; 1: pause; jmp 1b"
			: "+r"(hidden), "+m"(spinning_count)::"xmm9");
	__asm__ volatile("not %0; lock incl %1; 1: mov $34, %%eax; syscall; jmp 1b"
			 : "+b"(hidden), "+m"(spinning_count)::"rax", "rcx", "r11");
#else
#define COUNT_SPINNER "2: ldxr w9, %1; add w9, w9, 1; stxr w10, w9, %1; cbnz w10, 2b;"
	/* The call is a ppoll that waits for ever. */
	if (is_vector)
		__asm__ volatile("mvn %0, %0; fmov d9, %0; mov %0, 0;" COUNT_SPINNER
				 "1: yield; b 1b"
				 : "+r"(hidden), "+Q"(spinning_count)::"v9", "x9", "x10");
	__asm__ volatile("mvn %0, %0;" COUNT_SPINNER
			 "1: mov x0, 0; mov x1, 0; mov x2, 0; mov x3, 0; mov x8, 73; svc 0; b 1b"
			 : "+r"(hidden), "+Q"(spinning_count)::"x0", "x1", "x2", "x3", "x8", "x9",
			   "x10");
#endif
	return NULL;
}

static void *lose_with_thread(void *data)
{
	void *volatile block = malloc(2001);
	held_by_thread = malloc(2002);
	return block ? data : NULL;
}

static pthread_t start(void *(*run)(void *), void *data)
{
	pthread_t thread;
	REQUIRE(pthread_create(&thread, NULL, run, data) == 0);
	return thread;
}

NAMED void *volatile *map_table(int flags, size_t size_bytes)
{
	void *volatile *table =
		mmap(NULL, MIB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
	table[MIB / 16] = malloc(size_bytes);
	return table;
}

NAMED void hold_in_mappings(void)
{
	map_table(MAP_PRIVATE, 1005);
	map_table(MAP_SHARED, 1006);
	madvise((void *)map_table(MAP_PRIVATE, 1008), MIB, MADV_DONTFORK);
	madvise((void *)map_table(MAP_PRIVATE, 1009), MIB, MADV_WIPEONFORK);
	munmap((void *)map_table(MAP_PRIVATE, 2003), MIB);
}

NAMED void hold_in_static(void)
{
	static void *volatile remembered;
	if (!remembered)
		remembered = malloc(1010);
}

static void await_spinning(int count)
{
	while (spinning_count < count)
		usleep(1000);
}

static void roots(void)
{
	pthread_key_t key;
	pthread_key_create(&key, NULL);
	pthread_setspecific(key, keep(calloc(1, 1011)));
	held_by_thread = malloc(1012);
	start(hold_on_stack, NULL);
	sem_wait(&is_ready);
	start(hold_in_register, NULL);
	await_spinning(1);
	pthread_join(start(lose_with_thread, NULL), NULL);
	hold_in_mappings();
	hold_in_static();
	wipe();
}

NAMED void hold_oddly(void)
{
	void *volatile *block = held_list = malloc(opaque(33));
	block[malloc_usable_size(held_list) / sizeof(void *) - 1] = malloc(1013);
	held_inside = (void *)((uintptr_t)malloc(1014) | UINT64_C(0xbeef) << 48);
	mprotect((void *)map_table(MAP_PRIVATE, 1015), MIB, PROT_NONE);
	mprotect((void *)map_table(MAP_PRIVATE, 1007), MIB, PROT_READ);
	int ends[2];
	REQUIRE(pipe(ends) == 0);
	struct epoll_event event = { EPOLLIN, { .ptr = malloc(1016) } };
	REQUIRE(epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) == 0);
}

/* valgrind takes some of these for lost. */
static void odd_roots(void)
{
	start(hold_in_register, &is_ready);
	await_spinning(1);
	hold_oddly();
	wipe();
}

/* jemalloc remembers, in each thread, the last few GiB of addresses that it has worked in. */
NAMED void lose_aligned(void)
{
	void *block;
	REQUIRE(posix_memalign(&block, 1024 * MIB, 2004) == 0);
	keep(block);
}

static void aligned(void)
{
	lose_aligned();
	wipe();
}

static void wide(void)
{
	for (size_t i = 0; i < COUNT_OF(wide_table); i++)
		wide_table[i] = malloc(16);
	held_list = make_nodes(10);
	wipe();
}

NAMED char *carve(size_t size_bytes)
{
	char *host = keep(calloc(1, size_bytes));
	dmprof_pool_alloc("pool", host + 64, 100);
	return host;
}

static void pools(void)
{
	held_list = carve(4000);
	carve(5000);
	wipe();
}

/* Each keeps a block in its own frame only. */
static void exits_early(void)
{
	void *volatile block = malloc(1017);
	lose_list();
	wipe();
	exit(!block);
}

static void is_terminated(void)
{
	void *volatile block = malloc(1017);
	lose_list();
	wipe();
	raise(SIGTERM);
	exit(!block);
}

static void forks(void)
{
	if (fork() == 0) {
		lose_tree();
		wipe();
		exit(0);
	}
	lose_list();
	wipe();
	REQUIRE(wait(NULL) > 0);
}

CASES({ "shapes", shapes }, { "roots", roots }, { "odd-roots", odd_roots }, { "wide", wide },
      { "pools", pools }, { "exits-early", exits_early }, { "is-terminated", is_terminated },
      { "forks", forks }, { "aligned", aligned })
