#include "base/size.h"

#include <glib.h>
#include <math.h>

static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

static size_text format_with(const char *gain_sign, int64_t size_bytes)
{
	const char *sign = size_bytes > 0 ? gain_sign : "";
	double amount = (double)size_bytes;
	size_t unit = 0;
	/* Not 1024, as that would let rounding print 1024.0 KiB. */
	for (; fabs(amount) >= 1023.95; unit++)
		amount /= 1024;
	size_text size;
	g_snprintf(size.text, sizeof(size.text), "%s%.*f %s", sign, unit > 0, amount, units[unit]);
	return size;
}

size_text size_format(int64_t size_bytes)
{
	return format_with("", size_bytes);
}

size_text size_format_change(int64_t size_bytes)
{
	return format_with("+", size_bytes);
}
