#include "control/watch.h"

#include "capture/write/dump_text.h"
#include "control/ctl_client.h"
#include "control/descendants.h"
#include "control/inject/threads.h"
#include "control/snapshot.h"

enum {
	SECOND = 1000000000,
	LOOK_NANOSECONDS = SECOND / 10,
	/* A refusal can take seconds, and a service's workers are mostly refused alike. */
	REFUSING_SECONDS = 6,
	/* Fewer snapshots than this could not tell what grows. */
	FEWEST_ROUNDS = 12,
};

/* How a process is watched. The first stands for one that has not been seen before. */
typedef enum {
	MEMBER_NEW,
	MEMBER_UNDECIDED, /* It began during the watch, and may have inherited the library. */
	MEMBER_SNAPSHOT,
	MEMBER_LEFT_ALONE, /* It writes its own dumps, or cannot be read. */
} member_state;

struct watch {
	watch_options options;
	sigset_t interrupts;
	GPtrArray *attachments, *refusals;
	attachment *first;   /* The first process's, or NULL. */
	GHashTable *members; /* From pid to member_state. */
};

sigset_t watch_block_interrupts(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	struct sigaction on_hangup;
	if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler == SIG_IGN)
		sigdelset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signals;
}

static bool is_interrupted(const watch *watching)
{
	sigset_t pending;
	sigpending(&pending);
	sigandset(&pending, &pending, &watching->interrupts);
	return !sigisemptyset(&pending);
}

static void set_state(watch *watching, pid_t pid, member_state state)
{
	g_hash_table_insert(watching->members, GINT_TO_POINTER(pid), GINT_TO_POINTER(state));
}

static GArray *list_members(const watch *watching)
{
	pid_t pid = watching->options.attach.pid;
	return g_array_prepend_val(watching->options.takes_tree
					   ? descendants_list(pid)
					   : g_array_new(FALSE, FALSE, sizeof(pid_t)),
				   pid);
}

typedef struct {
	pid_t pid;
	uint64_t size_bytes;
} candidate;

static int compare_candidates(const void *a, const void *b)
{
	uint64_t left = ((const candidate *)a)->size_bytes,
		 right = ((const candidate *)b)->size_bytes;
	return (left < right) - (left > right);
}

/* The first process comes first, since its later children are then recorded too. */
static GArray *list_candidates(const watch *watching)
{
	g_autoptr(GArray) members = list_members(watching);
	GArray *all = g_array_new(FALSE, FALSE, sizeof(candidate));
	for (size_t i = 0; i < members->len; i++) {
		pid_t pid = g_array_index(members, pid_t, i);
		candidate one = { pid, i ? descendants_own_bytes(pid) : UINT64_MAX };
		g_array_append_val(all, one);
	}
	g_array_sort(all, compare_candidates);
	return all;
}

static bool attach_to(watch *watching, pid_t pid, GError **error)
{
	attach_options options = watching->options.attach;
	options.pid = pid;
	attachment *attached = attachment_start(&options, error);
	if (!attached)
		return false;
	g_ptr_array_add(watching->attachments, attached);
	set_state(watching, pid, MEMBER_LEFT_ALONE);
	if (pid == watching->options.attach.pid)
		watching->first = attached;
	if (!options.folder && watching->options.takes_tree)
		watching->options.attach.folder = attachment_folder(attached);
	return true;
}

watch *watch_start(const watch_options *options, const sigset_t *interrupts, GError **error)
{
	g_autoptr(watch) watching = g_new(watch, 1);
	*watching = (watch){ *options, *interrupts,
			     g_ptr_array_new_with_free_func((GDestroyNotify)attachment_free),
			     g_ptr_array_new_with_free_func(g_free),
			     .members = g_hash_table_new(NULL, NULL) };
	/* The id of a `dmprof record` stands for its command. */
	if (options->takes_tree)
		ctl_find_server(&watching->options.attach.pid);
	g_autoptr(GArray) candidates = list_candidates(watching);
	uint64_t refusing_nanoseconds = 0;
	for (size_t i = 0; i < candidates->len; i++) {
		pid_t pid = g_array_index(candidates, candidate, i).pid;
		set_state(watching, pid, MEMBER_SNAPSHOT);
		bool is_needed = i == 0 && options->needs_attach;
		if (!is_needed &&
		    (watching->attachments->len >= options->most_attached ||
		     refusing_nanoseconds / SECOND >= REFUSING_SECONDS || is_interrupted(watching)))
			continue;
		uint64_t start = dump_clock();
		g_autoptr(GError) failure = NULL;
		if (attach_to(watching, pid, is_needed ? error : &failure))
			continue;
		if (is_needed)
			return NULL;
		refusing_nanoseconds += dump_clock() - start;
		if (threads_find_alive(pid))
			g_ptr_array_add(watching->refusals, g_strdup(failure->message));
	}
	return g_steal_pointer(&watching);
}

