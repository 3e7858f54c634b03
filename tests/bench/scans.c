/* Builds ten million blocks, and prints its pid. At the end it prints the longest that it was held
 * up. */
#include "../runtime/programs/cases.h"

#include <poll.h>
#include <time.h>

enum {
	COUNT = 10000000
};

typedef struct node {
	struct node *links[2];
} node;

static node *volatile root;

/* Each block refers to so many others, which are its neighbours unless they are shuffled. */
static void build(size_t link_count, int shuffles)
{
	node **all = malloc(COUNT * sizeof(node *));
	for (size_t i = 0; i < COUNT; i++)
		all[i] = calloc(1, sizeof(node) + i % 5 * 8);
	for (size_t i = COUNT - 1; shuffles && i > 0; i--) {
		size_t other = (size_t)random() % (i + 1);
		node *moved = all[other];
		all[other] = all[i];
		all[i] = moved;
	}
	for (size_t i = 1; i < COUNT; i++)
		all[(i - 1) / link_count]->links[(i - 1) % link_count] = all[i];
	root = all[0];
	free(all);
}

static double milliseconds_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void tick_until_end(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	double longest = 0, last = milliseconds_now();
	while (poll(&(struct pollfd){ STDIN_FILENO, .events = POLLIN }, 1, 1) == 0) {
		free(keep(realloc(keep(malloc(100)), 200)));
		double now = milliseconds_now();
		longest = now - last > longest ? now - last : longest;
		last = now;
	}
	printf("%f\n", longest);
}

static void list(void)
{
	build(1, 0);
	tick_until_end();
}

static void shuffled_tree(void)
{
	build(2, 1);
	tick_until_end();
}

static void shuffled_list(void)
{
	build(1, 1);
	tick_until_end();
}

static void lost_tree(void)
{
	build(2, 1);
	root = NULL;
	tick_until_end();
}

CASES({ "list", list }, { "shuffled-tree", shuffled_tree }, { "shuffled-list", shuffled_list },
      { "lost-tree", lost_tree })
