/* The three forms of dmprof phases. */
#pragma once

#include "analysis/phases.h"

#include <stdio.h>

void phases_print_table(FILE *out, const phases *found);
void phases_print_json(FILE *out, const phases *found);

/* A line for each checkpoint. */
void phases_print_json_lines(FILE *out, const phases *found);

/* A sentence on the events that were dropped, or NULL if none were. */
char *phases_describe_dropped(const phases *found);
