#include "ledger/size.h"

#include "run/cursor.h"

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

static bool parse_unit(const char *text, unsigned *shift)
{
	for (size_t unit = 0; unit < G_N_ELEMENTS(units); unit++) {
		*shift = 10 * unit;
		if (!*text || g_ascii_strcasecmp(text, units[unit]) == 0 ||
		    (g_ascii_toupper(text[0]) == units[unit][0] && !text[1]))
			return true;
	}
	return false;
}

bool size_parse(const char *text, uint64_t *size_bytes)
{
	static const char digits[] = "0123456789";
	slice whole_part = { text, strspn(text, digits) };
	const char *point = text + whole_part.length;
	const char *rest = *point == '.' ? point + 1 + strspn(point + 1, digits) : point;
	uint64_t whole;
	unsigned shift;
	if (!slice_to_decimal(whole_part, &whole) ||
	    !parse_unit(rest + strspn(rest, " "), &shift) || whole > (uint64_t)INT64_MAX >> shift ||
	    (rest != point && shift == 0))
		return false;

	double fraction = 0;
	for (const char *digit = rest - 1; digit > point; digit--)
		fraction = (fraction + (*digit - '0')) / 10;
	*size_bytes = (whole << shift) + (uint64_t)ldexp(fraction, (int)shift);
	return *size_bytes <= INT64_MAX;
}
