#include "control/snapshot_series.h"

#include "base/error.h"
#include "capture/proc/listing.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/system.h"
#include "capture/write/dump_text.h"
#include "control/ctl_client.h"
#include "control/descendants.h"
#include "control/recorded_heap.h"
#include "control/snapshot.h"

#include <signal.h>
#include <string.h>

typedef struct {
	const snapshot_plan *plan;
	int proc;
	/* The first process's, by which a later one with its id is told apart. */
	uint64_t start_ticks;
	cgroup group;
	char group_name[CGROUP_PATH_BYTES];
	GHashTable *missing; /* The ids of the processes that have been warned of. */
	GArray *members;     /* Of pid_t: the processes of the current round. */
} series;

static proc_stat stat_of(int proc, pid_t pid)
{
	g_autofree char *process = g_strdup_printf("%d", pid);
	proc_stat stat;
	proc_stat_read(proc, process, &stat);
	return stat;
}

static bool is_in_group(const series *work, const char *process)
{
	char name[CGROUP_PATH_BYTES];
	cgroup_read_name(work->proc, process, CGROUP_MEMORY, name);
	return cgroup_is_within(name, work->group_name);
}

static void consider_process(int proc G_GNUC_UNUSED, const char *process, void *data)
{
	series *work = data;
	pid_t pid = (pid_t)g_ascii_strtoll(process, NULL, 10);
	if (pid != work->plan->pid && pid != getpid() && is_in_group(work, process))
		g_array_append_val(work->members, pid);
}

static void list_members(series *work)
{
	g_array_set_size(work->members, 0);
	bool has_first = stat_of(work->proc, work->plan->pid).start_ticks == work->start_ticks;
	if (has_first)
		g_array_append_val(work->members, work->plan->pid);
	if (work->plan->scope == SCOPE_CGROUP)
		listing_read(work->proc, ".", consider_process, work);
	if (has_first && work->plan->scope == SCOPE_TREE) {
		g_autoptr(GArray) descendants = descendants_list(work->plan->pid);
		g_array_append_vals(work->members, descendants->data, descendants->len);
	}
}

/*
 * Whether a folder has a recording of the process, beside which a snapshot would be another
 * process.
 */
static bool has_recording(const char *folder, pid_t pid)
{
	g_autofree char *ending = g_strdup_printf(".%d.status", pid);
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_str_has_suffix(name, ending))
			return true;
	return false;
}

/* A recording's dump is in no round, so it is taken only of a process that stands alone. */
static char *take_one(const series *work, pid_t pid, const snapshot_round *round, bool *has_ended,
		      GError **error)
{
	recorded_heap recorded;
	if (!round->reads_heap || work->plan->scope != SCOPE_PROCESS ||
	    !recorded_heap_find(pid, &recorded) ||
	    !(recorded.is_exact || has_recording(round->folder, pid)))
		return snapshot_take(pid, round, has_ended, error);
	recorded.takes_samples = round->takes_samples;
	char *path = recorded_heap_snapshot(&recorded, round->max_pause, round->folder, error);
	*has_ended = !path && !ctl_resident_bytes(recorded.pid);
	return path;
}

/* Returns how many dumps it wrote, or -1 with an error. */
static int take_round(series *work, bool is_first, GError **error)
{
	cgroup_account account;
	snapshot_round round = { work->plan->folder,
				 dump_clock(),
				 NULL,
				 work->plan->reads_heap,
				 work->plan->takes_samples,
				 work->plan->max_pause ?: SNAPSHOT_DEFAULT_MAX_PAUSE };
	if (work->plan->scope == SCOPE_CGROUP &&
	    cgroup_read_account(&work->group, work->group.own_folder, &account))
		round.account = &account;
	list_members(work);

	int count = 0;
	for (size_t i = 0; i < work->members->len; i++) {
		pid_t pid = g_array_index(work->members, pid_t, i);
		g_autoptr(GError) failure = NULL;
		bool has_ended;
		g_autofree char *path = take_one(work, pid, &round, &has_ended, &failure);
		if (path) {
			work->plan->on_dump(path, work->plan->data);
			count++;
		} else if (pid == work->plan->pid && (is_first || !has_ended)) {
			g_propagate_error(error, g_steal_pointer(&failure));
			return -1;
		} else if (!has_ended && g_hash_table_add(work->missing, GINT_TO_POINTER(pid))) {
			g_warning("%s; the service's total lacks it", failure->message);
			snapshot_note_missing(pid, work->plan->folder, failure->message);
		}
	}
	return count;
}

/*
 * Returns false if a signal says to stop. Signals are held back, so that no round is left half
 * done.
 */
static bool sleep_until(uint64_t clock, const sigset_t *stopping)
{
	for (;;) {
		uint64_t left = clock - smaller(clock, dump_clock());
		struct timespec timeout = { (time_t)(left / 1000000000),
					    (long)(left % 1000000000) };
		if (sigtimedwait(stopping, NULL, &timeout) > 0)
			return false;
		if (!left)
			return true;
	}
}

static bool take_rounds(series *work, GError **error)
{
	const snapshot_plan *plan = work->plan;
	sigset_t stopping;
	sigemptyset(&stopping);
	sigaddset(&stopping, SIGINT);
	sigaddset(&stopping, SIGTERM);
	if (plan->interval)
		sigprocmask(SIG_BLOCK, &stopping, NULL);

	uint64_t start = dump_clock();
	for (bool is_first = true;; is_first = false) {
		int count = take_round(work, is_first, error);
		if (count <= 0 || !plan->interval)
			return count >= 0;
		uint64_t next = ((dump_clock() - start) / plan->interval + 1) * plan->interval;
		if (next > plan->duration || !sleep_until(start + next, &stopping))
			return true;
	}
}

static bool find_group(series *work, GError **error)
{
	g_autofree char *process = g_strdup_printf("%d", work->plan->pid);
	cgroup_find(work->proc, process, CGROUP_MEMORY, &work->group);
	cgroup_read_name(work->proc, process, CGROUP_MEMORY, work->group_name);
	if (work->group.is_out_of_view) {
		g_warning(
			"process %d: its cgroup, %s, is not under /sys/fs/cgroup here, so the run has its processes but not its account; for that, run dmprof in its container or on the host",
			work->plan->pid, work->group_name);
		return true;
	}
	/* For a process that does not exist, the first round has the better message. */
	if (work->group.own_folder[0] || !stat_of(work->proc, work->plan->pid).state)
		return true;
	g_set_error(
		error, DMPROF_ERROR, ERROR_INPUT,
		"process %d: no cgroup under /sys/fs/cgroup keeps an account of its memory; try --tree",
		work->plan->pid);
	return false;
}

bool snapshot_series_take(const snapshot_plan *plan, GError **error)
{
	g_autoptr(GHashTable) missing = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(pid_t));
	series work = { plan, system_open(AT_FDCWD, "/proc", O_PATH | O_DIRECTORY),
			.missing = missing, .members = members };
	work.start_ticks = stat_of(work.proc, plan->pid).start_ticks;
	bool is_done = (plan->scope != SCOPE_CGROUP || find_group(&work, error)) &&
		       take_rounds(&work, error);
	system_close(work.proc);
	return is_done;
}
