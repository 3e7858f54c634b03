/* Loads and unloads plugins, which it finds by its RUNPATH, $ORIGIN. */
#include "crowd.h"

#include <dlfcn.h>
#include <link.h>

typedef void *allocating_function(size_t size_bytes);

static void *load(const char *name, int flags)
{
	void *plugin = dlopen(name, RTLD_NOW | flags);
	if (!plugin)
		fprintf(stderr, "%s\n", dlerror());
	REQUIRE(plugin);
	return plugin;
}

/* Returns where the plugin's function was. */
NAMED void *use_once(const char *name, size_t size_bytes)
{
	void *plugin = load(name, 0);
	allocating_function *allocate = (allocating_function *)dlsym(plugin, "plugin_allocate");
	keep(allocate(size_bytes));
	REQUIRE(dlclose(plugin) == 0);
	return (void *)allocate;
}

static void origin(void)
{
	use_once("first.so", 1000);
	use_once("$ORIGIN/second.so", 2000);
}

static void *reload(void *name)
{
	for (int i = 0; i < 300; i++)
		use_once(name, 10);
	return NULL;
}

static void during_dumps(void)
{
	crowd_start(2);
	pthread_t other = thread_start(reload, "first.so");
	reload("second.so");
	thread_join(other);
	crowd_stop();
}

static void replaced(void)
{
	/* The runtime's own mappings may take the place that a plugin left, but not every time. */
	int replacements = 0;
	void *last = NULL;
	for (size_t i = 0; i < 10; i++) {
		void *place = use_once(i % 2 ? "second.so" : "first.so", i % 2 ? 2000 : 1000);
		replacements += place == last;
		last = place;
	}
	REQUIRE(replacements > 0);
}

NAMED int in_callback(struct dl_phdr_info *module, size_t module_bytes, void *data)
{
	(void)module, (void)module_bytes, (void)data;
	free(keep(memset(keep(malloc(8 * MIB)), 1, 8 * MIB)));
	keep(malloc(10));
	return 1;
}

static void iterating(void)
{
	pthread_t other = thread_start(reload, "first.so");
	for (int i = 0; i < 20; i++)
		dl_iterate_phdr(in_callback, NULL);
	thread_join(other);
}

static void with_tls(void)
{
	for (int i = 0; i < 10; i++) {
		void *plugin = load("first.so", 0);
		void *(*use_tls)(void *) = (void *(*)(void *))dlsym(plugin, "plugin_use_tls");
		pthread_t thread = thread_start(use_tls, NULL);
		use_tls(NULL);
		thread_join(thread);
		REQUIRE(dlclose(plugin) == 0);
	}
}

/* Such a plugin calls libc's allocator directly, and blocks cross in both directions. */
NAMED void deep_binding(void)
{
	void *plugin = load("first.so", RTLD_DEEPBIND);
	allocating_function *allocate = (allocating_function *)dlsym(plugin, "plugin_allocate");
	void (*release)(void *) = (void (*)(void *))dlsym(plugin, "plugin_free");
	for (size_t i = 1; i < 1000; i++) {
		release(keep(malloc(i * 13)));
		free(allocate(i * 7));
	}
	use_once("second.so", 2000);
}

static void cxx_plugin(void)
{
	void *plugin = load("operators.so", 0);
	((void (*)(void))dlsym(plugin, "plugin_run"))();
}

CASES({ "origin", origin }, { "during-dumps", during_dumps }, { "replaced", replaced },
      { "iterating", iterating }, { "tls", with_tls }, { "deep-binding", deep_binding },
      { "cxx-plugin", cxx_plugin })
