/*
 * Holds memory in the way that its first argument names, prints its pid, and waits for its input to
 * end. With a second argument, it also makes the change to its code that dmprof advises.
 *   holes    frees 64 MiB of blocks below one that it keeps
 *   tops     eight threads each use a buffer of 8 MiB, after glibc has raised its mmap threshold
 *   sockets  fills TCP and Unix sockets that nobody reads, and also prints what the kernel has
 * queued copies   a worker writes to a table that it inherits, and exits at once
 */
#include "runtime/dmprof.h"

#include <arpa/inet.h>
#include <dlfcn.h>
#include <linux/sockios.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	MIB = 1 << 20,
	BLOCKS = 16384,
	THREADS = 8,
	PAIRS = 16,
};

static bool takes_advice;
static char *volatile kept;
static pthread_barrier_t all_filled;

static char *fill(size_t size_bytes)
{
	return kept = memset(malloc(size_bytes), 1, size_bytes);
}

static void leave_holes(void)
{
	static char *blocks[BLOCKS];
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = fill(4096);
	for (int i = 0; i < BLOCKS - 1; i++)
		free(blocks[i]);
	if (!takes_advice)
		return;
#ifndef STATIC
	void (*release)(void) =
		(void (*)(void))dlsym(RTLD_DEFAULT, "MallocExtension_ReleaseFreeMemory");
	void (*collect)(bool) = (void (*)(bool))dlsym(RTLD_DEFAULT, "mi_collect");
	if (release)
		release();
	if (collect)
		collect(true);
#endif
	malloc_trim(0);
}

static void *use_buffer(void *unused)
{
	char *buffer = fill((size_t)8 * MIB);
	pthread_barrier_wait(&all_filled);
	free(buffer);
	return unused;
}

static void leave_tops(void)
{
	pthread_t threads[THREADS];
	free(fill((size_t)9 * MIB));
	pthread_barrier_init(&all_filled, NULL, THREADS);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, use_buffer, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static long fill_socket(int fd)
{
	static char rows[1 << 16];
	long sent_bytes = 0;
	for (long length; (length = send(fd, rows, sizeof(rows), MSG_DONTWAIT)) > 0;)
		sent_bytes += length;
	return sent_bytes;
}

static void cap(int fd)
{
	for (int i = 0; takes_advice && i < 2; i++)
		setsockopt(fd, SOL_SOCKET, i ? SO_SNDBUF : SO_RCVBUF, &(int){ 8192 }, sizeof(int));
}

static long fill_sockets(void)
{
	struct sockaddr_in at = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	cap(listener);
	if (bind(listener, (void *)&at, sizeof(at)) || listen(listener, 1) ||
	    getsockname(listener, (void *)&at, &(socklen_t){ sizeof(at) }))
		abort();
	long queued_bytes = 0;
	for (int i = 0; i < PAIRS; i++) {
		int client = socket(AF_INET, SOCK_STREAM, 0), pair[2], charged_bytes;
		cap(client);
		if (connect(client, (void *)&at, sizeof(at)) ||
		    socketpair(AF_UNIX, SOCK_STREAM, 0, pair))
			abort();
		queued_bytes += fill_socket(accept(listener, NULL, NULL));
		cap(pair[0]);
		fill_socket(pair[0]);
		ioctl(pair[0], SIOCOUTQ, &charged_bytes);
		queued_bytes += charged_bytes;
		dmprof_dump("step");
	}
	return queued_bytes;
}

static char *load_table(void)
{
	return memset(malloc((size_t)32 * MIB), 1, (size_t)32 * MIB);
}

static void copy_in_worker(void)
{
	char *table = load_table();
	dmprof_dump("loaded");
	if (fork() == 0) {
		if (!takes_advice)
			memset(table, 2, (size_t)16 * MIB);
		exit(0);
	}
	wait(NULL);
	fill((size_t)8 * MIB);
}

int main(int argc, char **argv)
{
	takes_advice = argc > 2;
	long queued_bytes = 0;
	if (strcmp(argv[1], "holes") == 0)
		leave_holes();
	else if (strcmp(argv[1], "tops") == 0)
		leave_tops();
	else if (strcmp(argv[1], "sockets") == 0)
		queued_bytes = fill_sockets();
	else
		copy_in_worker();
	printf("%d\n%ld\n", getpid(), queued_bytes);
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}
