/* Runs a command as if nothing stood between it and whoever ran us. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* The exit statuses for a command that could not be run, which are those of env(1). */
enum {
	LAUNCH_FAILED = 125,
	LAUNCH_CANNOT_RUN = 126,
	LAUNCH_NOT_FOUND = 127
};

typedef struct {
	pid_t pid;
	int wait_status;
	int failure; /* The status to exit with, if launch_run() failed. */
} launch_result;

/*
 * Tells whether a service manager has started us, and so gives sockets to our pid, or takes
 * notifications only from it.
 */
bool launch_is_main_process(void);

/* Replaces this process with the command. If that fails, returns one of the statuses above. */
int launch_in_place(char **arguments, char **environment, GError **error);

/*
 * Runs the command as a child, passes on the signals that only we get, and waits for it to end.
 * Afterwards stderr is still ours, and stdout if keeps_stdout. The other standard descriptors are
 * /dev/null, and the rest are closed.
 * Returns false, with an error and result->failure, if the command could not be run.
 */
bool launch_run(char **arguments, char **environment, bool keeps_stdout, launch_result *result,
		GError **error);

/* Returns the command's exit status, or dies of the signal that it died of. */
int launch_end_alike(const launch_result *result);
