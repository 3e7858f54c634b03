/*
 * Gives Ruby a thread that sleeps until dmprof has stopped it and let it go. An exit handler, which
 * is older than dmprof's and so runs after the last dump, waits for that thread.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static pthread_t thread;

static void *await_interruption(void *unused)
{
	sigset_t all;
	sigfillset(&all);
	sigsuspend(&all);
	return unused;
}

static void join(int status, void *unused)
{
	(void)status, (void)unused;
	if (pthread_join(thread, NULL) == 0)
		puts("joined");
}

__attribute__((constructor)) static void start(void)
{
	if (strcmp(program_invocation_short_name, "ruby") == 0 &&
	    pthread_create(&thread, NULL, await_interruption, NULL) == 0)
		on_exit(join, NULL);
}
