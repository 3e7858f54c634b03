/*
 * A service that answers requests for two seconds, idles for two, and then frees everything. Its
 * cache fills in the first quarter of the requests. Its argument says what each request leaks:
 *   blocks  a block of 10,000 bytes
 *   trifle  a block of 200 bytes, beside a cache of 66 MiB
 *   pages   two pages of a mapping, and the service then allocates nothing at all
 * It prints how many requests it answered in a second.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
	REQUESTS = 2000,
	REQUEST_NANOSECONDS = 1000000,
	TOUCHED_BYTES = 8192,
};

static void *leaked[REQUESTS], *cached[REQUESTS];

static void *fill(void *block, size_t size_bytes)
{
	if (!block)
		abort();
	return memset(block, 1, size_bytes);
}

static void *leak_block(size_t size_bytes)
{
	return fill(malloc(size_bytes), size_bytes);
}

static void *fill_cache(size_t size_bytes)
{
	return fill(malloc(size_bytes), size_bytes);
}

static void answer(int request, bool is_trifle)
{
	void *body = fill(malloc(100000), 100000);
	leaked[request] = leak_block(is_trifle ? 200 : 10000);
	if (request < REQUESTS / 4)
		cached[request] = fill_cache(is_trifle ? 138000 : 16000);
	free(body);
}

/* Requests keep to a timetable, so that a stall does not change their rate. */
static void wait_for_request(struct timespec *due)
{
	due->tv_nsec += REQUEST_NANOSECONDS;
	due->tv_sec += due->tv_nsec / 1000000000;
	due->tv_nsec %= 1000000000;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

int main(int argc, char **argv)
{
	char *pages = mmap(NULL, (size_t)REQUESTS * TOUCHED_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc < 2 || pages == MAP_FAILED)
		return 2;
	madvise(pages, (size_t)REQUESTS * TOUCHED_BYTES, MADV_NOHUGEPAGE);

	struct timespec due;
	clock_gettime(CLOCK_MONOTONIC, &due);
	struct timespec start = due, end;
	for (int request = 0; request < REQUESTS; request++) {
		if (strcmp(argv[1], "pages") == 0)
			fill(pages + (size_t)request * TOUCHED_BYTES, TOUCHED_BYTES);
		else
			answer(request, strcmp(argv[1], "trifle") == 0);
		wait_for_request(&due);
	}
	clock_gettime(CLOCK_MONOTONIC, &end);
	double seconds =
		(double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9;
	dprintf(STDOUT_FILENO, "%.0f\n", REQUESTS / seconds);
	sleep(2);
	for (int request = 0; request < REQUESTS; request++) {
		free(leaked[request]);
		free(cached[request]);
		if (request % 10 == 0)
			usleep(1000);
	}
	return 0;
}
