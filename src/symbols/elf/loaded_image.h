/* Recovers what it can of a binary from the memory of a process that has loaded it. */
#pragma once

#include <stdint.h>

/*
 * Returns a descriptor of a small ELF file, in memory, with the build id and the dynamic symbols of
 * the 64-bit module whose header is at base. Returns -1 if the process's memory may not be read, or
 * if no such module is there. It reads only the module's headers and the loader's own tables.
 */
int loaded_image_copy(uint64_t pid, uint64_t base);
