/* Lengths of time as people read them. */
#pragma once

#include "base/size.h"

/* "812 ns", "41.3 ms", "2.50 s", "3.20 h". */
size_text duration_format(double seconds);
