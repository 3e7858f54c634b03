/* The hooks behind the patches of a built-in allocator. */
#pragma once

#include "runtime/hooks/entries.h"
#include "runtime/patch/patch.h"

/* Sets the replacement of an entry's patch, and how it is entered. */
void built_in_calls_choose_hook(const hooked_entry *entry, patch *target);
