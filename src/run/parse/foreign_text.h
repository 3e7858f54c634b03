/* Reads the text heap profiles of gperftools, jemalloc and Go. */
#pragma once

#include "run/parse/dump_sections.h"

/* Whether the file before which at stands starts as one of these profiles does. */
bool text_profile_recognize(cursor at);

/* Reads the whole profile into the parser's dump. error must not be NULL. */
bool text_profile_read(dump_parser *parser, GError **error);
