#include "runtime/lifecycle/process_limit.h"

#include "capture/proc/cgroup.h"
#include "capture/proc/listing.h"
#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
	SMALLEST_LARGE_LIMIT = 1024,
	SMALL_START_PERCENT = 10,
	LARGE_START_PERCENT = 50,
	LARGE_END_PERCENT = 70,
};

static cgroup group;

void process_limit_start(void)
{
	cgroup_find(descriptor_get(DESCRIPTOR_PROC), "self", CGROUP_PIDS, &group);
}

static uint64_t count_all_tasks(int proc)
{
	char text[128];
	system_read_text(proc, "loadavg", text, sizeof(text));
	const char *at = strchr(text, '/');
	return at++ ? text_read_number(&at, 10) : UINT32_MAX;
}

typedef struct {
	uid_t user;
	uint64_t count;
} task_count;

static void count_tasks_of(int proc, const char *pid, void *data)
{
	task_count *sum = data;
	char path[32];
	output out = OUTPUT_OVER(path);
	output_format(&out, "%s/task", pid);
	struct stat tasks = { 0 };
	SYSTEM_CALL(SYS_newfstatat, proc, output_string(&out), &tasks, 0);
	/* The folder has a link for each thread, besides the usual two. */
	if (tasks.st_uid == sum->user && tasks.st_nlink > 2)
		sum->count += tasks.st_nlink - 2;
}

static uint64_t count_user_tasks(int proc, uid_t user)
{
	task_count sum = { user, 0 };
	listing_read(proc, ".", count_tasks_of, &sum);
	return sum.count;
}

/*
 * Whether more tasks would pass this share of either limit. The share depends on the limit's size.
 */
static bool would_pass(unsigned more, unsigned small_percent, unsigned large_percent)
{
	uid_t user = (uid_t)SYSTEM_CALL(SYS_getuid);
	/* The kernel does not hold root to RLIMIT_NPROC. */
	uint64_t limits[] = { group.limit ?: UINT64_MAX,
			      user ? system_limit(RLIMIT_NPROC) : UINT64_MAX };
	for (size_t i = 0; i < COUNT_OF(limits); i++)
		if (limits[i] < UINT32_MAX)
			limits[i] =
				limits[i] *
				(limits[i] < SMALLEST_LARGE_LIMIT ? small_percent : large_percent) /
				100;
	if (cgroup_usage(&group) + more > limits[0])
		return true;
	if (limits[1] >= UINT32_MAX)
		return false;
	/* The count for the whole machine is cheap, and is nearly always enough. */
	DESCRIPTORS_HELD();
	int proc = descriptor_get(DESCRIPTOR_PROC);
	return count_all_tasks(proc) + more > limits[1] &&
	       count_user_tasks(proc, user) + more > limits[1];
}

bool process_limit_has_room(bool has_helper)
{
	return !would_pass(!has_helper, SMALL_START_PERCENT, LARGE_START_PERCENT);
}

bool process_limit_is_near(void)
{
	/* No small limit can be passed twice over, so under one a helper stays. */
	return would_pass(0, 200, LARGE_END_PERCENT);
}
