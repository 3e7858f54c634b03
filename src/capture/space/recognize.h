/* Recognizes memory that the loader and glibc map without passing any hook, by what it holds. */
#pragma once

#include "capture/space/address_space.h"

/* Copies memory that is in RAM, or the constants of a mapped file from that file. */
bool recognize_read(address_space *space, uintptr_t address, void *copy, size_t size_bytes);

/* Adds a claim for each loaded ELF file, which includes its bss. */
void recognize_binaries(address_space *space);

/* Adds claims for the heaps of glibc's thread arenas, and for the stacks that glibc made. */
void recognize_arenas_and_stacks(address_space *space);

/*
 * Searches unclaimed anonymous memory for the large blocks that glibc maps one by one, and for
 * pymalloc's arenas, whose claims have an owner. Returns a claim that begins at start:
 * KIND_ALLOCATOR for either, or KIND_UNKNOWN for the memory up to the next one. Sets *vanished if
 * that range has been unmapped since the mappings were listed.
 */
claim recognize_mapped_blocks(address_space *space, uintptr_t start, uintptr_t end, bool *vanished);
