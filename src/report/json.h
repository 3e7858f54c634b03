/* The parts that all JSON reports share. Each returned value is a new reference. */
#pragma once

#include "findings/findings.h"
#include "run/parse/status.h"

#include <jansson.h>
#include <stdio.h>

/* Returns text as a JSON string, with U+FFFD for bytes that are not UTF-8. NULL gives null. */
json_t *json_text(const char *text);

/* Prints document as indented ASCII, and then releases it. flags adds to jansson's dump flags. */
void json_print(FILE *out, json_t *document, size_t flags);

/* Returns an array of findings as a JSON array, with the keys that dmprof(1) lists. */
json_t *json_findings(const GPtrArray *findings);

/* Returns an array of strings as a JSON array, and frees the former. */
json_t *json_paragraphs(GPtrArray *paragraphs);

/*
 * Adds ending and highest_rss to object, which are null if unknown, and any signal, oom or cause.
 */
void json_set_ending(json_t *object, const process_status *status);

/*
 * Returns an object that says which dump a ledger is of, and how far its numbers can be trusted.
 * findings, which must have the ledger's FINDINGS_CAVEATS, are added to it unless they are NULL.
 */
json_t *json_ledger_head(const memory_ledger *ledger, const GPtrArray *findings);
