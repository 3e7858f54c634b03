/*
 * Decides whether a series rules a leak out. Failing to show a leak is not enough for that, since
 * noise, tall teeth or few samples can hide one.
 */
#pragma once

#include "analysis/fit.h"

#include <stdbool.h>

/*
 * Tells whether the series may still be rising at its end, by at least resolution_bytes.
 * sample_bytes is what one sampled block stands for, or 0 if the sizes are exact.
 */
bool doubt_may_still_rise(stretch moments, double resolution_bytes, double sample_bytes);

/* Returns the most by which the series ever was below an earlier point. */
double doubt_deepest_fall(stretch points);
