#include "runtime/track/temporary.h"

#include "runtime/core/this_thread.h"
#include "runtime/track/sampler.h"

void temporary_watch_sample(newest_block *newest, uintptr_t address)
{
	*newest = (newest_block){ address, NULL, this_thread.until_sample };
}

static uint64_t sample_estimate(live_block block)
{
	return to_estimate(sampler_weight(bucket_at(block.bucket)->tag.rate, block.size_bytes), 1);
}

void temporary_note_free_slowly(newest_block *newest, live_block freed)
{
	if (newest->entry) {
		temporary_note_free(newest, freed.address, freed.bucket);
	} else if (newest->address == freed.address && bucket_at(freed.bucket)->tag.rate &&
		   newest->until_sample == this_thread.until_sample) {
		newest->address = ~freed.address;
		bucket_at(freed.bucket)->temporary += sample_estimate(freed);
	}
}

void temporary_take_back(newest_block *newest, live_block kept)
{
	if (newest->address != ~kept.address)
		return;
	newest->address = kept.address;
	if (newest->entry)
		BUMP(newest->entry->temporary, -1);
	else
		bucket_at(kept.bucket)->temporary -= sample_estimate(kept);
}
