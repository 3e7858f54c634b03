#include "runtime/readings.h"

#include "runtime/descriptors.h"
#include "runtime/lock.h"

_Atomic uint64_t readings_last, readings_next_time;

/* Only a reading above all later ones can be an answer, so those kept fall as their numbers rise.
 */
static struct {
	uint64_t number, rss_bytes;
} kept[4096];
static size_t kept_count;

/* Of two neighbours, the later number with the earlier value: a peak is overstated, never lost. */
static void halve(void)
{
	kept_count /= 2;
	for (size_t i = 0; i < kept_count; i++) {
		kept[i].rss_bytes = kept[2 * i].rss_bytes;
		kept[i].number = kept[2 * i + 1].number;
	}
}

void readings_take(void)
{
	if (!LOAD(readings_next_time))
		return;
	LOCKED(LOCK_READINGS);
	/* Numbered first, so that a span which begins meanwhile does not take it for its own. */
	uint64_t number = ++readings_last, rss_bytes = resident_bytes_now();
	while (kept_count && kept[kept_count - 1].rss_bytes <= rss_bytes)
		kept_count--;
	if (kept_count == COUNT_OF(kept))
		halve();
	kept[kept_count].number = number;
	kept[kept_count++].rss_bytes = rss_bytes;
}

void readings_take_in_time(uint64_t now)
{
	uint64_t due = LOAD(readings_next_time);
	if (now >= due &&
	    atomic_compare_exchange_strong(&readings_next_time, &due, now + MILLISECOND))
		readings_take();
}

uint64_t readings_highest_after(uint64_t number)
{
	if (LOAD(readings_last) == number)
		return 0;
	LOCKED(LOCK_READINGS);
	size_t low = 0, high = kept_count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (kept[middle].number <= number)
			low = middle + 1;
		else
			high = middle;
	}
	return low < kept_count ? kept[low].rss_bytes : 0;
}
