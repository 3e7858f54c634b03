/* Fetches debug files from debuginfod servers. Nothing else in symbolizing uses the network. */
#pragma once

/*
 * Returns the path of a local copy of a build's debug file, which the caller frees. Returns NULL if
 * no server has it, and without any request if DEBUGINFOD_URLS is not set.
 */
char *debuginfod_fetch(const char *build_id);
