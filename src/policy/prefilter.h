/*
 * Rules out most of a set of patterns for a text, from the literals that each one requires. A text
 * is one name, or names joined by spaces. A name is scanned once for all the patterns, which gives
 * a set of marks; a text's marks are the union of its names'. The sieve never rules out a pattern
 * that matches.
 */
#pragma once

#include "policy/pattern.h"

/* Past this many words, patterns share marks, and fewer are ruled out. */
#define SIEVE_MOST_WORDS 32

typedef struct sieve sieve;

/* The marks that one pattern needs. */
typedef struct {
	uint32_t word;
	uint64_t bits;
} sieve_need;

sieve *sieve_new(void);
void sieve_free(sieve *filter);

/* Add all patterns before the first scan. */
sieve_need sieve_add(sieve *filter, const pattern *compiled);

/* How long a set of marks is; at least 1. */
uint32_t sieve_word_count(const sieve *filter);

/* Adds the marks of name, which must be valid UTF-8. */
void sieve_scan(sieve *filter, const char *name, uint64_t *marks);

/* False if the pattern cannot match a text with these marks. */
static inline bool sieve_passes(sieve_need need, const uint64_t *marks)
{
	return (marks[need.word] & need.bits) == need.bits;
}
