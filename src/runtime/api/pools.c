/* The calls of dmprof.h with which a program declares the blocks of its own allocators. */
#include "runtime/track/pools.h"
#include "runtime/api/api.h"
#include "runtime/core/labels.h"
#include "runtime/track/recorder.h"

void dmprof_pool_alloc(const char *pool, void *address, size_t size)
{
	API_ENTERED(state);
	uintptr_t start = (uintptr_t)address;
	if (!state || !start || start + size <= start || recorder_is_paused() ||
	    !process_is_watched())
		return;
	uint32_t label = label_of(pool);
	uint32_t bucket =
		thread_bucket(state, &CALLER(), (bucket_tag){ .pool = label, .type = BUCKET_POOL });
	if (!bucket)
		return;
	temporary_watch(&state->newest, start,
			bucket_cache_add(&state->caches->buckets, bucket, size));
	pools_add(label, &(live_block){ start, size, bucket });
}

void dmprof_pool_free(const char *pool, void *address)
{
	API_ENTERED(state);
	if (!state || !LOAD(recorder.has_pools))
		return;
	live_block freed = { (uintptr_t)address,
			     .bucket = pools_remove(label_of(pool), (uintptr_t)address) };
	if (freed.bucket)
		temporary_note_free_slowly(&state->newest, freed);
}
