/*
 * Rebuilds a dump's regions from dmprof's own pprof export. Unlike a heap profile, that covers the
 * whole process, and labels each sample with its kind of memory.
 */
#pragma once

#include "run/parse/foreign.h"

/* Adds one sample. Its frames must already be in the profile's addresses. */
void exported_add_sample(dump *loaded, foreign_stack stack, memory_kind kind);

/* Adds the allocator's region, and sets the totals. Call it after foreign_build_rows(). */
void exported_finish(dump *loaded);
