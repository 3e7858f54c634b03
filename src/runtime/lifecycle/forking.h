/* Carries the runtime through fork: the child begins a run of its own, with a helper of its own. */
#pragma once

#include "runtime/core/runtime.h"

/* Registers the handlers of fork. has_own_malloc is as for lifecycle_start(). */
void forking_start(bool has_own_malloc);

/* Makes every subsystem forget the parent. process_start() takes it. */
void forking_become_child(void);

/* Call it when libc's fork has returned, in parent and child alike. */
void forking_finish(void);

/* Whether the process is a child that has done little since it was forked, and has no dump. */
bool forking_is_idle_child(void);

/*
 * Does the work that was left for one of the program's threads. free calls it while that is wanted.
 */
void forking_visit(uintptr_t caller_pc);
