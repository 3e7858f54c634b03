/* Chooses among a followed folder's processes on the user's behalf. */
#pragma once

#include "run/process/choice.h"

/*
 * While the folder is being written, returns a process that should be shown in place of the chosen
 * one, or NULL. That is the one with the highest peak, as elsewhere, if it is higher by a margin.
 * But an image that called exec gives way to its successor, and an old recording to one that is
 * running. Unless wanted is NULL, only the processes that match it count.
 */
const process *processes_find_better(const choice *made, const char *wanted);

/* Tells whether a folder has no run yet, or has a process that is running. */
bool processes_may_come(const char *folder);

/* Returns a new phrase on the whole service, or NULL if the folder has only one process. */
char *processes_describe_service(const choice *made);

/* If the chosen process has ended, returns the one that has dumped last since, or NULL. */
const process *processes_find_successor(const choice *made, const char *wanted);
