/* Hooks the allocators that are linked into modules, by patching their entries. */
#pragma once

#include "runtime/core/runtime.h"

/* Finds the allocators of the modules that are loaded. It patches nothing, and calls no malloc. */
void built_in_hooks_find(void);

/* Patches every allocator that has been found, and those of modules that come later. */
void built_in_hooks_apply(void);

/* The same as the process starts. Returns whether its calls to malloc pass the exported hook by. */
bool built_in_hooks_start(void);

/* Call it when a module maps memory. That is how an injected library learns of new modules. */
void built_in_hooks_notice_mapping(uintptr_t caller_pc);

/* Takes all the patches out. No library may be unloaded meanwhile. */
void built_in_hooks_revert(void);
