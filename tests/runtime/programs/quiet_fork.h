/* A fork for programs that check that no ignored signal interrupts one of their threads. */
#pragma once

#include "cases.h"

#include <gnu/libc-version.h>

/*
 * From 2.41, glibc blocks all signals inside fork. If the child signals its parent or ends at that
 * time, the kernel keeps the signal though it is ignored, and interrupts another thread with it.
 * That happens without dmprof too, so on those versions the child waits until fork has returned.
 */
static inline pid_t quiet_fork(void)
{
	if (strverscmp(gnu_get_libc_version(), "2.41") < 0)
		return fork();

	int ends[2];
	char byte = 0;
	REQUIRE(pipe(ends) == 0);
	pid_t child = fork();
	REQUIRE(child == 0 || write(ends[1], &byte, 1) == 1);
	close(ends[1]);
	REQUIRE(child != 0 || read(ends[0], &byte, 1) == 1);
	close(ends[0]);
	return child;
}
