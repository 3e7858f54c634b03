/*
 * When a run's process lived and who owned it. Files that carry no id, such as perf maps and
 * binaries without a build id, are matched to a run by these facts.
 */
#pragma once

#include "run/parse/code_map.h"

#include <sys/types.h>

/* File times come from a clock that lags by up to a tick. */
#define FILE_CLOCK_SLACK_SECONDS 0.02

typedef struct {
	double start_seconds; /* Unix time; that of the last dump where the run does not say. */
	bool has_ended;       /* The last dump was taken at an exit or exec. */
	uid_t owner;
} lifetime;

/* Reads these facts from the process's last readable dump. */
lifetime lifetime_of(const code_map *code);

/* Returns the start alone, which is faster when it is asked for again. */
double lifetime_start_seconds(const code_map *code);
