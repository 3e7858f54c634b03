/* Writes a size over time for people: as a rate, and as a line of bars. */
#pragma once

#include "analysis/trend.h"
#include "base/size.h"
#include "run/parse/value.h"

enum {
	BAR_LEVELS = 8,
};

/* Returns a rate such as "+1.2 MiB/s", or "" for a trend that neither rises nor shrinks. */
size_text trend_text_rate(trend found, value_id value);

/* Returns the character, in the locale's character set, for a bar of a level below BAR_LEVELS. */
const char *trend_text_bar(long level);

/*
 * Fills two or more cells from count points, of which there is at least one. The first cell is the
 * first point. The others are equal stretches of time, and each gets its highest point, so that no
 * spike is lost.
 */
void trend_text_resample(const double *seconds, const double *amounts, size_t count, double *cells,
			 size_t cell_count);

/* Returns a new line of width bars, from the lowest point to the highest, or all low if is_flat. */
char *trend_text_sparkline(const double *seconds, const double *amounts, size_t count, bool is_flat,
			   size_t width);
