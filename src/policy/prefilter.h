/*
 * Rules out most of a set of patterns for a text without running them, from the literal strings
 * that each pattern requires. It never rules out a pattern that matches.
 *
 * A text is one name, or names joined by spaces. Scanning a name gives a bit set, its marks, with a
 * bit for each requirement that it meets. A text's marks are the union of its names' marks.
 */
#pragma once

#include "policy/pattern.h"

/*
 * The most 64-bit words in a set of marks. Beyond it, patterns share bits, so fewer are ruled out.
 */
#define PREFILTER_WORD_LIMIT 32

typedef struct prefilter prefilter;

/* The marks that one pattern needs. */
typedef struct {
	uint32_t word;
	uint64_t bits;
} prefilter_need;

prefilter *prefilter_new(void);
void prefilter_free(prefilter *filter);

/* Adds a pattern, and returns the marks that it needs. Add every pattern before the first scan. */
prefilter_need prefilter_add(prefilter *filter, const pattern *compiled);

/* Returns the number of 64-bit words in a set of marks, which is at least 1. */
uint32_t prefilter_word_count(const prefilter *filter);

/* Sets in marks the bits of name, which must be valid UTF-8. Other bits stay as they are. */
void prefilter_scan(prefilter *filter, const char *name, uint64_t *marks);

/* False if the pattern cannot match a text with these marks. */
static inline bool prefilter_passes(prefilter_need need, const uint64_t *marks)
{
	return (marks[need.word] & need.bits) == need.bits;
}
