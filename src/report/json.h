/* What every report in JSON shares. */
#pragma once

#include "ledger/group.h"

#include <jansson.h>
#include <stdio.h>

/* A string of any bytes, with U+FFFD for those that are not UTF-8; null for NULL. */
json_t *json_text(const char *text);

/* Prints document in ASCII, with more of jansson's flags if any, and frees it. */
void json_print(FILE *out, json_t *document, size_t flags);

/* A group's rows, nested: name, resident, virtual, blocks, error for an estimate, and rows. */
json_t *json_rows(const group *parent);

/* An object that says which dump a ledger is of, and how far its numbers can be trusted. */
json_t *json_ledger_head(const memory_ledger *ledger);
