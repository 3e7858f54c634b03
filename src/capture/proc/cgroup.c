#include "capture/proc/cgroup.h"

#include "capture/proc/lines.h"
#include "capture/sys/output.h"
#include "capture/sys/system.h"

#include <string.h>

/* The files of cgroups(7): first those of v2, then those of v1. */
static const struct {
	const char *controller, *limit[2], *usage[2];
} resources[] = {
	[CGROUP_MEMORY] = { "memory",
			    { "memory.max", "memory.limit_in_bytes" },
			    { "memory.current", "memory.usage_in_bytes" } },
	[CGROUP_PIDS] = { "pids", { "pids.max", "pids.max" }, { "pids.current", "pids.current" } },
};

/* Returns 0 for a file that is missing, or that says "max". */
static uint64_t read_number(const char *folder, const char *name)
{
	char text[32];
	const char *at = text;
	lines_read_start(AT_FDCWD, folder, name, text, sizeof(text));
	uint64_t number = text_read_number(&at, 10);
	/* In v1, no limit reads as a number just below 2^63. */
	return number >> 62 ? 0 : number;
}

typedef struct {
	const char *controller;
	char *name;
	bool is_v1;
} name_search;

/* A line is ID:CONTROLLERS:NAME, and that of v2 has no controllers. */
static void read_membership(const char *line, size_t length, void *data)
{
	name_search *search = data;
	const char *controllers = strchr(line, ':'),
		   *name = controllers ? strchr(++controllers, ':') : NULL;
	if (!name || search->is_v1 || length >= CGROUP_PATH_BYTES)
		return;
	search->is_v1 = memmem(controllers, name - controllers, search->controller,
			       strlen(search->controller));
	if (search->is_v1 || name == controllers)
		memcpy(search->name, name + 1, strlen(name));
}

bool cgroup_read_name(int proc, const char *process, cgroup_resource resource,
		      char name[CGROUP_PATH_BYTES])
{
	name_search search = { resources[resource].controller, name, false };
	name[0] = '\0';
	lines_read(proc, process, "cgroup", read_membership, &search);
	return search.is_v1;
}

bool cgroup_is_within(const char *name, const char *outer)
{
	size_t length = strcmp(outer, "/") == 0 ? 0 : strlen(outer);
	const char *rest = name + length;
	/*
	 * A name outside the reader's cgroup namespace climbs out of its root, as in "/../other".
	 */
	return name[0] && strncmp(name, outer, length) == 0 && (!rest[0] || rest[0] == '/') &&
	       strncmp(rest, "/../", strlen("/../")) != 0 && strcmp(rest, "/..") != 0;
}

/*
 * A container that shares the host's cgroup namespace has only its own group, mounted at the root.
 * So where a group's folder is missing, the root stands for it only if it is the reader's group.
 */
static bool is_in_view(int proc, cgroup_resource resource, const char *name, const char *folder)
{
	if (!cgroup_is_within(name, "/"))
		return false;
	if (SYSTEM_CALL(SYS_faccessat, AT_FDCWD, folder, F_OK) == 0)
		return true;
	char own_name[CGROUP_PATH_BYTES];
	cgroup_read_name(proc, "self", resource, own_name);
	return strcmp(name, own_name) == 0;
}

static void take_lower(const char *folder, const char *name, uint64_t *lowest, char *lowest_folder)
{
	uint64_t number = read_number(folder, name);
	if (number && (!*lowest || number < *lowest)) {
		*lowest = number;
		memcpy(lowest_folder, folder, strlen(folder) + 1);
	}
}

void cgroup_find(int proc, const char *process, cgroup_resource resource, cgroup *found)
{
	char name[CGROUP_PATH_BYTES], folder[CGROUP_PATH_BYTES];
	*found = (cgroup){ resource, .is_v1 = cgroup_read_name(proc, process, resource, name) };
	output out = OUTPUT_OVER(folder);
	output_format(&out, "/sys/fs/cgroup%s%s", found->is_v1 ? "/" : "",
		      found->is_v1 ? resources[resource].controller : "");
	size_t root_length = out.length;
	output_format(&out, "%s", strcmp(name, "/") == 0 ? "" : name);
	found->is_out_of_view = name[0] && !is_in_view(proc, resource, name, output_string(&out));
	if (found->is_out_of_view)
		return;
	for (; name[0] == '/'; out.length = strrchr(folder, '/') - folder) {
		output_string(&out);
		if (!found->own_folder[0] &&
		    read_number(folder, resources[resource].usage[found->is_v1]))
			memcpy(found->own_folder, folder, out.length + 1);
		take_lower(folder, resources[resource].limit[found->is_v1], &found->limit,
			   found->limiting_folder);
		if (resource == CGROUP_MEMORY && !found->is_v1)
			take_lower(folder, "memory.high", &found->high, found->throttling_folder);
		if (out.length <= root_length)
			return;
	}
}

