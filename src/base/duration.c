#include "base/duration.h"

#include <glib.h>

size_text duration_format(double seconds)
{
	static const struct {
		const char *name;
		double seconds, limit;
	} units[] = {
		{ "ns", 1e-9, 999.5 }, { "us", 1e-6, 999.5 }, { "ms", 1e-3, 999.5 },
		{ "s", 1, 120 },       { "min", 60, 120 },    { "h", 3600, 48 },
		{ "d", 86400, 0 },
	};
	size_t unit = 0;
	while (unit + 1 < G_N_ELEMENTS(units) && seconds / units[unit].seconds >= units[unit].limit)
		unit++;
	double amount = seconds / units[unit].seconds;
	int decimals = unit == 0 ? 0 : (amount < 99.95) + (amount < 9.995);
	size_text duration;
	g_snprintf(duration.text, sizeof(duration.text), "%.*f %s", decimals, amount,
		   units[unit].name);
	return duration;
}
