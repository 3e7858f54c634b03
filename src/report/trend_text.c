#include "report/trend_text.h"

#include "query/amount.h"

#include <math.h>

size_text trend_text_rate(trend found, value_id value)
{
	bool has_rate = trend_is_rising(found) || found.verdict == TREND_SHRINKING;
	return has_rate ? amount_format_rate(value, found.bytes_per_second) : (size_text){ "" };
}

const char *trend_text_bar(long level)
{
	static const char *const blocks[BAR_LEVELS] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[BAR_LEVELS] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	return (g_get_charset(NULL) ? blocks : plain)[level];
}

void trend_text_resample(const double *seconds, const double *amounts, size_t count, double *cells,
			 size_t cell_count)
{
	double cell_seconds = (seconds[count - 1] - seconds[0]) / (double)(cell_count - 1);
	for (size_t cell = 0, next = 0; cell < cell_count; cell++) {
		double end = seconds[0] + (double)cell * cell_seconds;
		cells[cell] = -1;
		for (; next < count && (seconds[next] <= end || cell + 1 == cell_count); next++)
			cells[cell] = MAX(cells[cell], amounts[next]);
		if (cells[cell] < 0)
			cells[cell] = amounts[next - 1];
	}
}

char *trend_text_sparkline(const double *seconds, const double *amounts, size_t count, bool is_flat,
			   size_t width)
{
	double lowest = amounts[0], highest = amounts[0];
	for (size_t i = 1; i < count; i++) {
		lowest = MIN(lowest, amounts[i]);
		highest = MAX(highest, amounts[i]);
	}
	g_autofree double *cells = g_new(double, width);
	trend_text_resample(seconds, amounts, count, cells, width);
	GString *line = g_string_new(NULL);
	for (size_t cell = 0; cell < width; cell++) {
		double height = is_flat || highest == lowest
					? 0
					: (cells[cell] - lowest) / (highest - lowest);
		g_string_append(line, trend_text_bar(lround(height * (BAR_LEVELS - 1))));
	}
	return g_string_free(line, FALSE);
}
