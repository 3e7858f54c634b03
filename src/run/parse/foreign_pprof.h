/* Reads heap profiles in pprof's profile.proto format: Go's, tcmalloc's and dmprof's own export. */
#pragma once

#include "format/pprof.pb-c.h"
#include "run/parse/dump_sections.h"

/* Decodes the whole file before which at stands. Returns NULL if it is not a profile.proto. */
Pprof__Profile *pprof_decode(cursor at);
void pprof_free(Pprof__Profile *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pprof__Profile, pprof_free)

/* Fills the parser's dump. Fails if the profile does not count live memory, or is inconsistent. */
bool pprof_read(dump_parser *parser, const Pprof__Profile *message, GError **error);
