/* Private to run.c: takes from another profiler's dumps what our own runs keep in side files. */
#pragma once

#include "run/run.h"

/* Fills the run's buckets, modules and maps_text. */
bool foreign_load_series(run *opened, GError **error);

/* Fills the run's empty history from the chosen dump, if that counts past allocations. */
bool foreign_load_history(run *opened, GError **error);
