/*
 * A process cannot tell whether a signal was sent to it alone, or to its whole process group or
 * cgroup. The witness is a child that stands beside the command and reports the signals that it
 * gets. Nobody sends it a signal of its own, so what reaches it has reached the command too.
 */
#pragma once

#include <glib.h>
#include <signal.h>

typedef struct {
	pid_t pid;
	int socket; /* Readable when there is a report; -1 if there is no witness. */
} witness;

/* Call it with all signals blocked. arguments are the command's. */
witness witness_start(char **arguments);
void witness_end(witness *child);

/* Adds to counts, which is indexed by signal number, all that the witness has got by now. */
void witness_collect(witness *child, unsigned counts[NSIG]);
