/*
 * A new block still has the words of the freed ones that were in its place, and of the allocator's
 * lists. Until the program overwrites them, they would keep lost blocks reachable.
 */
#pragma once

#include <stddef.h>

/* Returns how many bytes of a block the program may use; 0 for NULL or an unknown allocator. */
size_t stale_usable_bytes(void *block);

/* Clears what could be addresses in a new block, or NULL, and returns it. */
void *stale_clear(void *block);

/* The same for a block whose size is known. */
void *stale_clear_bytes(void *block, size_t size_bytes);

/*
 * Clears the stack below the caller, where the runtime's start has left addresses of freed blocks.
 */
void stale_clear_stack(void);
