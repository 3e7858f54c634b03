#include "runtime/census.h"

#include "format/format.h"
#include "runtime/recorder.h"

/* A row's bytes on the page in hand. */
typedef struct {
	uint32_t row, bytes;
} share;

typedef struct {
	survey *view;
	census *result;
	bool shares_slack, has_samples;
	size_t run, piece; /* The first that ends after the page in hand. */
	uintptr_t page;
	bool page_is_mapped, page_is_resident;
	uint32_t share_count;
	live_block held; /* Kept back until the next shows that they do not overlap. */
} tally;

/* The blocks of a page are at least 8 bytes apart. */
static share shares[65536 / 8 + 1];

static uint32_t add_row(tally *count, uint32_t bucket)
{
	site *place = site_at(bucket);
	if (!VECTOR_PUSH(&count->result->rows,
			 (dump_row){ .bucket = bucket, .is_mmap = place->tag.type == SITE_MMAP }) ||
	    (count->has_samples && !VECTOR_PUSH(&count->result->variances, 0))) {
		count->view->ran_out = true;
		return UINT32_MAX;
	}
	return place->row = count->result->rows.count - 1;
}

/* A site's row number is left over from the last dump, unless that row is its own. */
static ALWAYS_INLINE uint32_t row_of(tally *count, uint32_t bucket)
{
	uint32_t row = site_at(bucket)->row;
	return LIKELY(row < count->result->rows.count &&
		      count->result->rows.items[row].bucket == bucket)
		       ? row
		       : add_row(count, bucket);
}

/* Gives whole pages to the allocator, and returns how many of their bytes are resident. */
static uint64_t take_pages(tally *count, uintptr_t start, uintptr_t end)
{
	survey *view = count->view;
	uint64_t resident_bytes = 0;
	for (size_t i = count->piece; i < view->pieces.count && view->pieces.items[i].start < end;
	     i++) {
		piece *part = &view->pieces.items[i];
		uintptr_t first = larger(start, part->start), last = smaller(end, part->end);
		if (first >= last)
			continue;
		uint64_t taken_bytes = smaller(survey_resident_bytes(view, first, last),
					       part->resident_bytes - part->taken_resident);
		resident_bytes += taken_bytes;
		if (part->kind != KIND_ALLOCATOR) {
			part->taken_virtual += last - first;
			part->taken_resident += taken_bytes;
		}
	}
	return resident_bytes;
}

static void close_page(tally *count)
{
	uint32_t used_bytes = 0, weight = 0;
	for (uint32_t i = 0; i < count->share_count; i++) {
		used_bytes += shares[i].bytes;
		weight += shares[i].bytes ?: 1;
	}
	/* Rounding the running sum, not each share, makes the shares add up exactly. */
	uint64_t slack_bytes = count->shares_slack ? page_size() - used_bytes : 0;
	uint32_t passed_weight = 0, given_bytes = 0;
	for (uint32_t i = 0; i < count->share_count; i++) {
		dump_row *row = &count->result->rows.items[shares[i].row];
		passed_weight += shares[i].bytes ?: 1;
		uint32_t due_bytes = (uint32_t)(slack_bytes * passed_weight) / weight;
		row->resident_bytes += shares[i].bytes;
		row->slack_bytes += due_bytes - given_bytes;
		given_bytes = due_bytes;
	}
	count->share_count = 0;
}

static void open_page(tally *count, uintptr_t page)
{
	close_page(count);
	survey *view = count->view;
	while (count->run < view->resident.count && view->resident.items[count->run].end <= page)
		count->run++;
	while (count->piece < view->pieces.count && view->pieces.items[count->piece].end <= page)
		count->piece++;
	const piece *part = &view->pieces.items[count->piece];
	count->page = page;
	count->page_is_mapped = count->piece < view->pieces.count && part->start <= page &&
				part->kind != KIND_PROFILER;
	if (count->page_is_mapped && part->kind == KIND_ALLOCATOR)
		count->page_is_resident = count->run < view->resident.count &&
					  view->resident.items[count->run].start <= page;
	else
		count->page_is_resident =
			count->page_is_mapped && take_pages(count, page, page + page_size());
}

static ALWAYS_INLINE void add_share(tally *count, uint32_t row, uint32_t size_bytes)
{
	if (!count->page_is_resident)
		return;
	if (count->share_count && shares[count->share_count - 1].row == row)
		shares[count->share_count - 1].bytes += size_bytes;
	else
		shares[count->share_count++] = (share){ row, size_bytes };
}

