/*
 * Builds a heap, prints a line with its pid, and waits for the end of its input. Then it checks its
 * blocks, and prints "intact". The sizes are ones that glibc does not round up.
 *
 * usage: heaps mixed | forked | busy | damaged | fill BLOCKS BYTES
 */
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define SECRET "sesame-"

typedef struct node {
	struct node *next;
	uint64_t size_bytes;
	char text[];
} node;

node *volatile sessions, *volatile from_thread, *volatile after_break;
void *volatile large, *volatile aligned, *volatile sink;
static __thread node *volatile own;
static pthread_barrier_t built;
static atomic_bool is_over;

static NOINLINE node *make_list(size_t count, size_t size_bytes)
{
	node *head = NULL;
	for (size_t i = 0; i < count; i++) {
		node *added = malloc(size_bytes);
		memset(added, 'x', size_bytes);
		/* NOLINTNEXTLINE(bugprone-not-null-terminated-result) */
		memcpy(added->text, SECRET, strlen(SECRET));
		added->size_bytes = size_bytes;
		added->next = head;
		head = added;
	}
	return head;
}

static NOINLINE void wipe_stack(void)
{
	volatile char frames[8192];
	for (size_t i = 0; i < sizeof(frames); i++)
		frames[i] = 0;
}

static NOINLINE void lose(size_t count, size_t size_bytes)
{
	sink = make_list(count, size_bytes);
	sink = make_list(1, 24);
}

/* These go to the tcache, a fast bin and an ordinary bin, with their pointers still in them. */
static NOINLINE void free_some(void)
{
	node *lists[] = { make_list(300, 56), make_list(20, 408), make_list(20, 3000) };
	sink = make_list(1, 2008);
	for (size_t i = 0; i < 3; i++)
		for (node *item = lists[i], *next; item; item = next) {
			next = item->next;
			free(item);
		}
}

static void *lose_and_end(void *unused)
{
	lose(50, 1016);
	return unused;
}

/* It fills more than one heap of its arena. */
static void *hold_and_wait(void *unused)
{
	pthread_setname_np(pthread_self(), "holder");
	node *volatile held = make_list(30, 5000);
	own = make_list(40, 6008);
	from_thread = make_list(700, 100008);
	free_some();
	wipe_stack();
	pthread_barrier_wait(&built);
	pause();
	return held ? unused : NULL;
}

static NOINLINE void give_to_epoll(void)
{
	int ends[2];
	struct epoll_event event = { EPOLLIN, .data.ptr = make_list(10, 7000) };
	if (pipe(ends) != 0 || epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &event) != 0)
		abort();
	*(volatile uint64_t *)&event.data.u64 = 0;
}

static void build_mixed(void)
{
	pthread_t thread;
	sessions = make_list(1000, 200);
	large = make_list(1, (4 << 20) - 24);
	aligned = memset(memalign(1 << 16, 1 << 20), 1, 1 << 20);
	lose(100, 104);
	if (!getenv("NO_EPOLL"))
		give_to_epoll();
	sink = sbrk(3 * 4096 + 8);
	after_break = make_list(2000, 520);
	pthread_barrier_init(&built, NULL, 2);
	pthread_create(&thread, NULL, hold_and_wait, NULL);
	pthread_barrier_wait(&built);
	pthread_create(&thread, NULL, lose_and_end, NULL);
	pthread_join(thread, NULL);
	free_some();
}

/*
 * It moves the only pointer to a list about, so that a reader that does not pause it may miss it.
 */
static void *keep_busy(void *unused)
{
	while (!is_over) {
		node *moved = sessions;
		sessions = NULL;
		node *added = make_list(1, 200);
		added->next = moved->next;
		free(moved);
		sessions = added;
	}
	return unused;
}

/* An overflow from the middle block of a list takes its neighbour's header. */
static void build_damaged(void)
{
	sessions = make_list(1000, 200);
	node *middle = sessions;
	for (size_t i = 0; i < 500; i++)
		middle = middle->next;
	memset((char *)middle + middle->size_bytes, 0x5a, 8);
}

static bool is_intact(const node *list)
{
	for (; list; list = list->next)
		if (memcmp(list->text, SECRET, strlen(SECRET)) != 0 ||
		    ((const char *)list)[list->size_bytes - 1] != 'x')
			return false;
	return true;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	pthread_t busy = 0;
	if (strcmp(mode, "mixed") == 0 || strcmp(mode, "forked") == 0) {
		build_mixed();
	} else if (strcmp(mode, "busy") == 0) {
		from_thread = make_list(100000, 200);
		sessions = make_list(1000, 200);
		pthread_create(&busy, NULL, keep_busy, NULL);
	} else if (strcmp(mode, "damaged") == 0) {
		build_damaged();
	} else if (strcmp(mode, "fill") == 0 && argc == 4) {
		sessions = make_list(strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10));
	} else {
		return 2;
	}
	int status = 0;
	if (strcmp(mode, "forked") == 0 && fork() != 0)
		return wait(&status) < 0 || status;

	wipe_stack();
	char line[32];
	int length = snprintf(line, sizeof(line), "%d\n", getpid());
	if (write(1, line, length) != length)
		return 1;
	while (read(0, line, sizeof(line)) > 0)
		;
	is_over = true;
	if (busy)
		pthread_join(busy, NULL);
	return !is_intact(sessions) || !is_intact(from_thread) || write(1, "intact\n", 7) != 7;
}
