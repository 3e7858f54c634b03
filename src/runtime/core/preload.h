/* Finds the library in LD_PRELOAD, and takes it out. It calls nothing of libc's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Returns the environment's entry for LD_PRELOAD if it lists the library at that path, or NULL. */
char *const *preload_find(char *const *environment, const char *library);

/*
 * Copies that entry without the library, to a place that may be the entry itself. Returns false if
 * no other library is listed.
 */
bool preload_remove(const char *entry, const char *library, char *copy);
