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

int main(void)
{
	load_table();
	for (int i = 0; i < 400; i++) {
		handle_order();
		handle_login();
		handle_ping();
		usleep(4000);
	}
	return 0;
}
