#include "control/descendants.h"

#include "capture/proc/listing.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/system.h"

typedef struct {
	pid_t ancestor;
	GArray *found;
} search;

static pid_t parent_of(int proc, pid_t pid)
{
	g_autofree char *process = g_strdup_printf("%d", pid);
	proc_stat stat;
	proc_stat_read(proc, process, &stat);
	return stat.parent;
}

static void consider_process(int proc, const char *process, void *data)
{
	search *wanted = data;
	pid_t pid = (pid_t)g_ascii_strtoll(process, NULL, 10), above = pid;
	/* The bound is against a loop of ids that were reused while this looked. */
	for (int depth = 0; above && above != wanted->ancestor && depth < 4096; depth++)
		above = parent_of(proc, above);
	if (above == wanted->ancestor && pid != above && pid != getpid())
		g_array_append_val(wanted->found, pid);
}

GArray *descendants_list(pid_t ancestor)
{
	search wanted = { ancestor, g_array_new(FALSE, FALSE, sizeof(pid_t)) };
	int proc = system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY);
	listing_read(proc, ".", consider_process, &wanted);
	system_close(proc);
	return wanted.found;
}

uint64_t descendants_own_bytes(pid_t pid)
{
	g_autofree char *process = g_strdup_printf("/proc/%d", pid);
	return proc_status_bytes(AT_FDCWD, process, "RssAnon:") +
	       proc_status_bytes(AT_FDCWD, process, "RssShmem:");
}
