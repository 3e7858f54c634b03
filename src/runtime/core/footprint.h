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

/* The runtime's two shared mappings, of one page each; NULL while one is not mapped. */
enum {
	OWN_PAGE_STATUS,
	OWN_PAGE_UNRECORDED,
	OWN_PAGE_COUNT
};
extern INTERNAL void *_Atomic own_pages[OWN_PAGE_COUNT];

/* Sets *extent to one of the runtime's mappings, which may be empty. False past the last index. */
bool own_mapping(size_t index, address_range *extent);

/* The page map cannot tell a page that is shared after a fork from the zero page, which is in no
 * RSS. */
typedef struct {
	uint64_t sure_bytes, shared_or_zero_bytes;
} own_residency;

/* Counts the runtime's pages, at a cost that grows with its size. False if the page map is closed.
 */
bool own_residency_read(own_residency *found);
