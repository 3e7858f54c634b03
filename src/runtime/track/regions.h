/*
 * A region is a range that the program, or its allocator, mapped through our hooks. This keeps the
 * live ones, each with the bucket of the call that mapped it. It does nothing in a process that is
 * not watched.
 */
#pragma once

#include "capture/space/address_space.h"
#include "runtime/core/runtime.h"

typedef struct {
	uintptr_t start, end;
	uint32_t bucket; /* 0 means that there is no region. */
	uint32_t name;   /* The label that the program gave it with PR_SET_VMA, or 0. */
	bool is_file;
	bool is_unreserved;   /* It was mapped with MAP_NORESERVE. */
	uint8_t built_in;     /* The number of the built-in allocator that mapped it, or 0. */
	bool is_inaccessible; /* It was mapped with PROT_NONE. Only regions_add() reads this. */
} region;

/*
 * Records a range that caller has just mapped, in place of whatever was known of it. It sets the
 * end and the bucket of added.
 */
void regions_add(region added, size_t size_bytes, const call_site *caller);

/* Gives the parts of regions that lie in a range a name, or takes it away if that is NULL. */
void regions_set_name(uintptr_t start, uintptr_t end, const char *name);

/* Records a range that an allocator has mapped to carve blocks from. */
void regions_add_for_allocator(uintptr_t start, size_t size_bytes);

/* Forgets a range. Call it before the range is unmapped: afterwards another thread may map it. */
void regions_remove(uintptr_t start, size_t size_bytes, uintptr_t caller_pc);

/* Calls unmaps, and forgets the range if that returns true. No region can be added meanwhile. */
void regions_remove_if(uintptr_t start, size_t size_bytes, bool (*unmaps)(void *data), void *data);

/*
 * Call it before so many mapped bytes are dropped from memory. It may wait for a dump of the peak.
 */
void regions_release(size_t size_bytes, uintptr_t caller_pc);

/* Returns the first region that ends after address; its bucket is 0 if there is none. */
region regions_after(uintptr_t address);

/*
 * Sets a range's bucket directly, with no stack and no counting. A bucket of 0 forgets the range.
 */
void regions_set(region known);

/* Gives the meter the resident bytes of the anonymous regions that were mapped since its start. */
void regions_update_meter(void);

/* Adds a claim to space for every region. */
void regions_claim(address_space *space);

/* Records the bucket of the call that created the thread whose stack glibc has put in a range. */
void regions_add_thread_stack(address_range stack, uint32_t creator);

/*
 * Gives that bucket to each piece that is such a stack, whether its thread runs or awaits a join.
 */
void regions_name_creators(address_space *space);