const char *cgroup_tightest_folder(const cgroup *group)
{
	return group->high && (!group->limit || group->high < group->limit)
		       ? group->throttling_folder
		       : group->limiting_folder;
}

uint64_t cgroup_usage(const cgroup *group)
{
	return group->limit ? read_number(group->limiting_folder,
					  resources[group->resource].usage[group->is_v1])
			    : 0;
}

/* The keys of memory.stat, and of the file that counts kills, that are of use. */
typedef enum {
	STAT_ANONYMOUS,
	STAT_FILE,
	STAT_SHARED,
	STAT_INACTIVE_FILE,
	STAT_KERNEL,
	STAT_KERNEL_PART, /* Before Linux 5.18, v2 has only the parts. */
	STAT_ZSWAP,       /* This and the next are within STAT_KERNEL. */
	STAT_RECLAIMABLE_SLAB,
	STAT_OOM_KILLS,
	STAT_COUNT
} statistic;

typedef struct {
	bool is_v1;
	uint64_t values[STAT_COUNT];
} statistics;

static void read_statistic(const char *line, size_t length, void *data)
{
	static const struct {
		const char *keys[2];
		statistic which;
	} known[] = {
		{ { "anon ", "total_rss " }, STAT_ANONYMOUS },
		{ { "file ", "total_cache " }, STAT_FILE },
		{ { "shmem ", "total_shmem " }, STAT_SHARED },
		{ { "inactive_file ", "total_inactive_file " }, STAT_INACTIVE_FILE },
		{ { "kernel " }, STAT_KERNEL },
		{ { "kernel_stack " }, STAT_KERNEL_PART },
		{ { "pagetables " }, STAT_KERNEL_PART },
		{ { "percpu " }, STAT_KERNEL_PART },
		{ { "slab " }, STAT_KERNEL_PART },
		{ { "zswap " }, STAT_ZSWAP },
		{ { "slab_reclaimable " }, STAT_RECLAIMABLE_SLAB },
		{ { "oom_kill ", "oom_kill " }, STAT_OOM_KILLS },
	};
	statistics *found = data;
	for (size_t i = 0; i < COUNT_OF(known); i++) {
		const char *key = known[i].keys[found->is_v1];
		if (key && length > strlen(key) && strncmp(line, key, strlen(key)) == 0) {
			const char *digits = line + strlen(key);
			found->values[known[i].which] += text_read_number(&digits, 10);
		}
	}
}

static uint64_t take(uint64_t *left_bytes, uint64_t wanted_bytes)
{
	uint64_t taken_bytes = smaller(*left_bytes, wanted_bytes);
	*left_bytes -= taken_bytes;
	return taken_bytes;
}

bool cgroup_read_account(const cgroup *group, const char *folder, cgroup_account *account)
{
	statistics found = { .is_v1 = group->is_v1 };
	if (!folder[0] || lines_read(AT_FDCWD, folder, "memory.stat", read_statistic, &found))
		return false;
	const uint64_t *values = found.values;
	/* The kernel updates these counts in batches, and they are read at different moments. */
	uint64_t left_bytes = read_number(folder, resources[CGROUP_MEMORY].usage[group->is_v1]);
	*account =
		(cgroup_account){ left_bytes, group->limit, group->high,
				  .working_set = left_bytes -
						 smaller(left_bytes, values[STAT_INACTIVE_FILE]) };
	account->anonymous = take(&left_bytes, values[STAT_ANONYMOUS]);
	account->shared = take(&left_bytes, values[STAT_SHARED]);
	uint64_t kernel_bytes = take(
		&left_bytes, group->is_v1 ? read_number(folder, "memory.kmem.usage_in_bytes")
					  : larger(values[STAT_KERNEL], values[STAT_KERNEL_PART]));
	account->zswap = take(&kernel_bytes, values[STAT_ZSWAP]);
	account->reclaimable_slab = take(&kernel_bytes, values[STAT_RECLAIMABLE_SLAB]);
	account->kernel = kernel_bytes;
	account->page_cache = take(
		&left_bytes, values[STAT_FILE] - smaller(values[STAT_FILE], values[STAT_SHARED]));
	return account->current;
}

const char *cgroup_oom_file(const cgroup *group)
{
	return group->is_v1 ? "memory.oom_control" : "memory.events";
}

uint64_t cgroup_oom_kills(const cgroup *group)
{
	statistics found = { .is_v1 = group->is_v1 };
	lines_read(AT_FDCWD, group->own_folder, cgroup_oom_file(group), read_statistic, &found);
	return found.values[STAT_OOM_KILLS];
}
