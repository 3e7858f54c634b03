/* The forms of dmprof growth. */
#pragma once

#include "analysis/growth.h"

#include <stdio.h>

void growth_print_table(FILE *out, const growth *found, const nesting *levels);
void growth_print_json(FILE *out, const growth *found);
