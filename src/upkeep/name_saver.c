#include "upkeep/name_saver.h"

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

struct name_saver {
	const char *folder, *sysroot;
	double start_seconds; /* Unix time. */
	pthread_t thread;
	bool has_thread;
	sem_t is_apart; /* Posted once the thread shares no descriptors with the main thread. */
	GAsyncQueue *endings; /* Gets an element when the command has ended. */
};

/* In a process of its own, so that a binary which crashes libdw cannot change how we end. */
static void save_names(const name_saver *saver, const GPtrArray *deleted_files)
{
	pid_t child = fork();
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		GError *error = NULL;
		if (!preserve_names(saver->folder, saver->sysroot, saver->start_seconds,
				    deleted_files, &error))
			g_warning("%s; the run will lose its names if the program is rebuilt",
				  error->message);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

static void look_for_deleted_files(const name_saver *saver, GPtrArray *files)
{
	g_auto(process_list) list = { 0 };
	if (!process_list_folder(&list, saver->folder, NULL))
		return;
	for (size_t i = 0; i < list.processes->len; i++) {
		const process *found = list.processes->pdata[i];
		if (preserve_is_recent(found, saver->start_seconds))
			deleted_files_add(
				files, authors_were_invited(found->prefix) ? NULL : found->prefix,
				found->pid, NULL);
	}
}

static void *watch(void *data)
{
	name_saver *saver = data;
	/* The main thread closes all its descriptors, so this one needs a table of its own. */
	bool has_table = close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0;
	/* Our copy of a pipe would keep its other end from seeing the command close it. */
	if (has_table)
		close_range(STDIN_FILENO, STDOUT_FILENO, 0);
	sem_post(&saver->is_apart);
	if (!has_table)
		return NULL;

	g_autoptr(GPtrArray) files = deleted_files_new();
	int64_t start = g_get_monotonic_time(), pause = SHORTEST_PAUSE_MICROSECONDS;
	while (!g_async_queue_timeout_pop(saver->endings, pause)) {
		int64_t before = g_get_monotonic_time();
		look_for_deleted_files(saver, files);
		int64_t after = g_get_monotonic_time();
		pause = CLAMP((after - start) / 10, SHORTEST_PAUSE_MICROSECONDS,
			      LONGEST_PAUSE_MICROSECONDS);
		pause = MAX(pause, (after - before) * PAUSE_TO_WORK_RATIO);
	}
	save_names(saver, files);
	return saver;
}

name_saver *name_saver_start(const char *folder)
{
	name_saver *saver = g_new(name_saver, 1);
	*saver = (name_saver){ .folder = folder,
			       .start_seconds = (double)g_get_real_time() / G_USEC_PER_SEC,
			       .endings = g_async_queue_new() };
	struct rlimit tasks;
	if (getrlimit(RLIMIT_NPROC, &tasks) != 0 || tasks.rlim_cur < LEAST_TASK_LIMIT)
		return saver;

	/* Every signal must reach the main thread, which passes it on to the command. */
	sigset_t all, mask;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask);
	sem_init(&saver->is_apart, 0, 0);
	saver->has_thread = pthread_create(&saver->thread, NULL, watch, saver) == 0;
	if (saver->has_thread)
		sem_wait(&saver->is_apart);
	pthread_sigmask(SIG_SETMASK, &mask, NULL);
	return saver;
}

void name_saver_finish(name_saver *saver)
{
	void *has_saved = NULL;
	g_async_queue_push(saver->endings, saver);
	if (saver->has_thread)
		pthread_join(saver->thread, &has_saved);
	if (!has_saved)
		save_names(saver, NULL);
	g_async_queue_unref(saver->endings);
	g_free(saver);
}

void names_save_of_running(const char *folder, const char *sysroot, double since_seconds)
{
	save_names(&(name_saver){ folder, sysroot, .start_seconds = since_seconds }, NULL);
	preserve_perf_maps(folder, sysroot, since_seconds, false, NULL);
}
