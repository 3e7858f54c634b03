/*
 * Changes, after loading, what the functions that one library exports resolve to. Exporting a hook
 * would make its name exist in every process, and programs test for such names to learn which
 * allocator they have. Rebinding adds no name: it edits the library's symbol table, for later
 * lookups, and the references that are already bound. It does not allocate. Call it while there is
 * only one thread, or under the loader's lock.
 */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

/*
 * Decides on a function of the library, whose address is in *address. To rebind it, it sets
 * *address to the replacement, or to 0 to hide the function, and returns true.
 */
typedef bool rebind_choice(const char *name, uintptr_t *address);

typedef enum {
	REBIND_OTHERS_CALLS, /* The library's own calls still reach the originals. */
	REBIND_ALL_CALLS,
	REBIND_PLT_CALLS, /* Only other files' PLT slots change, and so no function's address. */
} rebind_scope;

/*
 * Rebinds functions of the library that is loaded in this range. References to a hidden function
 * that are not weak still reach it. Returns false if a page could not be made writable.
 */
bool rebind_library(address_range library, rebind_choice *choose, rebind_scope scope);

/* Takes back every replacement by one of the runtime's functions, in libraries loaded since too. */
void rebind_undo(void);
