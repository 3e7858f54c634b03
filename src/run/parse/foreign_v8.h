/* Reads V8's sampling heap profiles, the .heapprofile files of node --heap-prof and of DevTools. */
#pragma once

#include "run/parse/dump_sections.h"

/* at must be before the file's first line. */
bool v8_profile_recognize(cursor at);

/* Fills the parser's dump. The file does not count objects, so the dump has only bytes. */
bool v8_profile_read(dump_parser *parser, GError **error);
