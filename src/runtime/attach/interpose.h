/*
 * Does for a library that was loaded late what preloading does: puts its hooks between the program
 * and the real functions. Call these under the loader's lock, while recording is off.
 */
#pragma once

#include <stdbool.h>

/* Returns false if some calls could not be redirected. */
bool interpose_install(void);

void interpose_remove(void);
