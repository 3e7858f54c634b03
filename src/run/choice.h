/* Picks a process and one of its dumps from what the user named. */
#pragma once

#include "run/process.h"

typedef struct {
	const char *process; /* PID, NAME or NAME.PID; NULL for any. */
	const char *at;      /* peak, first, last or a number; NULL for the default. */
	bool is_first_dump;  /* The default is first, not peak. */
	bool starts_series;  /* The dumps after it are read too, so it may be empty. */
} choice_request;

typedef struct {
	GPtrArray *processes; /* Of process: those that fit the request, all surveyed. */
	const process *process;
	size_t dump_index; /* Into the process's dumps; that one is not damaged. */
} choice;

/*
 * path is a dump, which settles it, or a folder. Among several processes the one with the highest
 * peak is taken, with a note. made is to be cleared even after a failure.
 */
bool choice_make(choice *made, const char *path, const choice_request *request, GError **error);
void choice_clear(choice *made);
