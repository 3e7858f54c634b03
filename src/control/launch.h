/* Runs a command as if nothing stood between it and whoever ran us. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* As for env(1). */
enum {
	LAUNCH_FAILED = 125,
	LAUNCH_CANNOT_RUN = 126,
	LAUNCH_NOT_FOUND = 127
};

typedef struct {
	pid_t pid;
	int wait_status;
	int failure; /* One of the above, if launch_run() failed. */
} launch_result;

/* Becomes the command. Returns only if that fails, with one of the statuses above. */
int launch_in_place(char **arguments, char **environment, GError **error);

/*
 * Waits for the command, and passes on the signals that are sent to us. Afterwards stderr is our
 * only open descriptor, and stdin and stdout are /dev/null.
 */
bool launch_run(char **arguments, char **environment, launch_result *result, GError **error);

/* Returns the command's exit status, or dies of the signal that it died of. */
int launch_end_alike(const launch_result *result);
