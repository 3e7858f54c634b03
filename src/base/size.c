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

size_text size_format_count(int64_t count, bool is_change)
{
	size_text digits, grouped = { "" };
	g_snprintf(digits.text, sizeof(digits.text), "%" G_GINT64_FORMAT, ABS(count));
	char *out = grouped.text;
	if (count < 0 || (count > 0 && is_change))
		*out++ = count < 0 ? '-' : '+';
	for (size_t i = 0, length = strlen(digits.text); i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[i];
	}
	return grouped;
}
