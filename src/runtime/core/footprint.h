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

/*
 * Returns RSS. One of several threads of the program's has the helper read it, and gets an estimate
 * if the helper is busy.
 */
uint64_t resident_bytes_now(void);
uint64_t resident_bytes_soon(bool *is_estimate);

/* Returns the highest that RSS has ever been, perhaps before exec. It needs no descriptor. */
uint64_t resident_bytes_bound(void);

/* The runtime's two shared mappings, of one page each; NULL while one is not mapped. */
enum {
	OWN_PAGE_STATUS,
	OWN_PAGE_UNRECORDED,
	OWN_PAGE_COUNT
};
extern INTERNAL void *_Atomic own_pages[OWN_PAGE_COUNT];

/* The main thread's hidden signal stack, or an empty range. */
extern INTERNAL address_range own_signal_stack;

/* Sets *extent to one of the runtime's mappings, which may be empty. False past the last index. */
bool own_mapping(size_t index, address_range *extent);

/*
 * The page map cannot tell a page that is shared after a fork from the zero page, which is in no
 * RSS.
 */
typedef struct {
	uint64_t sure_bytes, shared_or_zero_bytes;
} own_residency;

/*
 * Counts the runtime's pages, at a cost that grows with its size. False if the page map is closed.
 * Only the thread that dumps may call it.
 */
bool own_residency_read(own_residency *found);
