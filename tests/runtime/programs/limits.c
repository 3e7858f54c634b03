/* Programs that use nearly all that a limit allows. Each case takes an amount. */
#include "cases.h"

#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

static long amount(void)
{
	return strtol(case_arguments[0], NULL, 10);
}

static void set_limit(int resource, rlim_t value)
{
	REQUIRE(setrlimit(resource, &(struct rlimit){ value, value }) == 0);
}

NAMED void fill_by_malloc(void)
{
	for (long i = 0; i < amount() * 16; i++)
		REQUIRE(keep(malloc(65520)));
}

static void fill_by_other_calls(void)
{
	void *block = NULL;
	for (long i = 0; i < amount() * 4; i++) {
		REQUIRE(keep(calloc(1, 65520)) && posix_memalign(&block, 64, 65400) == 0);
		REQUIRE(keep(realloc(malloc(10), 65520)));
		REQUIRE(mmap(NULL, 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0) != MAP_FAILED);
	}
}

static volatile int is_full;
static pthread_barrier_t has_arenas;

static void *churn_until_full(void *data)
{
	free(keep(malloc(100)));
	pthread_barrier_wait(&has_arenas);
	while (!is_full) {
		free(keep(malloc(100)));
		munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
	}
	return data;
}

/*
 * Other threads are inside the hooks when the runtime unmaps its tables. It then forks and goes on.
 */
static void fill_among_threads(void)
{
	pthread_t threads[4];
	pthread_barrier_init(&has_arenas, NULL, COUNT_OF(threads) + 1);
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		REQUIRE(pthread_create(&threads[i], NULL, churn_until_full, NULL) == 0);
	pthread_barrier_wait(&has_arenas);
	/* Any limit makes the runtime give up most of its signal stack, which would be room to
	 * spare. */
	set_limit(RLIMIT_AS, 1L << 46);
	char text[128];
	long used_bytes =
		strtol(read_proc_file("/proc/self/statm", text, sizeof(text)), NULL, 10) * 4096;
	/* There is no room to spare, so the blocks fit only if the runtime gives up its own. */
	set_limit(RLIMIT_AS, used_bytes + amount() * MIB);
	fill_by_malloc();
	is_full = 1;
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		pthread_join(threads[i], NULL);
	int status = 1;
	if (fork() == 0) {
		churn(100);
		exit(0);
	}
	REQUIRE(wait(&status) > 0 && status == 0);
}

/* A request that no limit would have allowed is no reason to stop recording. */
static void ask_too_much(void)
{
	set_limit(RLIMIT_AS, 1024L * MIB);
	REQUIRE(!keep(malloc(opaque(2048L * MIB))));
	fill_by_malloc();
}

static long locked_kib(void)
{
	char text[4096];
	return strtol(strstr(read_proc_file("/proc/self/status", text, sizeof(text)), "VmLck:") + 6,
		      NULL, 10);
}

static void lock_and_fill(void)
{
	keep(malloc(100));
	REQUIRE(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
	for (long i = 0; i < amount() * 256; i++)
		REQUIRE(keep(malloc(4080)));
	if (case_arguments[1])
		printf("%ld\n", locked_kib());
}

static void lock_too_much(void)
{
	keep(malloc(amount() * MIB));
	REQUIRE(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && locked_kib() == 0);
}

static void start_workers(int spawns)
{
	int ends[2];
	char byte;
	set_limit(RLIMIT_NPROC, amount() + 1 + (amount() + 20) / 20);
	REQUIRE(pipe2(ends, O_CLOEXEC) == 0 && dup2(ends[0], STDIN_FILENO) == 0);
	for (long i = 0; i < amount(); i++) {
		pid_t child = 1;
		REQUIRE(spawns ? posix_spawnp(&child, "cat", NULL, NULL, (char *[]){ "cat", NULL },
					      environ) == 0
			       : (child = fork()) >= 0);
		if (!child) {
			close(ends[1]);
			_exit((int)read(STDIN_FILENO, &byte, 1));
		}
		usleep(5000);
	}
	close(ends[1]);
	while (wait(NULL) > 0)
		;
}

static void fork_workers(void)
{
	start_workers(0);
}

static void spawn_workers(void)
{
	start_workers(1);
}

/* The next dump fails, and raises SIGXFSZ. The parent of vfork then waits as if for a disk. */
static void vfork_with_small_files(void)
{
	REQUIRE(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 100, 100 }) == 0);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (vfork() == 0) {
		usleep(700000);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
}

CASES({ "small-files", vfork_with_small_files }, { "malloc", fill_by_malloc },
      { "other-calls", fill_by_other_calls }, { "threads", fill_among_threads },
      { "too-much", ask_too_much }, { "lock", lock_and_fill }, { "lock-too-much", lock_too_much },
      { "fork", fork_workers }, { "spawn", spawn_workers })
