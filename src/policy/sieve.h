/*
 * Rules out most of a set of patterns for a text, from the literals that each one requires. A text
 * is one name, or names joined by spaces; each distinct name is scanned once for all the patterns.
 * The sieve never rules out a pattern that matches.
 */
#pragma once

#include "policy/pattern.h"

typedef struct sieve sieve;

/* What one name holds of the patterns' literals. It is valid for the life of the sieve. */
typedef struct {
	uint32_t first, count;
} sieve_findings;

sieve *sieve_new(void);
void sieve_free(sieve *filter);

/* Returns the pattern's number, dense from zero. Add all patterns before the first scan. */
uint32_t sieve_add(sieve *filter, const pattern *compiled);

/* name must be valid UTF-8. */
sieve_findings sieve_scan(sieve *filter, const char *name);

/* Starts a new text, which is then made of the names that are included. */
void sieve_begin(sieve *filter);
void sieve_include(sieve *filter, sieve_findings name);

/* False if the pattern cannot match the text. */
bool sieve_passes(const sieve *filter, uint32_t number);
