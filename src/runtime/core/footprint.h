/* Asks the kernel how much memory the process has, and how much of that is the runtime's. */
#pragma once

#include "format/address_range.h"
#include "runtime/core/runtime.h"

/* The sizes in /proc/self/statm. They include the runtime's memory, and are 0 if unknown. */
typedef struct {
	uint64_t virtual_bytes, resident_bytes;
	uint64_t data_bytes; /* Private writable mappings, and the main stack. */
} footprint;

footprint footprint_now(void);

static inline uint64_t resident_bytes_now(void)
{
	return footprint_now().resident_bytes;
}

/* Sets *extent to one of the runtime's mappings, which may be empty. False past the last index. */
bool own_mapping(size_t index, address_range *extent);

/*
 * Counts the runtime's pages that are in RAM, at a cost that grows with its size. Returns false if
 * the page map cannot be read.
 */
bool own_resident_bytes(uint64_t *size_bytes);
