/* --keep: saves under PREFIX.pre/ what symbolizing needs, where locate.c looks first. */
#pragma once

#include "symbols/symbols.h"

/* Saves every module that can be found, whichever addresses have been asked so far. */
bool keep_run(const code_map *code, const symbols_options *options, GError **error);

/* Saves only the text of the process's perf map. */
bool keep_perf_map(const code_map *code, GBytes *map, GError **error);
