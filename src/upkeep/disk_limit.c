#include "upkeep/disk_limit.h"

#include "base/error.h"
#include "upkeep/thinning.h"

#include <errno.h>
#include <sys/mman.h>

/*
 * A command that has taken our place can end at any moment, and its caller does not wait for a last
 * pass. So the folder is looked at as often as its growth demands, between these pauses.
 */
enum {
	SHORTEST_PAUSE_MILLISECONDS = 10,
	LONGEST_PAUSE_MILLISECONDS = 500,
	/* The folder should grow by about this share of the limit between two passes. */
	STEP_PERCENT = 2,
	/* How long the last pass waits for another process that is thinning the folder. */
	LAST_WAIT_SECONDS = 5,
};

struct disk_limit {
	const char *folder;
	uint64_t limit_bytes, used_bytes;
	int pause_milliseconds;
	bool has_warned;
};

static void thin(disk_limit *limit, unsigned wait_seconds)
{
	g_autoptr(GError) error = NULL;
	if (!thinning_run(limit->folder, limit->limit_bytes, wait_seconds, &error) &&
	    !__atomic_exchange_n(&limit->has_warned, true, __ATOMIC_RELAXED))
		g_warning("cannot keep to --max-disk: %s", error->message);
}

disk_limit *disk_limit_new(const char *folder, uint64_t limit_bytes, GError **error)
{
	if (!thinning_prepare(folder, error))
		return NULL;
	disk_limit *limit = mmap(NULL, sizeof(*limit), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (limit == MAP_FAILED) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "--max-disk: %s", g_strerror(errno));
		return NULL;
	}
	*limit = (disk_limit){ folder, limit_bytes,
			       .pause_milliseconds = SHORTEST_PAUSE_MILLISECONDS };
	thin(limit, 0);
	return limit;
}

void disk_limit_free(disk_limit *limit)
{
	munmap(limit, sizeof(*limit));
}

static int64_t cpu_microseconds(void)
{
	struct timespec used = { 0 };
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

int disk_limit_thin(disk_limit *limit)
{
	int64_t start = cpu_microseconds();
	uint64_t used_bytes = thinning_most_bytes(limit->folder);
	bool is_fast = used_bytes > limit->used_bytes + limit->limit_bytes / 100 * STEP_PERCENT;
	limit->used_bytes = used_bytes;
	/* A look is worth a tenth of a processor at most. */
	int least = (int)MIN((cpu_microseconds() - start) / 100, LONGEST_PAUSE_MILLISECONDS);
	if (thinning_is_near(used_bytes, limit->limit_bytes))
		thin(limit, 0);
	int pause = is_fast ? limit->pause_milliseconds / 4 : limit->pause_milliseconds * 5 / 4;
	limit->pause_milliseconds =
		CLAMP(MAX(pause, least), SHORTEST_PAUSE_MILLISECONDS, LONGEST_PAUSE_MILLISECONDS);
	return limit->pause_milliseconds;
}

void disk_limit_thin_last(disk_limit *limit)
{
	thin(limit, LAST_WAIT_SECONDS);
}

void disk_limit_stay_with_daemons(disk_limit *limit)
{
	while (thinning_has_writers(limit->folder))
		g_usleep(disk_limit_thin(limit) * G_TIME_SPAN_MILLISECOND);
	disk_limit_thin_last(limit);
}
