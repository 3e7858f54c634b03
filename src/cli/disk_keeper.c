#include "cli/disk_keeper.h"

#include "base/error.h"
#include "run/thinning/thinning.h"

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

struct disk_keeper {
	const char *folder;
	uint64_t limit_bytes, used_bytes;
	int pause_milliseconds;
	bool has_warned;
};

static void thin(disk_keeper *keeper, unsigned wait_seconds)
{
	g_autoptr(GError) error = NULL;
	if (!thinning_run(keeper->folder, keeper->limit_bytes, wait_seconds, &error) &&
	    !__atomic_exchange_n(&keeper->has_warned, true, __ATOMIC_RELAXED))
		g_warning("cannot keep to --max-disk: %s", error->message);
}

disk_keeper *disk_keeper_new(const char *folder, uint64_t limit_bytes, GError **error)
{
	if (!thinning_prepare(folder, error))
		return NULL;
	disk_keeper *keeper = mmap(NULL, sizeof(*keeper), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (keeper == MAP_FAILED) {
		g_set_error(error, DMPROF_ERROR, ERROR_INPUT, "--max-disk: %s", g_strerror(errno));
		return NULL;
	}
	*keeper = (disk_keeper){ folder, limit_bytes,
				 .pause_milliseconds = SHORTEST_PAUSE_MILLISECONDS };
	thin(keeper, 0);
	return keeper;
}

void disk_keeper_free(disk_keeper *keeper)
{
	munmap(keeper, sizeof(*keeper));
}

static int64_t cpu_microseconds(void)
{
	struct timespec used = { 0 };
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

int disk_keeper_thin(disk_keeper *keeper)
{
	int64_t start = cpu_microseconds();
	uint64_t used_bytes = thinning_most_bytes(keeper->folder);
	bool is_fast = used_bytes > keeper->used_bytes + keeper->limit_bytes / 100 * STEP_PERCENT;
	keeper->used_bytes = used_bytes;
	/* A look is worth a tenth of a processor at most. */
	int least = (int)MIN((cpu_microseconds() - start) / 100, LONGEST_PAUSE_MILLISECONDS);
	if (thinning_is_near(used_bytes, keeper->limit_bytes))
		thin(keeper, 0);
	int pause = is_fast ? keeper->pause_milliseconds / 4 : keeper->pause_milliseconds * 5 / 4;
	keeper->pause_milliseconds =
		CLAMP(MAX(pause, least), SHORTEST_PAUSE_MILLISECONDS, LONGEST_PAUSE_MILLISECONDS);
	return keeper->pause_milliseconds;
}

void disk_keeper_thin_last(disk_keeper *keeper)
{
	thin(keeper, LAST_WAIT_SECONDS);
}

void disk_keeper_stay_with_daemons(disk_keeper *keeper)
{
	while (thinning_has_writers(keeper->folder))
		g_usleep(disk_keeper_thin(keeper) * G_TIME_SPAN_MILLISECOND);
	disk_keeper_thin_last(keeper);
}
