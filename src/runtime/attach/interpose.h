/*
 * Does for a library that was loaded late what preloading does: puts its hooks between the program
 * and the real functions. Call these under the loader's lock, while recording is off.
 */
#pragma once

#include <stdbool.h>

/*
 * Returns false if the hooks could not be installed. If only some calls will reach them, it marks
 * the recording with which and why.
 */
bool interpose_install(void);

void interpose_remove(void);

/* Returns the hook that the runtime exports under a name, or NULL. */
void *interpose_hook(const char *name);

/* Returns the function that this hook replaces, or NULL if the program needs no such hook. */
void *interpose_replaced(const char *name);
