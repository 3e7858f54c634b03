/*
 * Programs with one planted cause of memory use each. "planted NAME [TICKS]" sets one up, prints
 * "ready", and then works in ticks of 20 ms: that many, or for five minutes.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KIB 1024L
#define MIB (1024 * KIB)

static void *volatile kept[1 << 16], *volatile last;
static long tick;

static void parse_request(void)
{
	for (int i = 0; i < 20; i++)
		last = memset(malloc(800), 1, 800);
}

static void read_settings(void)
{
	for (int i = 0; i < 3000; i++)
		last = memset(malloc(4000), 1, 4000);
	for (int i = 0; i < 1000; i++)
		kept[i] = memset(calloc(1, 4000), 1, 4000);
}

static void load_table(void)
{
	for (int i = 0; i < 10000; i++)
		kept[i] = memset(malloc(4000), 1, 4000);
}

static void note_client(void)
{
	kept[10000 + tick] = memset(malloc(1000), 1, 1000);
}

static void *do_job(void *unused)
{
	return unused;
}

static void start_job(void)
{
	pthread_t thread;
	if (tick % 2 == 0)
		pthread_create(&thread, NULL, do_job, NULL);
}

static void *wait_with_deep_stack(void *started)
{
	char buffer[256 * KIB];
	last = memset(buffer, 1, sizeof(buffer));
	pthread_barrier_wait(started);
	pause();
	return last = NULL;
}

static void run_threads(void *(*work)(void *), int count)
{
	static pthread_barrier_t started;
	pthread_barrier_init(&started, NULL, count + 1);
	pthread_t thread;
	for (int i = 0; i < count; i++)
		pthread_create(&thread, NULL, work, &started);
	pthread_barrier_wait(&started);
}

static void start_pool(void)
{
	run_threads(wait_with_deep_stack, 120);
}

static void map_segment(void)
{
	memset(mmap(NULL, 32 * KIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
	       32 * KIB);
}

static void keep_one_in_eight(void)
{
	for (int i = 0; i < 65536; i++)
		kept[i] = memset(malloc(500), 1, 500);
	for (int i = 0; i < 65536; i++)
		if (i % 8)
			free(kept[i]);
}

static void free_all_but_last(void)
{
	load_table();
	last = malloc(4000);
	for (int i = 0; i < 10000; i++)
		free(kept[i]);
}

/* The threads take turns, so one arena would do for all. Each keeps one block at its end. */
static void *handle_burst(void *finished)
{
	static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&turn);
	for (int i = 0; i <= 1000; i++)
		kept[i] = memset(malloc(4000), 1, 4000);
	for (int i = 0; i < 1000; i++)
		free(kept[i]);
	pthread_mutex_unlock(&turn);
	pthread_barrier_wait(finished);
	pause();
	return NULL;
}

static void burst_in_threads(void)
{
	run_threads(handle_burst, 8);
}

/* Returns true in the child, which ends with its parent. */
static bool fork_child(void)
{
	return fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

static bool is_worker;

static void fork_workers(void)
{
	load_table();
	for (int i = 0; i < 2 && !is_worker; i++)
		is_worker = fork_child();
}

static void count_uses(void)
{
	for (long i = tick * 8; is_worker && i < tick * 8 + 8; i++)
		++*(char *)kept[i % 10000];
}

static void start_helper(void)
{
	if (tick % 20 || !fork_child())
		return;
	last = memset(malloc(MIB), 1, MIB);
	pause();
}

static void spool_upload(void)
{
	static char upload[64 * KIB];
	char path[] = "/dev/shm/upload-XXXXXX";
	static int fd;
	if (!fd && (fd = mkstemp(path)) >= 0)
		unlink(path);
	if (write(fd, upload, sizeof(upload)) < 0)
		abort();
}

static void share_frames(void)
{
	int fd = memfd_create("frames", 0);
	if (ftruncate(fd, 40 * MIB) != 0)
		abort();
	memset(mmap(NULL, 40 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0), 1, 40 * MIB);
}

/* The clients never read. */
static void relay_to_slow_clients(void)
{
	static char rows[64 * KIB];
	struct sockaddr_in at = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t length = sizeof(at);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&at, length) || getsockname(listener, (void *)&at, &length) ||
	    listen(listener, 8))
		abort();
	for (long sent = 0, count; sent < 30 * MIB;) {
		if (connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&at, length))
			abort();
		int peer = accept(listener, NULL, NULL);
		while ((count = send(peer, rows, sizeof(rows), MSG_DONTWAIT)) > 0)
			sent += count;
	}
}

static void sort_in_memory(void)
{
	last = memset(malloc(60 * MIB), 1, 60 * MIB);
	usleep(200000);
	free(last);
}

static void export_once(void)
{
	if (tick != 40)
		return;
	sort_in_memory();
	sleep(3);
}

static void queue_until_killed(void)
{
	kept[tick] = memset(malloc(300 * KIB), 1, 300 * KIB);
	if (tick == 130)
		raise(SIGKILL);
}

/* A full cache of 4 MiB, which replaces its entries. */
static void replace_entries(void)
{
	for (long i = tick * 2; i < tick * 2 + 2; i++) {
		free(kept[i % 1000]);
		kept[i % 1000] = memset(malloc(4000), 1, 4000);
	}
}

static void fill_cache(void)
{
	for (tick = 0; tick < 500; tick++)
		replace_entries();
}

static const struct {
	const char *name;
	void (*set_up)(void), (*work)(void);
} programs[] = {
	{ "lost", NULL, parse_request },
	{ "lost-once", read_settings, NULL },
	{ "slow", load_table, note_client },
	{ "unjoined", NULL, start_job },
	{ "stacks", start_pool, NULL },
	{ "mappings", NULL, map_segment },
	{ "fragmented", keep_one_in_eight, NULL },
	{ "free", free_all_but_last, NULL },
	{ "arenas", burst_in_threads, NULL },
	{ "copying", fork_workers, count_uses },
	{ "helpers", NULL, start_helper },
	{ "deleted", NULL, spool_upload },
	{ "shared", share_frames, NULL },
	{ "sockets", relay_to_slow_clients, NULL },
	{ "holder", load_table, NULL },
	{ "peak", NULL, export_once },
	{ "past-peak", sort_in_memory, NULL },
	{ "killed", NULL, queue_until_killed },
	{ "cache", fill_cache, replace_entries },
};

/* Ticks that the machine's load has delayed are made up for. */
static void work_in_ticks(void (*work)(void), long count)
{
	struct timespec next;
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (tick = 0; tick < count; tick++) {
		if (work)
			work();
		next.tv_nsec += 20000000;
		next.tv_sec += next.tv_nsec / 1000000000;
		next.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(programs) / sizeof(*programs); i++) {
		if (strcmp(argv[1], programs[i].name) != 0)
			continue;
		if (programs[i].set_up)
			programs[i].set_up();
		fputs("ready\n", stderr);
		work_in_ticks(programs[i].work, argc > 2 ? strtol(argv[2], NULL, 10) : 15000);
		return 0;
	}
	return 2;
}
