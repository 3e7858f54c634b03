/* Prints the answer of `dmprof why`, about the run at path. */
#pragma once

#include "findings/answer.h"

#include <stdio.h>

void why_print_text(FILE *out, const answer *whole, const char *path);
void why_print_json(FILE *out, const answer *whole, const char *path);
