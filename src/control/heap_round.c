#include "control/heap_round.h"

#include "capture/write/dump_text.h"
#include "control/ctl_client.h"
#include "control/recorded_heap.h"
#include "control/snapshot.h"

/* A graph's trouble is in its dump, and so among the findings. */
static void ignore_warning(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
			   const char *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

static void read_one(pid_t pid, const snapshot_round *round, bool joins_recordings, GError **error)
{
	recorded_heap recorded;
	pid_t server = pid;
	bool has_ended = false;
	unsigned handler =
		g_log_set_handler(G_LOG_DOMAIN, G_LOG_LEVEL_WARNING, ignore_warning, NULL);
	if (recorded_heap_find(pid, &recorded) && recorded.pid == pid)
		g_free(recorded_heap_snapshot(&recorded, round->max_pause,
					      joins_recordings ? NULL : round->folder, error));
	/* Beside a recording, a snapshot would count as one more process. */
	else if (!joins_recordings || !ctl_find_server(&server))
		g_free(snapshot_take(pid, round, &has_ended, error));
	g_log_remove_handler(G_LOG_DOMAIN, handler);
	if (has_ended)
		g_clear_error(error);
}

void heap_round_take(const heap_round *asked)
{
	snapshot_round round = { asked->folder, dump_clock(), .reads_heap = true,
				 .max_pause = asked->max_pause };
	for (size_t i = 0; i < asked->pids->len; i++) {
		asked->progress("reading heaps", i, asked->pids->len);
		g_autoptr(GError) failure = NULL;
		read_one(g_array_index(asked->pids, pid_t, i), &round, asked->joins_recordings,
			 &failure);
		/* What fails after a watch has failed before it too. */
		if (failure && !asked->joins_recordings)
			g_warning("%s; the answer does not say what holds its heap",
				  failure->message);
	}
}
