/*
 * Poisson sampling by bytes: each thread counts down an exponentially distributed gap, and the
 * block in which the gap ends is recorded. A "rate" is a small number that stands for one mean gap.
 *
 * While recorded blocks are sparse, they are also kept in the free filter, and the shadow's empty
 * pages are given back. Once blocks are recorded densely, both of those stop for good;
 * except that pages are given back again once those blocks have been thinned (thinning.h).
 */
#pragma once

#include "runtime/track/shadow.h"

/* Estimates are fixed-point numbers with this unit, so that rounding each sample adds no bias. */
enum {
	ESTIMATE_ONE = 256
};

typedef struct {
	atomic_bool is_dense, is_thinned;
	_Atomic uint64_t gaps_bytes[UINT8_MAX + 1]; /* The mean gap of each rate. */
	_Atomic uint64_t seeded_threads;
} sampler_state;

extern INTERNAL sampler_state sampler;

/* Sets sampler.is_dense, and is_thinned as given, once no thread is in the two functions below. */
void sampler_make_dense(bool is_thinned);

/* Whether every change to the shadow must go through those two. */
static inline bool sampler_trims_shadow(void)
{
	return !sampler.is_dense || sampler.is_thinned;
}

/* Like shadow_insert() and shadow_remove(), for sparse blocks. They take LOCK_SAMPLES. */
bool sampler_insert(const live_block *block);
void sampler_remove(shadow_cell *cell, const live_block *block);

/* Returns the rate for a mean gap, or 0 once 255 different gaps have been used. */
uint8_t sampler_rate_number(uint64_t gap_bytes);

/*
 * Call it when the thread's countdown has run out within a block. Draws the next gap at the given
 * rate, and returns the rate at which this block was sampled, or 0 if it was not.
 */
uint8_t sampler_fire(uint8_t rate, uint64_t size_bytes);

/* Returns how many blocks of this size one sample stands for. */
double sampler_weight(uint8_t rate, uint64_t size_bytes);

/* Draws whether a block that was recorded at one rate, or 0 for exactly, stays at a coarser one. */
bool sampler_keeps(uint8_t old_rate, uint8_t rate, uint64_t size_bytes);

/* Returns weight times amount as a fixed-point estimate. */
static inline uint64_t to_estimate(double weight, uint64_t amount)
{
	return (uint64_t)(weight * ESTIMATE_ONE * (double)amount + 0.5);
}

/* Returns the whole number nearest to a fixed-point estimate. */
static inline uint64_t round_estimate(uint64_t estimate)
{
	return (estimate + ESTIMATE_ONE / 2) / ESTIMATE_ONE;
}
