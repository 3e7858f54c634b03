#include "runtime/dump/rises.h"

#include "runtime/core/footprint.h"
#include "runtime/track/buckets.h"
#include "runtime/track/waiter.h"

enum {
	SHARE_LIMIT = 64,
	RISE_LIMIT = 2048,
	LEAST_MAPPED_BYTES = 256 << 10,
};

/* What RSS has gained since the last dump, while one stack or none was waiting. */
typedef struct {
	waiter waiting;
	uint64_t size_bytes;
} rss_share;

typedef struct {
	uint32_t mapper, waiter; /* Buckets. The waiter is 0 for what rose while there was none. */
	uint64_t size_bytes;
	bool is_counted;
} rise;

static struct {
	struct {
		uint64_t rss_bytes, rss_before_dump_bytes;
		size_t share_count;
		rss_share shares[SHARE_LIMIT];
		VECTOR(rise) all; /* Oldest first. */
	} per_process;
} rises;
TABLE_ROOT(rises);

static __typeof__(rises.per_process) *const known = &rises.per_process;

/* The last place is for all that have no other, and so has no waiter. */
static void add_share(waiter waiting, uint64_t size_bytes)
{
	size_t i = 0;
	while (i < known->share_count && known->shares[i].waiting.bits != waiting.bits)
		i++;
	if (i == known->share_count && i < SHARE_LIMIT)
		known->shares[known->share_count++] =
			(rss_share){ .waiting.bits = i + 1 < SHARE_LIMIT ? waiting.bits : 0 };
	known->shares[smaller(i, SHARE_LIMIT - 1)].size_bytes += size_bytes;
}

void rises_read_rss(void)
{
	if (!this_thread.is_helper || !waiter_rules())
		return;
	uint64_t before_bytes = known->rss_bytes;
	known->rss_bytes = resident_bytes_now();
	if (known->rss_bytes > before_bytes)
		add_share(before_bytes ? waiter_now() : (waiter){ .bits = 0 },
			  known->rss_bytes - before_bytes);
}

void rises_begin_dump(void)
{
	rises_read_rss();
	known->rss_before_dump_bytes = known->rss_bytes;
}

static void add_rise(uint32_t mapper, uint32_t node, uint64_t size_bytes)
{
	bool is_named = node && size_bytes >= page_size() && known->all.count < RISE_LIMIT;
	uint32_t bucket = is_named ? bucket_of(node, (bucket_tag){ .type = BUCKET_MMAP }) : 0;
	for (rise *old = known->all.items; old < known->all.items + known->all.count; old++) {
		if (old->mapper == mapper && old->waiter == bucket) {
			old->size_bytes += size_bytes;
			return;
		}
	}
	(void)VECTOR_PUSH(&known->all, (rise){ mapper, bucket, size_bytes, true });
}

/* What RSS gained while an unrelated package was called is that package's own memory. */
static void divide_gain(uint32_t mapper, uint64_t gain_bytes)
{
	uint64_t weights[SHARE_LIMIT] = { 0 }, weight = 0;
	for (size_t i = 0; i < known->share_count; i++) {
		const rss_share *share = &known->shares[i];
		bool counts = !share->waiting.node || waiter_is_served_by(share->waiting, mapper);
		weight += weights[i] = counts ? share->size_bytes : 0;
	}
	/* No waiter gets more than RSS gained in its time. */
	double scale = (double)gain_bytes / (double)larger(weight, gain_bytes);
	for (size_t i = 0; i < known->share_count; i++) {
		uint64_t part_bytes = smaller((uint64_t)((double)weights[i] * scale), gain_bytes);
		if (part_bytes)
			add_rise(mapper, known->shares[i].waiting.node, part_bytes);
		gain_bytes -= part_bytes;
	}
	if (gain_bytes)
		add_rise(mapper, 0, gain_bytes);
}

static void count_row(const bucket_row *row)
{
	uint64_t left_bytes = row->resident_bytes;
	for (rise *old = known->all.items; old < known->all.items + known->all.count; old++) {
		if (old->mapper != row->bucket)
			continue;
		old->size_bytes = smaller(old->size_bytes, left_bytes);
		old->is_counted = true;
		left_bytes -= old->size_bytes;
	}
	if (left_bytes)
		divide_gain(row->bucket, left_bytes);
}

void rises_count(const bucket_row *rows, size_t row_count)
{
	if (!waiter_rules())
		return;
	for (const bucket_row *row = rows; row < rows + row_count; row++)
		if (row->is_mmap && row->resident_bytes >= LEAST_MAPPED_BYTES)
			count_row(row);
	size_t kept = 0;
	for (size_t i = 0; i < known->all.count; i++) {
		rise old = known->all.items[i];
		if (old.is_counted && old.size_bytes)
			known->all.items[kept++] =
				(rise){ old.mapper, old.waiter, old.size_bytes, false };
	}
	known->all.count = kept;
	known->share_count = 0;
	/*
	 * What rose while the pages were being read may be only in the next dump, so it counts
	 * again.
	 */
	known->rss_bytes = smaller(known->rss_bytes, known->rss_before_dump_bytes);
}

void rises_write_buckets(output *out, void (*write_bucket)(output *out, uint32_t bucket))
{
	for (size_t i = 0; i < known->all.count; i++)
		if (known->all.items[i].waiter)
			write_bucket(out, known->all.items[i].waiter);
}

void rises_write(output *out)
{
	const char *heading = "RISES:\n";
	for (size_t i = 0; i < known->all.count; i++) {
		const rise *one = &known->all.items[i];
		if (!one->waiter)
			continue;
		output_format(out, "%s%lu %u %u\n", heading, one->size_bytes, one->mapper,
			      one->waiter);
		heading = "";
	}
}

void rises_after_fork(void)
{
	if (known->rss_bytes || known->all.count)
		RESET(rises.per_process);
}
