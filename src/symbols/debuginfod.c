/* libdebuginfod is loaded on demand, as libdw does it: linked, it slows every command's start. */
#include "symbols/debuginfod.h"

#include "base/size.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#define PROGRESS_NAME "KiB downloaded"
#define HOW_TO_AVOID "unset DEBUGINFOD_URLS to do without"

enum {
	SLOW_ANSWER_MICROSECONDS = 2000000,
	BAR_MICROSECONDS = 100000,
	NOTE_MICROSECONDS = 2000000,
};

typedef struct {
	const char *name;
	const symbols_options *options;
	int64_t next_show_microseconds;
	bool told_of_download;
	GAsyncQueue
		*answers; /* Gets an item once a server has answered, or the search has ended. */
	GThread *watcher; /* Waits for that item. It may be NULL. */
} request;

/* Their names in the library begin with debuginfod_. */
static struct {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const char *id, int id_bytes, char **path);
	void (*set_progressfn)(void *client, int (*show)(void *client, long done, long total));
	void (*set_user_data)(void *client, void *data);
	void *(*get_user_data)(void *client);
	const char *(*get_url)(void *client);
} library;

static bool load_library(void)
{
	static bool tried, is_loaded;
	if (tried)
		return is_loaded;
	tried = true;
	void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
#define LOAD(name) (library.name = dlsym(handle, "debuginfod_" #name))
	is_loaded = handle && LOAD(begin) && LOAD(end) && LOAD(find_debuginfo) &&
		    LOAD(set_progressfn) && LOAD(set_user_data) && LOAD(get_user_data) &&
		    LOAD(get_url);
#undef LOAD
	if (!is_loaded)
		g_warning("DEBUGINFOD_URLS is set, but %s", dlerror());
	return is_loaded;
}

/* total_bytes is not above 0 if the server has not said it. */
static void show_download(request *asked, long done_bytes, long total_bytes)
{
	int64_t now_microseconds = g_get_monotonic_time();
	if (now_microseconds < asked->next_show_microseconds)
		return;
	asked->next_show_microseconds =
		now_microseconds + (total_bytes > 0 ? BAR_MICROSECONDS : NOTE_MICROSECONDS);
	if (!asked->told_of_download)
		g_message("downloading debug information for %s (%s); " HOW_TO_AVOID, asked->name,
			  total_bytes > 0 ? size_format(total_bytes).text : "size unknown");
	else if (total_bytes <= 0)
		g_message("%s: %s downloaded so far", asked->name, size_format(done_bytes).text);
	asked->told_of_download = true;
	if (total_bytes > 0 && asked->options->progress)
		asked->options->progress(PROGRESS_NAME, done_bytes / 1024, total_bytes / 1024);
}

/* This takes a thread, since some versions of the library do not call back while they wait. */
static void *watch_for_answer(void *data)
{
	const request *asked = data;
	if (!g_async_queue_timeout_pop(asked->answers, SLOW_ANSWER_MICROSECONDS))
		g_message("waiting for a debuginfod server to answer about %s; " HOW_TO_AVOID,
			  asked->name);
	return NULL;
}

static void stop_watching(request *asked)
{
	if (!asked->watcher)
		return;
	g_async_queue_push(asked->answers, asked);
	g_thread_join(g_steal_pointer(&asked->watcher));
}

/* The library also calls this while it waits or cleans its cache. It has no URL at those times. */
static int show_progress(void *client, long done_bytes, long total_bytes)
{
	request *asked = library.get_user_data(client);
	if (library.get_url(client)) {
		stop_watching(asked);
		show_download(asked, done_bytes, total_bytes);
	}
	return 0;
}

static void warn_once_of_failure(const char *name, const char *cause)
{
	static bool warned;
	if (!warned)
		g_warning(
			"cannot download debug information for %s (%s), so names and lines may be "
			"missing; check DEBUGINFOD_URLS",
			name, cause);
	warned = true;
}

char *debuginfod_fetch(const char *build_id, const char *name, const symbols_options *options)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	void *client = urls && urls[0] && load_library() ? library.begin() : NULL;
	if (!client)
		return NULL;

	g_autoptr(GAsyncQueue) answers = g_async_queue_new();
	request asked = { name, options, .answers = answers };
	asked.watcher = g_thread_try_new("debuginfod", watch_for_answer, &asked, NULL);
	library.set_user_data(client, &asked);
	library.set_progressfn(client, show_progress);
	char *path = NULL;
	/* A length of 0 says that the id is text. */
	int fd = library.find_debuginfo(client, build_id, 0, &path);
	stop_watching(&asked);
	library.end(client);
	if (asked.told_of_download && options->progress)
		options->progress(PROGRESS_NAME, 0, 0);
	if (fd < 0) {
		if (fd != -ENOENT)
			warn_once_of_failure(name, g_strerror(-fd));
		else if (asked.told_of_download)
			warn_once_of_failure(name, "the transfer broke off");
		return NULL;
	}
	close(fd);
	return path;
}
