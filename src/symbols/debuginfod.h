/* The analyzer's only use of the network. */
#pragma once

/* The path of a local copy of a build's debug file, or NULL. Idle unless DEBUGINFOD_URLS is set. */
char *debuginfod_fetch(const char *build_id);
