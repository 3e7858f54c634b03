/* Formats an amount of any of the ledger's values for people. */
#pragma once

#include "base/size.h"
#include "run/parse/dump.h"

#include <math.h>
#include <stdio.h>

/* A value is a count or a size. A change has a sign. */
static inline size_text amount_format(value_id value, int64_t amount, bool is_change)
{
	if (value_is_count(value))
		return size_format_count(amount, is_change);
	return is_change ? size_format_change(amount) : size_format(amount);
}

/* Rounds an amount that was worked out, such as a rate, to one that can be formatted. */
static inline int64_t amount_round(double amount)
{
	return llround(CLAMP(amount, -(double)DUMP_SUM_LIMIT, (double)DUMP_SUM_LIMIT));
}

/* Returns a rate such as "+1.2 MiB/s". */
static inline size_text amount_format_rate(value_id value, double per_second)
{
	bool is_fast = fabs(per_second) >= (value_is_count(value) ? 1 : 1024);
	size_text text =
		amount_format(value, amount_round(is_fast ? per_second : per_second * 3600), true);
	g_strlcat(text.text, is_fast ? "/s" : "/h", sizeof(text.text));
	return text;
}

/* Returns " private" or the like, to follow an amount. Resident bytes need no word. */
static inline size_text amount_unit(value_id value)
{
	size_text unit = { "" };
	if (value != VALUE_RESIDENT)
		snprintf(unit.text, sizeof(unit.text), " %s", value_name(value));
	return unit;
}
