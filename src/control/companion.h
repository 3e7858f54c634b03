/*
 * A process that works beside the one that started it, and may outlive it. The starter can go on to
 * exec a program, which will not notice the companion: it is no child of the program's, is in
 * another session, takes no signal but SIGKILL and SIGSTOP, and shares only stderr.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct companion companion;

/* Tells whether a companion would not become our child, as it does if we adopt orphans. */
bool companion_can_be_apart(void);

/*
 * Runs work in a new companion, which then exits. Returns its pid, or -1 with an error. Call it
 * before any thread is started.
 */
pid_t companion_start(void (*work)(companion *self, void *data), void *data, GError **error);

/* Waits for this long at most, and tells whether the starter has ended. */
bool companion_await_end(companion *self, int milliseconds);

/* Gives up stderr if the starter has closed it, so that the reader of a pipe sees its end. */
void companion_follow_stderr(companion *self);
void companion_drop_stderr(void);
