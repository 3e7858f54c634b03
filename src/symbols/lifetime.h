/* When a run's process lived, and whose it was: the test for files that carry no id. */
#pragma once

#include "run/code_map.h"

#include <sys/types.h>

/* File times come from a clock that lags by up to a tick. */
#define FILE_CLOCK_SLACK_SECONDS 0.02

typedef struct {
	double start_seconds; /* Unix time; that of the last dump where the run does not say. */
	bool has_ended;       /* With its last dump. */
	uid_t owner;
} lifetime;

/* Reads the head of the last dump. */
lifetime lifetime_of(const code_map *code);
