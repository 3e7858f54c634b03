/*
 * Hooks the allocator of a running program by patching its functions. The program may have stored
 * their addresses, and may compare them or call through them.
 */
#pragma once

#include "runtime/patch/patch.h"

/* Whether a function that the runtime exports a hook for is one of the allocator's. */
bool allocator_patches_cover(const char *name);

/* Patches all of the allocator's functions, or none. */
patch_result allocator_patches_apply(void);

void allocator_patches_revert(void);
