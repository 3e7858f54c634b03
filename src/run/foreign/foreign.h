/*
 * The heap profiles of gperftools and jemalloc. Each file stands alone, with its own stacks and
 * mappings, and knows only how much was allocated: not how much of it is resident.
 */
#pragma once

#include "run/dump.h"

/* The one frame of the allocator's own mappings. No mapping can have this address. */
#define FOREIGN_ALLOCATOR_ADDRESS UINT64_C(0x7f00000000000010)

typedef struct {
	uint64_t blocks, bytes;
} foreign_amount;

typedef struct {
	uint64_t bucket_id; /* A hash of the frames, so that it is the same in every file. */
	bool is_mmap;
	size_t first_address, depth;
	foreign_amount live, allocated; /* Estimates, if the profile is sampled. */
	double variance;                /* Of live.bytes. */
} foreign_stack;

struct foreign_profile {
	GArray *stacks;    /* Of foreign_stack, each distinct and without the allocator's frames. */
	GArray *addresses; /* Of uint64_t, innermost first. */
	GArray *modules;   /* Of code_module. */
	GString *maps_text;
};

void foreign_profile_free(foreign_profile *contents);

static inline foreign_stack *foreign_stack_at(const foreign_profile *contents, size_t index)
{
	return &g_array_index(contents->stacks, foreign_stack, index);
}

static inline uint64_t *foreign_frames(const foreign_profile *contents, const foreign_stack *stack)
{
	return &g_array_index(contents->addresses, uint64_t, stack->first_address);
}

/* Turns the stacks as a file lists them into distinct ones, and gives the dump its rows and sums.
 */
void foreign_build_rows(dump *loaded);
