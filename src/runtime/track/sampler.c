#include "runtime/track/sampler.h"

#include "capture/write/dump_text.h"
#include "runtime/core/free_filter.h"
#include "runtime/core/lock.h"
#include "runtime/core/settings.h"
#include "runtime/core/this_thread.h"

#define LOG_OF_2 0.6931471805599453

sampler_state sampler;

void sampler_make_dense(bool is_thinned)
{
	LOCKED(LOCK_SAMPLES);
	sampler.is_dense = true;
	sampler.is_thinned = is_thinned;
}

bool sampler_insert(const live_block *block)
{
	LOCKED(LOCK_SAMPLES);
	if (!sampler.is_dense)
		free_filter_count(block->address, 1);
	return shadow_insert(block);
}

void sampler_remove(shadow_cell *cell, const live_block *block)
{
	LOCKED(LOCK_SAMPLES);
	shadow_remove(cell, block);
	if (!sampler.is_dense)
		free_filter_count(block->address, -1);
	/* Over time, samples would leave a page of the shadow everywhere that the heap has been. */
	if (sampler_trims_shadow())
		shadow_trim(block);
}

uint8_t sampler_rate_number(uint64_t gap_bytes)
{
	for (size_t rate = 1; rate < COUNT_OF(sampler.gaps_bytes); rate++) {
		uint64_t found = 0;
		if (atomic_compare_exchange_strong(&sampler.gaps_bytes[rate], &found, gap_bytes) ||
		    found == gap_bytes)
			return rate;
	}
	return 0;
}

/* SplitMix64. */
static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static uint64_t next_random(void)
{
	if (!this_thread.random)
		this_thread.random =
			mix(mix(settings.has_seed ? settings.seed : dump_new_run_id()) +
			    ++sampler.seeded_threads);
	return mix(this_thread.random += UINT64_C(0x9e3779b97f4a7c15));
}

/* -log(random / 2^64). The runtime does not bring libm into its host. */
static double exponential_of(uint64_t random)
{
	int halvings = __builtin_clzll(random | 1);
	double mantissa = (double)((random | 1) << halvings) * 0x1p-63;
	double ratio = (mantissa - 1) / (mantissa + 1), series = 0;
	for (int odd = 21; odd > 0; odd -= 2)
		series = series * ratio * ratio + 1.0 / odd;
	double value = (halvings + 1) * LOG_OF_2 - 2 * ratio * series;
	return value > 0 ? value : 0;
}

/* 1 - exp(-x) */
static double chance_of(double x)
{
	if (x > 40)
		return 1;
	int halvings = 0;
	for (; x > 0.125; halvings++)
		x /= 2;
	double chance = 0;
	for (int term = 8; term > 0; term--)
		chance = x / term * (1 - chance);
	while (halvings--)
		chance *= 2 - chance;
	return chance;
}

static uint64_t draw_gap(uint8_t rate)
{
	double gap_bytes = exponential_of(next_random()) * (double)sampler.gaps_bytes[rate];
	return gap_bytes < 0x1p62 ? (uint64_t)gap_bytes : UINT64_C(1) << 62;
}

uint8_t sampler_fire(uint8_t rate, uint64_t size_bytes)
{
	uint8_t fired = this_thread.rate;
	this_thread.rate = rate;
	this_thread.until_sample = draw_gap(rate);
	if (fired)
		return fired;

	/* A new thread had no gap yet, so this block is the first to count against one. */
	if (!__builtin_sub_overflow(this_thread.until_sample, size_bytes,
				    &this_thread.until_sample))
		return 0;
	this_thread.until_sample = draw_gap(rate);
	return rate;
}

double sampler_weight(uint8_t rate, uint64_t size_bytes)
{
	return 1 / chance_of((double)larger(size_bytes, 1) / (double)sampler.gaps_bytes[rate]);
}

bool sampler_keeps(uint8_t old_rate, uint8_t rate, uint64_t size_bytes)
{
	double draw = (double)next_random() * 0x1p-64;
	if (old_rate)
		draw /= sampler_weight(old_rate, size_bytes);
	/* The chance is less than the size over the gap, which settles it for nearly all blocks. */
	return draw * (double)sampler.gaps_bytes[rate] < (double)larger(size_bytes, 1) &&
	       draw * sampler_weight(rate, size_bytes) < 1;
}
