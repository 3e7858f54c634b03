/*
 * A policy's regular expressions. The syntax is PCRE2's, over UTF-8, plus Python's {,n}. A dot
 * matches any character, even a line break.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Past these, a match fails with an error instead of running for hours. */
#define PATTERN_MATCH_LIMIT 10000000
#define PATTERN_MEMORY_LIMIT_BYTES (8 << 20)

typedef enum {
	ANCHOR_WHOLE,     /* Every alternative must match the whole text. */
	ANCHOR_UNGROUPED, /* Only the last must: in a|b, a matches as a prefix. */
} pattern_anchor;

typedef struct pattern pattern;

/* Compiles text, which must be UTF-8. An error has no file or line; the caller adds those. */
pattern *pattern_new(const char *text, pattern_anchor anchor, GError **error);
void pattern_free(pattern *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pattern, pattern_free)

/* Returns the pattern as the user wrote it. */
const char *pattern_text(const pattern *compiled);

/* Returns the pattern as it was given to PCRE2, without the anchors. */
const char *pattern_expression(const pattern *compiled);

uint32_t pattern_group_count(const pattern *compiled);

/*
 * Returns the length in bytes of the first token of a regular expression: a \Q...\E quotation, an
 * escape, a character class, or else one byte.
 */
size_t pattern_token_length(const char *text);

/* The memory and limits that matching needs, and the groups of the last match. */
typedef struct pattern_matcher pattern_matcher;

pattern_matcher *pattern_matcher_new(void);
void pattern_matcher_free(pattern_matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pattern_matcher, pattern_matcher_free)

typedef enum {
	MATCH_NO,
	MATCH_YES,
	MATCH_OVER_LIMIT,
} match_result;

/* Matches text, which must be valid UTF-8, and leaves the groups in matcher. */
match_result pattern_match(const pattern *compiled, pattern_matcher *matcher, const char *text,
			   size_t length);

/* Like pattern_match(), and often faster, but it does not capture groups. */
match_result pattern_test(const pattern *compiled, pattern_matcher *matcher, const char *text,
			  size_t length);

/*
 * Appends to into what a group, from 1 to 9, captured from text in the last pattern_match(). A
 * group that took no part appends nothing.
 */
void pattern_append_group(const pattern_matcher *matcher, const char *text, unsigned group,
			  GString *into);