static void take_snapshot(watch *watching, pid_t pid, const snapshot_round *round)
{
	g_autoptr(GError) failure = NULL;
	bool has_ended;
	g_free(snapshot_take(pid, round, &has_ended, &failure));
	if (!failure || has_ended)
		return;
	g_warning("%s; the service's total lacks it", failure->message);
	snapshot_note_missing(pid, round->folder, failure->message);
	set_state(watching, pid, MEMBER_LEFT_ALONE);
}

static void take_snapshots(watch *watching, uint64_t round_clock)
{
	snapshot_round round = { watching->options.attach.folder, round_clock, .account = NULL };
	g_autoptr(GArray) members = list_members(watching);
	for (size_t i = 0; i < members->len; i++) {
		pid_t pid = g_array_index(members, pid_t, i), server = pid;
		member_state state = GPOINTER_TO_INT(
			g_hash_table_lookup(watching->members, GINT_TO_POINTER(pid)));
		if (state == MEMBER_NEW && watching->attachments->len > 0)
			state = MEMBER_UNDECIDED;
		else if (state <= MEMBER_UNDECIDED)
			state = watching->attachments->len > 0 && ctl_find_server(&server)
					? MEMBER_LEFT_ALONE
					: MEMBER_SNAPSHOT;
		set_state(watching, pid, state);
		if (state == MEMBER_SNAPSHOT)
			take_snapshot(watching, pid, &round);
	}
}

static bool is_over(const watch *watching)
{
	return watching->first ? attachment_is_over(watching->first)
			       : !threads_find_alive(watching->options.attach.pid);
}

int watch_wait(watch *watching, uint64_t nanoseconds, void (*progress)(size_t done, size_t total))
{
	uint64_t start = dump_clock(), next_round = 0;
	uint64_t step = watching->options.snapshot_nanoseconds;
	for (uint64_t passed = 0; passed < nanoseconds && !is_over(watching);
	     passed = dump_clock() - start) {
		if (step && passed >= next_round) {
			clock_t used = clock();
			take_snapshots(watching, start + passed);
			/*
			 * Reading a large process holds its mappings still, so leave it most of the
			 * time. A wait for the disk holds nothing, so only processor time counts.
			 */
			uint64_t rest = 4 * (uint64_t)(clock() - used) * (SECOND / CLOCKS_PER_SEC);
			next_round = passed + MAX(step, MIN(rest, nanoseconds / FEWEST_ROUNDS));
		}
		if (progress)
			progress(passed / SECOND, (nanoseconds - 1) / SECOND + 1);
		struct timespec pause = { 0, (long)MIN(nanoseconds - passed, LOOK_NANOSECONDS) };
		int number = sigtimedwait(&watching->interrupts, NULL, &pause);
		if (number > 0)
			return number;
	}
	return 0;
}

void watch_end(watch *watching)
{
	for (size_t i = watching->attachments->len; i-- > 0;)
		attachment_end(watching->attachments->pdata[i]);
}

const attachment *watch_attachment(const watch *watching)
{
	return watching->attachments->len ? watching->attachments->pdata[0] : NULL;
}

const GPtrArray *watch_refusals(const watch *watching)
{
	return watching->refusals;
}

void watch_free(watch *watching)
{
	g_ptr_array_unref(watching->attachments);
	g_ptr_array_unref(watching->refusals);
	g_hash_table_unref(watching->members);
	g_free(watching);
}
