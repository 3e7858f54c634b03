/* libdebuginfod is loaded on demand, as libdw does it: linked, it slows every command's start. */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <glib.h>
#include <stdbool.h>
#include <unistd.h>

static void *load_library(void)
{
	static bool tried;
	static void *library;
	if (tried)
		return library;
	tried = true;
	library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	if (!library)
		g_warning("DEBUGINFOD_URLS is set, but %s", dlerror());
	return library;
}

char *debuginfod_fetch(const char *build_id)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	void *library = urls && urls[0] ? load_library() : NULL;
	if (!library)
		return NULL;

	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	int (*find)(void *, const char *, int, char **) =
		dlsym(library, "debuginfod_find_debuginfo");
	void (*end)(void *) = dlsym(library, "debuginfod_end");
	void *client = begin();
	if (!client)
		return NULL;

	char *path = NULL;
	/* A length of 0 says that the id is text. */
	int fd = find(client, build_id, 0, &path);
	end(client);
	if (fd < 0)
		return NULL;
	close(fd);
	return path;
}
