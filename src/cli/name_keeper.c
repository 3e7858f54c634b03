#include "cli/name_keeper.h"

#include "base/authors.h"
#include "symbols/elf/deleted.h"
#include "symbols/preserve.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	/* The pause between looks grows with the recording's age, between these. */
	SHORTEST_PAUSE_MICROSECONDS = 50000,
	LONGEST_PAUSE_MICROSECONDS = 2000000,
	/* It is also at least this many times what a look took. */
	PAUSE_TO_WORK_RATIO = 100,
	/* Under a lower RLIMIT_NPROC, a thread of ours might be the one that the command lacks. */
	LEAST_TASK_LIMIT = 1000,
};

struct name_keeper {
	const char *folder, *sysroot;
	double start_seconds; /* Unix time. */
	pthread_t thread;
	bool has_thread;
	sem_t is_apart; /* Posted once the thread shares no descriptors with the main thread. */
	GAsyncQueue *endings; /* Gets an element when the command has ended. */
};

/* In a process of its own, so that a binary which crashes libdw cannot change how we end. */
static void save_names(const name_keeper *keeper, const GPtrArray *deleted_files)
{
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		GError *error = NULL;
		if (!preserve_names(keeper->folder, keeper->sysroot, keeper->start_seconds,
				    deleted_files, &error))
			g_warning("%s; the run will lose its names if the program is rebuilt",
				  error->message);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

static void look_for_deleted_files(const name_keeper *keeper, GPtrArray *files)
{
	g_auto(process_list) list = { 0 };
	if (!process_list_folder(&list, keeper->folder, NULL))
		return;
	for (size_t i = 0; i < list.processes->len; i++) {
		const process *found = list.processes->pdata[i];
		if (preserve_is_recent(found, keeper->start_seconds))
			deleted_files_add(
				files, authors_were_invited(found->prefix) ? NULL : found->prefix,
				found->pid, NULL);
	}
}

static void *watch(void *data)
{
	name_keeper *keeper = data;
	/* The main thread closes all its descriptors, so this one needs a table of its own. */
	bool has_table = close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
	/* Our copy of a pipe would keep its other end from seeing the command close it. */
	if (has_table)
		close_range(STDIN_FILENO, STDOUT_FILENO, 0);
	sem_post(&keeper->is_apart);
	if (!has_table)
		return NULL;

	g_autoptr(GPtrArray) files = deleted_files_new();
	int64_t start = g_get_monotonic_time(), pause = SHORTEST_PAUSE_MICROSECONDS;
	while (!g_async_queue_timeout_pop(keeper->endings, pause)) {
		int64_t before = g_get_monotonic_time();
		look_for_deleted_files(keeper, files);
		int64_t after = g_get_monotonic_time();
		pause = CLAMP((after - start) / 10, SHORTEST_PAUSE_MICROSECONDS,
			      LONGEST_PAUSE_MICROSECONDS);
		pause = MAX(pause, (after - before) * PAUSE_TO_WORK_RATIO);
	}
	save_names(keeper, files);
	return keeper;
}

name_keeper *name_keeper_start(const char *folder)
{
	name_keeper *keeper = g_new(name_keeper, 1);
	*keeper = (name_keeper){ .folder = folder,
				 .start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC,
				 .endings = g_async_queue_new() };
	struct rlimit tasks;
	if (getrlimit(RLIMIT_NPROC, &tasks) != 0 || tasks.rlim_cur < LEAST_TASK_LIMIT)
		return keeper;

	/* Every signal must reach the main thread, which passes it on to the command. */
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	sem_init(&keeper->is_apart, 0, 0);
	keeper->has_thread = pthread_create(&keeper->thread, NULL, watch, keeper) == 0;
	if (keeper->has_thread)
		sem_wait(&keeper->is_apart);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return keeper;
}

void name_keeper_finish(name_keeper *keeper)
{
	void *has_saved = NULL;
	g_async_queue_push(keeper->endings, keeper);
	if (keeper->has_thread)
		pthread_join(keeper->thread, &has_saved);
	if (!has_saved)
		save_names(keeper, NULL);
	g_async_queue_unref(keeper->endings);
	g_free(keeper);
}

void name_keeper_save(const char *folder, const char *sysroot, double since_seconds)
{
	save_names(&(name_keeper){ folder, sysroot, .start_seconds = since_seconds }, NULL);
	preserve_perf_maps(folder, sysroot, since_seconds, false, NULL);
}
