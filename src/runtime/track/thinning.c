#include "runtime/track/thinning.h"

#include "runtime/core/errands.h"
#include "runtime/core/lock.h"
#include "runtime/track/buckets.h"
#include "runtime/track/recorder.h"
#include "runtime/track/sampler.h"

static void thin_block(uintptr_t address, uint8_t rate)
{
	/* It may have been freed since the walk saw it. */
	live_block block;
	shadow_cell *cell = shadow_find(address, &block);
	if (!cell)
		return;
	bucket_tag tag = bucket_at(block.bucket)->tag;
	if (tag.rate == rate)
		return;
	if (!sampler_keeps(tag.rate, rate, block.size_bytes)) {
		shadow_remove(cell, &block);
		return;
	}
	tag.rate = rate;
	uint32_t sampled = bucket_of(LOAD(bucket_at(block.bucket)->node), tag);
	if (sampled)
		shadow_move(cell, block.bucket, sampled);
}

static uint64_t page_of(const live_block *block)
{
	return shadow_index_of(block) / SHADOW_PAGE_CELLS;
}

/* Each page goes at once, since a forked process has just made a copy of it by writing to it. */
static void thin_some(const live_block *blocks, size_t count, void *rate)
{
	errands_serve();
	LOCKED(LOCK_SAMPLES);
	for (size_t i = 0; i < count && sampler.is_thinned; i++) {
		thin_block(blocks[i].address, *(const uint8_t *)rate);
		if (i + 1 == count || page_of(&blocks[i + 1]) != page_of(&blocks[i]))
			shadow_trim(&blocks[i]);
	}
}

static void trim_page(uint64_t index)
{
	LOCKED(LOCK_SAMPLES);
	if (sampler.is_thinned)
		shadow_trim_page(index);
}

void blocks_thin(shadow_batch *batch)
{
	uint8_t rate = LOAD(recorder.rate);
	shadow_walk(batch, thin_some, &rate);
	/* The walk passes over the pages whose blocks have all been freed. */
	shadow_each_page(trim_page);
}
