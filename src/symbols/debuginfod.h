/* Fetches debug files from debuginfod servers. Nothing else in symbolizing uses the network. */
#pragma once

#include "symbols/symbols.h"

/*
 * Returns the path of a local copy of a build's debug file, which the caller frees. Returns NULL if
 * no server has it, and without any request if DEBUGINFOD_URLS is not set. It tells the user of a
 * download and of a slow server, calling the file name, but says nothing if it has a copy already.
 */
char *debuginfod_fetch(const char *build_id, const char *name, const symbols_options *options);
