/* Prints the result of dmprof phases. */
#pragma once

#include "analysis/phases.h"

#include <stdio.h>

/* These print the spans, waits and checkpoints, as tables for people or as one JSON object. */
void phases_print_table(FILE *out, const phases *found);
void phases_print_json(FILE *out, const phases *found);

/* Prints one line of JSON for each checkpoint. */
void phases_print_json_lines(FILE *out, const phases *found);

/* Returns a new sentence that says how many events were dropped, or NULL if none were. */
char *phases_describe_dropped(const phases *found);
