/*
 * A policy's regular expressions: PCRE2's, over UTF-8, with Python's {,n}. A dot matches any
 * character, even a line break.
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

/* text is UTF-8. An error gives the cause alone. */
pattern *pattern_new(const char *text, pattern_anchor anchor, GError **error);
void pattern_free(pattern *compiled);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pattern, pattern_free)

/* As the user wrote it. */
const char *pattern_text(const pattern *compiled);

/* As PCRE2 reads it, without the anchors. */
const char *pattern_expression(const pattern *compiled);

uint32_t pattern_group_count(const pattern *compiled);

/* The length of the quotation, escape, class or single byte at the start of text. */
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

/* text must be valid UTF-8. */
match_result pattern_match(const pattern *compiled, pattern_matcher *matcher, const char *text,
			   size_t length);

/* The same answer, often sooner, but with no groups. */
match_result pattern_test(const pattern *compiled, pattern_matcher *matcher, const char *text,
			  size_t length);

/* Appends what group 1 to 9 took from text in the last match: nothing if it took no part. */
void pattern_append_group(const pattern_matcher *matcher, const char *text, unsigned group,
			  GString *into);
