/*
 * glibc gives each thread that calls malloc an arena, whose 64 MiB of address space it never gives
 * back. So the stub has its threads borrow an arena that the process has already. This finds one.
 */
#pragma once

#include "capture/stop/tracee.h"
#include "control/inject/target.h"

/* Learns from a stopped thread how to find the variables of those that are not. */
void malloc_arena_locate_threads(target *process, const tracee *stopped);

/* Sets process->arena. Returns false if no thread has an arena, as under another allocator. */
bool malloc_arena_find(target *process);
