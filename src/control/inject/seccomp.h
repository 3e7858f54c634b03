/* Reads a thread's seccomp filters, to learn whether they allow what attaching will make it do. */
#pragma once

#include <sys/types.h>

/*
 * Returns why a stopped thread's filters are not known to allow every call of the stub, the loader
 * and the runtime, as a clause that follows "which". Returns NULL if they do allow them.
 */
char *seccomp_find_obstacle(pid_t tid);
