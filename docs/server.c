/* A pretend server for guide.md, which answers 1,000 requests a second and leaks.
 * Its argument is the number of requests after which it exits. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	REQUEST_COUNT = 3000,
	PAGE_COUNT = 600,
	PAGE_BYTES = 32 << 10,
	LOG_LENGTH = 700,
	LINE_BYTES = 8 << 10,
	BODY_BYTES = 24 << 10,
};

static char *pages[PAGE_COUNT], *log_lines[LOG_LENGTH], *body;

static char *fill(char *block, size_t size_bytes)
{
	if (!block)
		abort();
	return memset(block, 'x', size_bytes);
}

static void cache_page(int request)
{
	if (!pages[request % PAGE_COUNT])
		pages[request % PAGE_COUNT] = fill(malloc(PAGE_BYTES), PAGE_BYTES);
}

static void log_request(int request)
{
	log_lines[request % LOG_LENGTH] = fill(malloc(LINE_BYTES), LINE_BYTES);
	if ((request + 1) % LOG_LENGTH == 0)
		for (int i = 0; i < LOG_LENGTH; i++)
			free(log_lines[i]);
}

static void answer(int request)
{
	body = fill(malloc(BODY_BYTES), BODY_BYTES);
	if (request % 10 == 0)
		return; /* A bad request. */
	cache_page(request);
	free(body);
}

int main(int argc, char **argv)
{
	long count = argc > 1 ? strtol(argv[1], NULL, 10) : REQUEST_COUNT;
	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	for (int request = 0; request < count; request++) {
		due.tv_sec += (due.tv_nsec + 1000000) / 1000000000;
		due.tv_nsec = (due.tv_nsec + 1000000) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		answer(request);
		log_request(request);
	}
	return 0;
}
