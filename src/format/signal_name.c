#include "format/signal_name.h"

#include <stddef.h>

/* x86-64 and aarch64 number them alike, from 1. */
static const char names[][sizeof("STKFLT")] = {
	"HUP",  "INT",  "QUIT", "ILL",    "TRAP",   "ABRT",  "BUS",  "FPE",  "KILL", "USR1", "SEGV",
	"USR2", "PIPE", "ALRM", "TERM",   "STKFLT", "CHLD",  "CONT", "STOP", "TSTP", "TTIN", "TTOU",
	"URG",  "XCPU", "XFSZ", "VTALRM", "PROF",   "WINCH", "POLL", "PWR",  "SYS",
};

const char *signal_name(long number)
{
	return number > 0 && (size_t)number <= sizeof(names) / sizeof(*names) ? names[number - 1]
									      : NULL;
}
