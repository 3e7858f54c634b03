/* Prints what dmprof leaks found. A top of 0 prints every row. */
#pragma once

#include "analysis/leaks.h"

#include <stdio.h>

/* has_stacks adds the stacks that lost the most. */
void leaks_print_table(FILE *out, const leaks *found, const nesting *levels, size_t top,
		       bool has_stacks);
void leaks_print_json(FILE *out, const leaks *found, const nesting *levels, size_t top);
