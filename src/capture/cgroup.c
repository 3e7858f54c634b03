#include "capture/cgroup.h"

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

/* Returns otherwise for a file that is missing, or that says "max". */
static uint64_t read_number(const char *path, uint64_t otherwise)
{
	char text[32];
	const char *at = text;
	system_read_text(AT_FDCWD, path, text, sizeof(text));
	uint64_t number = text_read_number(&at, 10);
	/* In v1, no limit reads as a number just below 2^63. */
	return at == text || number >> 62 ? otherwise : number;
}

static void look_upwards(cgroup_resource resource, bool is_v1, const char *group,
			 cgroup_limit *found)
{
	char path[sizeof(found->usage_path)];
	output out = OUTPUT_OVER(path);
	output_format(&out, "/sys/fs/cgroup%s%s", is_v1 ? "/" : "",
		      is_v1 ? resources[resource].controller : "");
	size_t root_length = out.length;
	output_bytes(&out, group, strcspn(group, "\n"));
	/* A container may see only the lower part of the path, mounted at the root. */
	for (size_t length = out.length;; length = (char *)memrchr(path, '/', length) - path) {
		out.length = length;
		output_format(&out, "/%s", resources[resource].limit[is_v1]);
		uint64_t limit = read_number(output_string(&out), UINT64_MAX);
		if (limit < found->limit) {
			found->limit = limit;
			out.length = length;
			output_format(&out, "/%s", resources[resource].usage[is_v1]);
			memcpy(found->usage_path, output_string(&out), out.length + 1);
		}
		if (length <= root_length)
			return;
	}
}

void cgroup_find_limit(int proc, cgroup_resource resource, cgroup_limit *found)
{
	static char lines[4096];
	found->limit = UINT64_MAX;
	system_read_text(proc, "self/cgroup", lines, sizeof(lines));
	/* Each line is ID:CONTROLLERS:PATH, and that of v2 has no controllers. */
	char mark[16];
	output out = OUTPUT_OVER(mark);
	output_format(&out, ":%s:", resources[resource].controller);
	const char *v1 = strstr(lines, output_string(&out)), *v2 = strstr(lines, "0::/");
	if (v1 || v2)
		look_upwards(resource, v1, v1 ? v1 + out.length : v2 + strlen("0::"), found);
}

uint64_t cgroup_usage(const cgroup_limit *found)
{
	return found->limit == UINT64_MAX ? 0 : read_number(found->usage_path, 0);
}