/* Returns the block's resident bytes on the pages that it has to itself. */
static uint64_t cross_pages(tally *count, uint32_t row, uintptr_t start, uintptr_t end)
{
	uintptr_t second_page = count->page + page_size();
	add_share(count, row, second_page - start);
	uint64_t resident_bytes =
		second_page < page_floor(end) ? take_pages(count, second_page, page_floor(end)) : 0;
	if (end % page_size()) {
		open_page(count, page_floor(end));
		add_share(count, row, end % page_size());
	}
	return resident_bytes;
}

static void count_sample(tally *count, uint32_t row_number, const live_block *block, uint8_t rate)
{
	uintptr_t end = block->address + block->size_bytes;
	if (page_floor(end) > count->page) {
		take_pages(count, count->page + page_size(), page_floor(end));
		if (end % page_size())
			open_page(count, page_floor(end));
	}
	double weight = sampler_weight(rate, block->size_bytes), size = (double)block->size_bytes;
	dump_row *row = &count->result->rows.items[row_number];
	row->blocks += weigh(weight, 1);
	row->virtual_bytes += weigh(weight, block->size_bytes);
	row->resident_bytes +=
		weigh(weight, survey_resident_bytes(count->view, block->address, end));
	count->result->variances.items[row_number] += size * size * weight * (weight - 1);
}

static ALWAYS_INLINE void count_block(tally *count, const live_block *block)
{
	if (block->address - count->page >= page_size())
		open_page(count, page_floor(block->address));
	/* It was allocated after the survey, or freed behind our back. */
	if (UNLIKELY(!count->page_is_mapped))
		return;
	uint32_t row_number = row_of(count, block->site);
	if (UNLIKELY(count->view->ran_out))
		return;
	if (UNLIKELY(count->has_samples) && site_at(block->site)->tag.rate) {
		count_sample(count, row_number, block, site_at(block->site)->tag.rate);
		return;
	}
	dump_row *row = &count->result->rows.items[row_number];
	row->blocks++;
	row->virtual_bytes += block->size_bytes;
	uintptr_t end = block->address + block->size_bytes;
	if (LIKELY(end - count->page <= page_size())) {
		add_share(count, row_number, block->size_bytes);
	} else {
		uint64_t resident_bytes = cross_pages(count, row_number, block->address, end);
		row->resident_bytes += resident_bytes;
	}
}

static void count_blocks(const live_block *blocks, size_t block_count, void *data)
{
	tally *count = data;
	const live_block *held = &count->held;
	for (const live_block *block = blocks; block < blocks + block_count; held = block++)
		/* Of two blocks that overlap, the one that was read first has since been freed. */
		if (LIKELY(held->site && held->address + held->size_bytes <= block->address))
			count_block(count, held);
	count->held = *held;
}

static uint64_t square_root(double square)
{
	uint64_t root = 0;
	for (uint64_t bit = UINT64_C(1) << 62; bit; bit >>= 1)
		if ((double)(root | bit) * (double)(root | bit) <= square)
			root |= bit;
	return root;
}

static void finish_estimates(tally *count)
{
	for (size_t i = 0; i < count->result->rows.count; i++) {
		dump_row *row = &count->result->rows.items[i];
		if (!site_at(row->bucket)->tag.rate)
			continue;
		row->blocks = round_weighed(row->blocks);
		row->virtual_bytes = round_weighed(row->virtual_bytes);
		row->resident_bytes = round_weighed(row->resident_bytes);
		row->error_bytes = square_root(count->result->variances.items[i]);
	}
}

static void count_regions(tally *count)
{
	for (size_t i = 0; i < count->view->pieces.count; i++) {
		const piece *part = &count->view->pieces.items[i];
		if (part->bucket <= FORMAT_BUCKET_PROFILER ||
		    part->taken_virtual == part->end - part->start)
			continue;
		uint32_t row_number = row_of(count, part->bucket);
		if (count->view->ran_out)
			return;
		dump_row *row = &count->result->rows.items[row_number];
		row->blocks += !part->continues || !row->blocks;
		row->virtual_bytes += part->end - part->start - part->taken_virtual;
		row->resident_bytes += part->resident_bytes - part->taken_resident;
	}
}

void census_take(census *result, survey *view)
{
	result->rows.count = result->variances.count = 0;
	tally count = { view, result, recorder_is_exact(), recorder.has_sampled, .page = 0 };
	shadow_walk(&result->batch, count_blocks, &count);
	if (count.held.site)
		count_block(&count, &count.held);
	close_page(&count);
	count_regions(&count);
	if (view->ran_out)
		return;
	if (count.has_samples)
		finish_estimates(&count);
	census_carve_pools(result, view);
}
