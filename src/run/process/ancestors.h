/*
 * A forked child's run may leave out the stacks that its parent had written before the fork. This
 * finds them in the parent's side files, and in those that the parent builds on in turn.
 */
#pragma once

#include "run/process/process.h"

typedef bool ancestors_parser(void *target, cursor at, GError **error);

/*
 * Passes parse each part of the side files with this suffix that a process builds on, oldest first.
 * meta is that of any of its dumps. Fails with ERROR_EMPTY if a file is missing.
 */
bool ancestors_read(const process *found, const dump_meta *meta, const char *suffix,
		    ancestors_parser *parse, void *target, GError **error);
