/* Prints sentences for people, made safe for a terminal and wrapped to the screen. */
#pragma once

#include "findings/findings.h"

#include <stdio.h>

/* Text for people is wrapped or cut to this many columns. */
#define SCREEN_WIDTH 96

void paragraph_print(FILE *out, const char *text);

/* Prints a paragraph that stays on one line, such as a title or a path. */
G_GNUC_PRINTF(2, 3) void paragraph_print_line(FILE *out, const char *format, ...);

/* Prints a finding, as an item of a list if it has a number such as "1. ", or else NULL. */
void paragraph_print_finding(FILE *out, const finding *found, const char *number);

/* Prints each string of an array as a paragraph, with separator before it, and frees the array. */
void paragraph_print_all(FILE *out, GPtrArray *paragraphs, const char *separator);

/* Prints the findings of these sorts likewise. A command gets a line of its own, to be copied. */
void paragraph_print_findings(FILE *out, const GPtrArray *findings, unsigned sorts,
			      const char *separator);
