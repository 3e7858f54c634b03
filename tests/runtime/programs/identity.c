/* Programs that run as root, and take another user's ids for a time or for good. */
#include "cases.h"

#include <dirent.h>
#include <dlfcn.h>
#include <grp.h>
#include <pthread.h>

enum {
	NOBODY = 65534
};

NAMED void as_other_user(void)
{
	keep(memset(malloc(MIB), 1, MIB));
	usleep(500000);
}

/*
 * Returns the id of the newest thread, and requires every thread to have this line in its status.
 */
static long newest_thread(const char *line)
{
	long newest = 0;
	/* Unlike readdir, this shows the runtime's thread. */
	struct dirent **tasks;
	int count = scandir("/proc/self/task", &tasks, NULL, NULL);
	REQUIRE(count > 2);
	for (int i = 0; i < count; i++) {
		const struct dirent *task = tasks[i];
		char path[300], text[4096];
		snprintf(path, sizeof(path), "/proc/self/task/%s/status", task->d_name);
		REQUIRE(task->d_name[0] == '.' ||
			strstr(read_proc_file(path, text, sizeof(text)), line));
		newest = strtol(task->d_name, NULL, 10);
	}
	return newest;
}

static volatile int has_switched;

static void *check_user(void *user)
{
	while (!has_switched)
		usleep(1000);
	REQUIRE(geteuid() == (size_t)user);
	return NULL;
}

static void switch_often(void)
{
	long before = newest_thread("");
	for (int i = 0; i < 1000; i++) {
		REQUIRE(setgroups(0, NULL) == 0 && setegid(NOBODY) == 0 && seteuid(NOBODY) == 0);
		REQUIRE(geteuid() == NOBODY && seteuid(1) == -1 && errno == EPERM);
		REQUIRE(setresuid(-1, 0, -1) == 0 && setregid(-1, 0) == 0);
	}
	/* No thread had to be started again. */
	REQUIRE(newest_thread("") == before);
	REQUIRE(seteuid(NOBODY) == 0);
	as_other_user();
	REQUIRE(seteuid(0) == 0);
}

static void switch_among_threads(void)
{
	pthread_t thread;
	REQUIRE(seteuid(1) == 0 && pthread_create(&thread, NULL, check_user, (void *)NOBODY) == 0);
	for (int i = 0; i < 10; i++)
		REQUIRE(seteuid(0) == 0 && setegid(NOBODY) == 0 && seteuid(NOBODY) == 0);
	has_switched = 1;
	as_other_user();
	pthread_join(thread, NULL);
}

/* No thread may keep what the program has given up. */
static void switch_then_drop(void)
{
	REQUIRE(setegid(NOBODY) == 0 && seteuid(NOBODY) == 0);
	REQUIRE(setresgid(NOBODY, NOBODY, NOBODY) == 0 && setresuid(NOBODY, NOBODY, NOBODY) == 0);
	newest_thread("Uid:\t65534\t65534\t65534\t65534\nGid:\t65534\t65534\t65534\t65534");
	newest_thread("CapPrm:\t0000000000000000");
	as_other_user();
}

/*
 * glibc aborts if a change fails for one thread and not for another. A call through an older
 * pointer passes no hook, and neither does one that comes just as a detach ends.
 */
static void switch_past_hook(void)
{
	__typeof__(&setgroups) direct = dlsym(RTLD_DEFAULT, "setgroups");
	setlinebuf(stdout);
	printf("%d\n", getpid());
	for (char line[16]; fgets(line, sizeof(line), stdin); puts("switched")) {
		REQUIRE(seteuid(NOBODY) == 0);
		REQUIRE(direct(0, NULL) == -1 && errno == EPERM);
		REQUIRE(seteuid(0) == 0 && direct(0, NULL) == 0);
	}
}

CASES({ "often", switch_often }, { "threads", switch_among_threads }, { "drop", switch_then_drop },
      { "past-hook", switch_past_hook })
