/* Formats lengths of time for people. */
#pragma once

#include "base/size.h"

/* Formats a time to three digits in the unit that fits: "812 ns", "41.3 ms", "2.50 s", "3.20 h". */
size_text duration_format(double seconds);
