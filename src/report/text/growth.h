/* Prints the result of dmprof growth. */
#pragma once

#include "analysis/growth.h"

#include <stdio.h>

/* Prints each row's verdict, rate and sparkline. levels is what the rows were grouped by. */
void growth_print_table(FILE *out, const growth *found, const nesting *levels);

/* Prints each row's verdict, rate and whole series as one JSON object. */
void growth_print_json(FILE *out, const growth *found);
