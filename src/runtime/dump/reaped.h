/*
 * Remembers how the children that the program has waited for ended. A child that took no last dump
 * could not say so itself, and then its parent's .status file is the only record.
 */
#pragma once

#include "capture/sys/output.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
	REAPED_TEXT_BYTES = 2000 /* The most that reaped_write() writes. */
};

/* Notes the status of a child that has ended, as wait(2) gives it. Safe in a signal handler. */
void reaped_note(pid_t child, int wait_status);

/* Whether a child has been noted since the last reaped_write(). */
bool reaped_has_news(void);

/* Writes a Reaped line for each of the latest children. */
void reaped_write(output *out);

/* Forgets them all, for a new run. */
void reaped_forget(void);
