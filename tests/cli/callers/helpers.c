/*
 * One helper allocates for four callers. load_table holds 30 MB from the start, handle_order loses
 * twice as much as handle_login with each request, and handle_ping frees what it gets.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *table;

static void *fetch_rows(size_t size_bytes)
{
	return memset(malloc(size_bytes), 1, size_bytes);
}

static void *run_query(size_t size_bytes)
{
	return fetch_rows(size_bytes);
}

static void load_table(void)
{
	table = run_query(30000000);
}

static void handle_order(void)
{
	run_query(100000);
}

static void handle_login(void)
{
	run_query(50000);
}

static void handle_ping(void)
{
	free(run_query(100000));
}

static void fill_cache(int request)
{
	static void *volatile cache[100];
	if (request < 100)
		cache[request] = run_query(1000000);
}

/* With an argument, a cache fills in the first quarter of the run. */
int main(int argc, char **argv)
{
	(void)argv;
	load_table();
	for (int i = 0; i < 400; i++) {
		handle_order();
		handle_login();
		handle_ping();
		if (argc > 1)
			fill_cache(i);
		usleep(4000);
	}
	return 0;
}
