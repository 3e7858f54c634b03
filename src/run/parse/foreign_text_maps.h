/* Reads the mappings that end a text profile. */
#pragma once

#include "run/parse/foreign.h"

/*
 * Reads the remaining lines into contents. Each is a line of /proc/PID/maps; or pprof's short form
 * for code, "START-END: PATH (@OFFSET) BUILD-ID"; or "NAME=TEXT", which defines $NAME for paths.
 */
bool text_maps_read(cursor *at, foreign_profile *contents, GError **error);
