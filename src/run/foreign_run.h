/*
 * Private to run.c. Other profilers keep stacks and mappings in each dump, where dmprof has side
 * files; these functions collect them into a run.
 */
#pragma once

#include "run/run.h"

/* Fills the run's buckets, modules, given names and maps_text from all of its dumps. */
bool foreign_load_series(run *files, GError **error);

/* Fills the run's empty history from the chosen dump, if that counts past allocations. */
bool foreign_load_history(run *files, GError **error);
