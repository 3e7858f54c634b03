/* Private to the answer: merges, thins and sorts the findings of a run's processes. */
#pragma once

#include "findings/findings.h"

/* Each array of findings that these are given owns its elements. */

/* Makes one of each set of findings that say the same of several processes, and names those. */
void ranking_merge(GPtrArray *findings, bool names_processes);

/* Leaves out what is too small to explain a total, or repeats a cause, and sorts the rest. */
void ranking_sort(GPtrArray *findings, int64_t total_bytes);

/* Tells whether a finding says that something is wrong, and not only where the memory is. */
bool finding_is_alarm(const finding *found);

/* Tells whether a finding only says what limits the others. */
bool finding_is_caveat(const finding *found);
