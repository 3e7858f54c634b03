/*
 * Poisson sampling by bytes: each thread counts down an exponential gap, and the block in which it
 * ends is recorded. While samples are few, a filter lets free() pass the rest without a lookup.
 */
#pragma once

#include "runtime/shadow.h"

/* Estimates are counted in fractions, so that rounding each sample adds no bias. */
enum {
	WEIGHT_ONE = 256,
	SAMPLE_FILTER_SLOTS = 1 << 16
};

extern INTERNAL _Atomic uint8_t sample_filter[SAMPLE_FILTER_SLOTS];

/* Whether the filter is out of use, for good, because blocks are recorded densely. */
extern INTERNAL atomic_bool samples_are_dense;

static inline _Atomic uint8_t *sample_filter_slot(uintptr_t address)
{
	return &sample_filter[(uint16_t)(address >> 4)];
}

/* False if the block is surely not recorded or watched, while samples are not dense. */
static inline bool samples_may_hold(uintptr_t address)
{
	/* A plain load, which GCC folds into the test. A block's slot is set before it is handed
	 * out. */
	return *(const uint8_t *)sample_filter_slot(address);
}

/* Makes the filter stop at this address, for good. */
void samples_watch(uintptr_t address);

void samples_make_dense(void);

/* As shadow_insert() and shadow_remove(), for samples that are not dense. */
bool samples_insert(const live_block *block);
void samples_remove(shadow_cell *cell, const live_block *block);

/* A small number for a mean gap, to keep in a site's tag. 0 after 255 different gaps. */
uint8_t sampler_rate_number(uint64_t gap_bytes);

/*
 * Call it when the thread's countdown has run out within a block. Draws the next gap at the given
 * rate, and returns the rate at which this block was sampled, or 0 if it was not.
 */
uint8_t sampler_fire(uint8_t rate, uint64_t size_bytes);

/* How many blocks like it one sample stands for. */
double sampler_weight(uint8_t rate, uint64_t size_bytes);

static inline uint64_t weigh(double weight, uint64_t amount)
{
	return (uint64_t)(weight * WEIGHT_ONE * (double)amount + 0.5);
}

static inline uint64_t round_weighed(uint64_t weighed)
{
	return (weighed + WEIGHT_ONE / 2) / WEIGHT_ONE;
}
