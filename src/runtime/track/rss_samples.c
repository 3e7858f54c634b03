#include "runtime/track/rss_samples.h"

#include "runtime/core/footprint.h"
#include "runtime/core/lock.h"

rss_sample_log rss_samples;

/* Merges neighbours into the later number and the higher value, so that no peak is lost. */
static void halve(void)
{
	rss_samples.kept_count /= 2;
	for (size_t i = 0; i < rss_samples.kept_count; i++) {
		rss_samples.kept[i].rss_bytes = rss_samples.kept[2 * i].rss_bytes;
		rss_samples.kept[i].number = rss_samples.kept[2 * i + 1].number;
	}
}

void rss_samples_take(void)
{
	if (!LOAD(rss_samples.next_time))
		return;
	LOCKED(LOCK_RSS_SAMPLES);
	/* Numbered first, so that a span which begins meanwhile does not take it for its own. */
	uint64_t number = ++rss_samples.last, rss_bytes = resident_bytes_now();
	while (rss_samples.kept_count &&
	       rss_samples.kept[rss_samples.kept_count - 1].rss_bytes <= rss_bytes)
		rss_samples.kept_count--;
	if (rss_samples.kept_count == COUNT_OF(rss_samples.kept))
		halve();
	rss_samples.kept[rss_samples.kept_count].number = number;
	rss_samples.kept[rss_samples.kept_count++].rss_bytes = rss_bytes;
}

void rss_samples_take_if_due(uint64_t now)
{
	uint64_t due = LOAD(rss_samples.next_time);
	if (now >= due &&
	    atomic_compare_exchange_strong(&rss_samples.next_time, &due, now + MILLISECOND))
		rss_samples_take();
}

uint64_t rss_samples_highest_after(uint64_t number)
{
	if (LOAD(rss_samples.last) == number)
		return 0;
	LOCKED(LOCK_RSS_SAMPLES);
	size_t low = 0, high = rss_samples.kept_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (rss_samples.kept[middle].number <= number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < rss_samples.kept_count ? rss_samples.kept[low].rss_bytes : 0;
}

void rss_samples_after_fork(void)
{
	if (LOAD(rss_samples.next_time))
		STORE(rss_samples.next_time, 1);
}
