/*
 * What the readers of other profilers' files have in common. Each such file stands alone, with its
 * own stacks and mappings, and knows only how much was allocated, not how much of it is resident.
 */
#pragma once

#include "run/parse/code_map.h"
#include "run/parse/dump.h"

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
	/* Only dmprof's own export has these. The strings are from intern(), or NULL. */
	uint64_t untouched_bytes, slack_bytes;
	const char *thread, *context, *pool;
} foreign_stack;

struct foreign_profile {
	GArray *stacks;    /* Of foreign_stack, each distinct and without the allocator's frames. */
	GArray *addresses; /* Of uint64_t, innermost first. */
	GArray *modules;   /* Of code_module. */
	GString *maps_text;
	GHashTable *given_names; /* From an address to the given_name that the file has for it. */
};

/* Gives a dump an empty foreign profile, which dump_free() frees. */
void foreign_begin(dump *loaded);
void foreign_profile_free(foreign_profile *contents);

static inline foreign_stack *foreign_stack_at(const foreign_profile *contents, size_t index)
{
	return &g_array_index(contents->stacks, foreign_stack, index);
}

static inline uint64_t *foreign_frames(const foreign_profile *contents, const foreign_stack *stack)
{
	return &g_array_index(contents->addresses, uint64_t, stack->first_address);
}

/* Whether a stack has anything live, and so gets a row. */
static inline bool foreign_is_live(const foreign_stack *stack)
{
	return stack->live.blocks || stack->live.bytes || stack->untouched_bytes ||
	       stack->slack_bytes;
}

/* Returns the hash that foreign_build_rows() uses as the bucket id of a stack with these frames. */
uint64_t foreign_bucket_id(const foreign_profile *contents, const foreign_stack *stack);

/*
 * Returns an address to stand for frames that a file names. It is a hash of the names, so it is the
 * same in every file, and no mapping can have it.
 */
uint64_t foreign_invent_address(const given_name *name);

/* Records a copy of name for an address. */
void foreign_give_name(foreign_profile *contents, uint64_t address, const given_name *name);

/* Returns the probability that a block of the amount's mean size is sampled at this interval. */
double foreign_chance_of_sample(foreign_amount amount, uint64_t interval_bytes);

/*
 * Drops the allocator's own frames, merges the stacks that are then equal, and fills in the dump's
 * rows and totals. Call it once, after the whole file has been read.
 */
void foreign_build_rows(dump *loaded);
