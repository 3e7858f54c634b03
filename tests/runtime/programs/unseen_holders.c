/* Blocks that only seem to be lost, beside 100 of 1,000 bytes that are. */
#include "cases.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

static void *volatile blocks[100];
static __thread void *volatile cache;
static pthread_barrier_t barrier;

NAMED void lose(void)
{
	for (int i = 0; i < 100; i++)
		keep(memset(keep(malloc(1000)), 1, 1000));
	keep(NULL);
}

static void free_through(const char *library, int flags, const char *name)
{
	for (int i = 0; i < 100; i++)
		blocks[i] = malloc(10000);
	void *handle = dlopen(library, RTLD_NOW | flags);
	REQUIRE(handle);
	void (*release)(void *) = (void (*)(void *))dlsym(handle, name);
	lose();
	for (int i = 0; i < 100; i++) {
		release(blocks[i]);
		blocks[i] = NULL;
	}
}

static void deep_binding(void)
{
	free_through("first.so", RTLD_DEEPBIND, "plugin_free");
}

static void libc_by_name(void)
{
	free_through("libc.so.6", 0, "free");
}

static void *hold(void *data)
{
	void *volatile buffer = malloc(MIB);
	cache = malloc(64 * KIB);
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	free(buffer);
	free(cache);
	return data;
}

/* The child's own thread takes over the stack of the one that was left behind. */
static void fork_beside_thread(void)
{
	pthread_t thread;
	pthread_barrier_init(&barrier, NULL, 2);
	REQUIRE(pthread_create(&thread, NULL, hold, NULL) == 0);
	pthread_barrier_wait(&barrier);
	if (fork() == 0) {
		REQUIRE(pthread_create(&thread, NULL, keep, NULL) == 0);
		pthread_join(thread, NULL);
		lose();
		exit(0);
	}
	REQUIRE(wait(NULL) > 0);
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
}

CASES({ "deep-binding", deep_binding }, { "libc-by-name", libc_by_name },
      { "fork", fork_beside_thread })
