/* The hooks on CPython's allocator, in objects.c, and on its GIL, in gil.c. */
#pragma once

#include "runtime/core/runtime.h"

/*
 * Call it for each new mapping. Returns whether it is an arena of Python's allocator. The first one
 * makes it hook that allocator.
 */
bool python_hooks_notice_mapping(uintptr_t start, size_t size_bytes, uintptr_t caller_pc);

/*
 * Put the hooks into an interpreter that is already running, and take them out. They need no GIL.
 */
void python_hooks_attach(void);
void python_hooks_detach(void);

/* Hooks the release of the GIL, if an interpreter is loaded. rebind_undo() takes that back. */
void gil_hooks_install(void);

/*
 * Call it before unmapping. While Python shuts down, it lets other threads finish reading frames.
 */
void python_hooks_await_walks(void);

/* Returns the size of the largest object that does not come from malloc. */
size_t python_hooks_largest_bytes(void);
