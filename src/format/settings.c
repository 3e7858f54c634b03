#include "format/settings.h"

#include "format/signal_name.h"

#include <signal.h>
#include <string.h>
#include <strings.h>

/* strtod would follow the program's locale. Returns the end, or NULL. */
static const char *read_decimal(const char *text, long double *value)
{
	long double divisor = 1;
	bool has_digit = false, has_point = false;
	for (*value = 0;; text++) {
		if (*text == '.' && !has_point) {
			has_point = true;
		} else if (*text >= '0' && *text <= '9') {
			*value = *value * 10 + (*text - '0');
			divisor *= has_point ? 10 : 1;
			has_digit = true;
		} else {
			*value /= divisor;
			return has_digit ? text : NULL;
		}
	}
}

static bool round_to_integer(long double value, uint64_t *rounded)
{
	if (!(value + 0.5L < 0x1p63L))
		return false;
	*rounded = (uint64_t)(value + 0.5L);
	return true;
}

/* Returns how many bytes the unit stands for, or 0. */
static uint64_t read_unit(const char *text)
{
	static const char letters[] = "kmgt";
	const char *letter = *text ? strchr(letters, *text | 0x20) : NULL;
	if (!letter)
		return !*text || strcasecmp(text, "B") == 0;
	bool is_decimal = strcasecmp(text + 1, "B") == 0;
	if (!is_decimal && text[1] && strcasecmp(text + 1, "i") != 0 &&
	    strcasecmp(text + 1, "iB") != 0)
		return 0;
	uint64_t unit_bytes = 1;
	for (const char *step = letters; step <= letter; step++)
		unit_bytes *= is_decimal ? 1000 : 1024;
	return unit_bytes;
}

bool setting_read_size(const char *text, uint64_t *size_bytes)
{
	long double value;
	const char *end = read_decimal(text, &value);
	uint64_t unit_bytes = end ? read_unit(end + strspn(end, " ")) : 0;
	if (!unit_bytes || (unit_bytes == 1 && strchr(text, '.')))
		return false;
	return round_to_integer(value * unit_bytes, size_bytes);
}

bool setting_read_seconds(const char *text, uint64_t *nanoseconds)
{
	long double value;
	const char *end = read_decimal(text, &value);
	return end && !*end && round_to_integer(value * 1e9L, nanoseconds);
}

static int signal_by_name(const char *name)
{
	int base = 0;
	if (strncasecmp(name, "RTMIN", 5) == 0) {
		base = SIGRTMIN;
		name = name[5] == '+' ? name + 6 : name[5] ? "" : "0";
	}
	long double value;
	const char *end = read_decimal(name, &value);
	if (end)
		return !*end && value < NSIG && value == (int)value ? base + (int)value : 0;
	for (int number = 1; number <= SIGSYS && !base; number++)
		if (signal_name(number) && strcasecmp(name, signal_name(number)) == 0)
			return number;
	return 0;
}

bool setting_read_signal(const char *text, int *signal_number)
{
	static const int unusable[] = { 0,      SIGKILL, SIGSTOP, SIGSEGV,
					SIGBUS, SIGILL,  SIGFPE,  SIGABRT };
	int number = signal_by_name(strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text);
	for (size_t i = 0; i < sizeof(unusable) / sizeof(unusable[0]); i++)
		if (number == unusable[i])
			return false;
	if ((number > SIGSYS && number < SIGRTMIN) || number > SIGRTMAX)
		return false;
	*signal_number = number;
	return true;
}
