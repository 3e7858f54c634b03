#include "runtime/track/meter.h"

#include "runtime/core/table.h"
#include "runtime/core/this_thread.h"

/*
 * A new peak only counts up meter.highs. A bucket notes its share of the peak just before its first
 * change after that, so each change takes constant time. Threads that race may blur the shares.
 */
typedef struct {
	_Atomic uint64_t live_bytes, peak_bytes;
	_Atomic uint64_t noted_high; /* peak_bytes is of the peak with this number. */
	uint32_t next;
	atomic_bool is_listed;
} share;

static struct {
	void *_Atomic chunks; /* Of shares, by bucket, in the manner of a table's. */
	_Atomic uint32_t first;
	_Atomic uint64_t highs;
	_Atomic int64_t live_bytes, peak_bytes;
	const void *_Atomic only_thread;
} meter;
TABLE_ROOT(meter);

static share *find(uint32_t bucket)
{
	void *_Atomic *chunks = LOAD(meter.chunks);
	share *chunk = chunks ? LOAD(chunks[bucket >> TABLE_CHUNK_BITS]) : NULL;
	return chunk ? &chunk[bucket & TABLE_CHUNK_MASK] : NULL;
}

static share *make(uint32_t bucket)
{
	void *_Atomic *chunks =
		fill_once(&meter.chunks, (TABLE_LIMIT >> TABLE_CHUNK_BITS) * sizeof(void *));
	if (chunks)
		fill_once(&chunks[bucket >> TABLE_CHUNK_BITS], sizeof(share) << TABLE_CHUNK_BITS);
	return find(bucket);
}

static uint64_t peak_bytes_of(const share *part)
{
	return LOAD(part->noted_high) == LOAD(meter.highs) ? LOAD(part->peak_bytes)
							   : LOAD(part->live_bytes);
}

static void note_peak(share *part)
{
	STORE(part->peak_bytes, peak_bytes_of(part));
	STORE(part->noted_high, LOAD(meter.highs));
}

void meter_add(uint32_t bucket, uint64_t size_bytes)
{
	if (LOAD(meter.only_thread) && LOAD(meter.only_thread) != this_thread.state)
		return;
	share *part = find(bucket) ?: make(bucket);
	if (!part) {
		recorder_out_of_memory();
		return;
	}
	if (!LOAD(part->is_listed) && !atomic_exchange(&part->is_listed, true)) {
		part->next = LOAD(meter.first);
		while (!atomic_compare_exchange_weak(&meter.first, &part->next, bucket))
			continue;
	}
	note_peak(part);
	part->live_bytes += size_bytes;
	int64_t live_bytes = atomic_fetch_add(&meter.live_bytes, size_bytes) + (int64_t)size_bytes;
	int64_t peak_bytes = LOAD(meter.peak_bytes);
	while (live_bytes > peak_bytes)
		if (atomic_compare_exchange_weak(&meter.peak_bytes, &peak_bytes, live_bytes)) {
			meter.highs++;
			return;
		}
}

void meter_subtract(uint32_t bucket, uint64_t size_bytes)
{
	share *part = find(bucket);
	uint64_t live_bytes = part ? LOAD(part->live_bytes) : 0;
	/* What is larger than all that its bucket has gained is from before the start. */
	while (size_bytes && live_bytes >= size_bytes) {
		note_peak(part);
		if (atomic_compare_exchange_weak(&part->live_bytes, &live_bytes,
						 live_bytes - size_bytes)) {
			meter.live_bytes -= (int64_t)size_bytes;
			return;
		}
	}
}

bool meter_has(uint32_t bucket)
{
	const share *part = find(bucket);
	return part && LOAD(part->is_listed);
}

void meter_empty(uint32_t bucket)
{
	if (meter_has(bucket))
		meter_subtract(bucket, LOAD(find(bucket)->live_bytes));
}

void meter_start(const void *only_thread)
{
	recorder.is_metered = false;
	for (uint32_t bucket = atomic_exchange(&meter.first, 0); bucket;) {
		share *part = find(bucket);
		bucket = part->next;
		STORE(part->live_bytes, 0);
		STORE(part->peak_bytes, 0);
		STORE(part->is_listed, false);
	}
	meter.live_bytes = meter.peak_bytes = 0;
	meter.only_thread = only_thread;
	recorder.is_metered = true;
}

uint64_t meter_stop(void)
{
	recorder.is_metered = false;
	return (uint64_t)meter.peak_bytes;
}

meter_row meter_row_after(uint32_t bucket)
{
	const share *part = bucket < TABLE_LIMIT ? find(bucket) : NULL;
	for (bucket = !bucket ? LOAD(meter.first)
		      : part  ? part->next
			      : 0;
	     bucket; bucket = part->next) {
		part = find(bucket);
		meter_row row = { peak_bytes_of(part), LOAD(part->live_bytes), bucket };
		if (row.peak_bytes || row.left_bytes)
			return row;
	}
	return (meter_row){ 0 };
}
