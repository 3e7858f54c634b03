/* Recognizes the well-known allocators where a program calls them by other names than malloc. */
#pragma once

#include "ledger/profile.h"

/*
 * Returns the name of the allocator that made a bucket's mappings, and sets the module that it is
 * linked into; or returns NULL. Where the stack has no names, it searches that module's file.
 */
const char *built_in_allocator(const run_profile *profile, uint32_t index, const char **module);
