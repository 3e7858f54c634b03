#include "capture/arenas/free_memory.h"

#include "capture/glibc/malloc.h"
#include "capture/sys/system.h"
#include "format/mimalloc.h"
#include "format/pymalloc.h"

#include <string.h>

enum {
	/*
	 * A list that changes under the search is tried again. Once it has been followed from both
	 * ends, only its ends are, since that is where a busy arena works.
	 */
	TRIES = 24,
	END_CHUNKS = 16,
	/*
	 * Small chunks make up a page only with fast ones, since any others are merged when freed.
	 */
	MANY_FAST_CHUNKS = 256,
	/* A smaller heap has no top chunk that is worth the reads. */
	LARGE_HEAP_BYTES = 256 * 1024
};

typedef struct {
	memory_window window;
	const glibc_arenas *arenas;
	page_cover *cover;
} search;

/* A block may use the first word of the next chunk, and none uses the second. */
static void count_chunk(search *state, uintptr_t chunk, uint64_t size_bytes)
{
	uintptr_t start = chunk + sizeof(chunk_header);
	state->window.has_stopped |= !page_cover_add(state->cover, start, start + size_bytes);
}

static bool read_header(search *state, uintptr_t chunk, chunk_header *header)
{
	return chunk % CHUNK_ALIGNMENT == 0 &&
	       window_read(&state->window, chunk, header, sizeof(*header)) &&
	       !(header->size_and_flags & CHUNK_IS_MMAPPED) &&
	       chunk_bytes(*header) >= SMALLEST_CHUNK_BYTES &&
	       chunk_bytes(*header) % CHUNK_ALIGNMENT == 0 &&
	       !(chunk_bytes(*header) >> USER_ADDRESS_BITS);
}

/* The top chunk is the unused end of an arena's newest heap. */
static bool count_top(search *state, uintptr_t arena, uintptr_t top)
{
	/* The heap has grown past the pages that the dump counts. */
	if (!address_space_resident_bytes(state->window.space, top, top + 1))
		return true;
	chunk_header header, header_again;
	uintptr_t top_again;
	if (!read_header(state, top, &header) || !(header.size_and_flags & CHUNK_FOLLOWS_USED) ||
	    (top + chunk_bytes(header)) % page_size() ||
	    !window_read_afresh(&state->window, arena + offsetof(arena_lists, top), &top_again,
				sizeof(top)) ||
	    top_again != top ||
	    !window_read_afresh(&state->window, top, &header_again, sizeof(header)) ||
	    header_again.size_and_flags != header.size_and_flags)
		return false;
	count_chunk(state, top, chunk_bytes(header) - sizeof(header));
	return true;
}

typedef enum {
	LIST_BROKE,
	LIST_GOES_ON,
	LIST_ENDED
} list_outcome;

/* Counts up to limit chunks of a bin, going forwards for way 0 and backwards for 1. */
static list_outcome follow_bin(search *state, uintptr_t bin, chunk_links links, size_t way,
			       uint64_t limit)
{
	/* Each chunk must link back to the last, so no chunk can be met twice. */
	for (uintptr_t last = bin, chunk; (chunk = links.to[way]) != bin; last = chunk) {
		chunk_header header, after;
		if (!limit--)
			return LIST_GOES_ON;
		if (!read_header(state, chunk, &header) ||
		    !window_read(&state->window, chunk + sizeof(header), &links, sizeof(links)) ||
		    links.to[!way] != last || !(header.size_and_flags & CHUNK_FOLLOWS_USED) ||
		    !window_read(&state->window, chunk + chunk_bytes(header), &after,
				 sizeof(after)) ||
		    after.previous_bytes != chunk_bytes(header) ||
		    after.size_and_flags & CHUNK_FOLLOWS_USED)
			return LIST_BROKE;
		count_chunk(state, chunk, chunk_bytes(header));
	}
	return LIST_ENDED;
}

static bool may_hold_page(size_t bin)
{
	return bin == UNSORTED_BIN || bin >= FIRST_PAGE_BIN;
}

/*
 * Counts the top chunk and the bins that may hold a page, or else the other bins. Returns whether
 * each was followed to its end. A chunk that is split or merged moves to another bin, so another
 * try takes in every bin that has changed.
 */
static bool follow_bins(search *state, uintptr_t arena, bool wants_large)
{
	static arena_lists lists, before;
	bool has_ended[BIN_COUNT] = { 0 }, has_top = !wants_large, has_broken = true;
	for (size_t try = 0; try < TRIES && has_broken; try++, before = lists) {
		if (!window_read_afresh(&state->window, arena, &lists, sizeof(lists)))
			return false;
		has_top = has_top || count_top(state, arena, lists.top);
		has_broken = !has_top;
		for (size_t bin = BIN_COUNT; bin-- > 0;) {
			bool is_same =
				!memcmp(&lists.bins[bin], &before.bins[bin], sizeof(chunk_links));
			if (may_hold_page(bin) != wants_large || (has_ended[bin] && is_same))
				continue;
			list_outcome outcome =
				follow_bin(state, bin_address(arena, bin), lists.bins[bin], try % 2,
					   try < 2 && !has_ended[bin] ? UINT64_MAX : END_CHUNKS);
			has_ended[bin] |= outcome == LIST_ENDED;
			has_broken |= outcome == LIST_BROKE;
		}
	}
	for (size_t bin = 0; bin < BIN_COUNT; bin++)
		if (may_hold_page(bin) == wants_large && !has_ended[bin])
			return false;
	return has_top;
}

/* Counts a fast bin's chunks, adds their number to *count, and returns whether it met the end. */
static bool follow_fast_bin(search *state, uintptr_t chunk, uint64_t size_bytes, bool is_scrambled,
			    uint64_t *count)
{
	/* A double free makes a loop, which comes back to a mark that moves at each power of 2. */
	uintptr_t mark = 0;
	for (uint64_t step = 1; chunk; step++, ++*count) {
		chunk_header header;
		uintptr_t place = chunk + sizeof(header), next;
		if (chunk == mark || !read_header(state, chunk, &header) ||
		    chunk_bytes(header) != size_bytes ||
		    !window_read(&state->window, place, &next, sizeof(next)))
			return false;
		next ^= is_scrambled ? place >> 12 : 0;
		if (next % CHUNK_ALIGNMENT ||
		    (next && !address_space_resident_bytes(state->window.space, next, next + 1)))
			return false;
		count_chunk(state, chunk, size_bytes);
		mark = step & (step - 1) ? mark : chunk;
		chunk = next;
	}
	return true;
}

/* Fast bins hold the smallest chunks, unmerged and marked as in use, until a large request. */
static bool follow_fast_bins(search *state, uintptr_t arena, uint64_t *count)
{
	bool have_ended = true;
	for (size_t bin = 0; state->arenas->have_fast_bins && bin < FAST_BIN_COUNT; bin++) {
		uint64_t size_bytes = SMALLEST_CHUNK_BYTES + bin * CHUNK_ALIGNMENT, followed = 0;
		uintptr_t head = arena - (FAST_BIN_COUNT - bin) * sizeof(uint64_t), first;
		bool has_ended = false;
		for (size_t try = 0; try < TRIES && !has_ended && followed < MANY_FAST_CHUNKS;
		     try++) {
			if (!(try ? window_read_afresh : window_read)(&state->window, head, &first,
								      sizeof(first)))
				return false;
			/*
			 * Before glibc 2.32, links were not scrambled, and so no first one makes
			 * sense.
			 */
			bool is_scrambled = followed || try < TRIES / 2;
			has_ended =
				follow_fast_bin(state, first, size_bytes, is_scrambled, &followed);
		}
		have_ended &= has_ended;
		*count += followed;
	}
	return have_ended;
}

/* The lists that yield the most for each read come first, in case the budget runs out. */
static free_search follow_lists(search *state, uint64_t hole_reads)
{
	const uintptr_t *arenas = state->arenas->lists.items;
	size_t count = state->arenas->lists.count;
	bool has_pages = true, has_holes = true;
	for (size_t i = 0; i < count; i++)
		has_pages &= follow_bins(state, arenas[i], true);
	for (size_t i = 0; i < count; i++) {
		uint64_t fast_count = 0;
		has_pages &= follow_fast_bins(state, arenas[i], &fast_count);
		if (fast_count >= MANY_FAST_CHUNKS) {
			has_pages &= follow_bins(state, arenas[i], false);
			continue;
		}
		state->window.read_limit = state->window.reads + hole_reads;
		has_holes &= follow_bins(state, arenas[i], false);
		hole_reads = state->window.read_limit -
			     smaller(state->window.reads, state->window.read_limit);
		state->window.read_limit = UINT64_MAX;
	}
	return !has_pages || state->window.has_stopped ? FREE_SEARCH_PART
	       : has_holes                             ? FREE_SEARCH_ALL
						       : FREE_SEARCH_PAGES;
}

static void add_empty_pools(search *state, uintptr_t start, uintptr_t end)
{
	address_space *space = state->window.space;
	space->heap_free.pool_bytes += address_space_resident_bytes(space, start, end);
	state->window.has_stopped |= !page_cover_add(state->cover, start, end);
}

/*
 * Counts pymalloc's empty pools as free pages, and the free blocks of its other pools as holes.
 * Returns whether it read them all.
 */
static bool count_pools(search *state, const piece *arenas, uint64_t *hole_bytes)
{
	address_space *space = state->window.space;
	uint32_t step_bytes = PYMALLOC_SMALL_POOL_BYTES;
	for (uintptr_t at = arenas->start; at < arenas->end; at += step_bytes) {
		pymalloc_pool pool;
		if (!address_space_resident_bytes(space, at, at + 1))
			continue;
		if (!window_read(&state->window, at, &pool, sizeof(pool)))
			return false;
		if (!pymalloc_pool_bytes(&pool, at))
			continue;
		step_bytes = pymalloc_pool_bytes(&pool, at);
		if (pool.used_count) {
			*hole_bytes += pool.carved_end - sizeof(pool) -
				       (uint64_t)pool.used_count * pymalloc_block_bytes(&pool);
			continue;
		}
		add_empty_pools(state, at, at + step_bytes);
	}
	return true;
}

/* Likewise for a segment of Python's mimalloc, which ends at end or earlier. */
static bool count_segment(search *state, uintptr_t start, uintptr_t end,
			  const mimalloc_segment *segment, uint64_t *hole_bytes)
{
	uintptr_t used_end = start + MIMALLOC_SLICE_BYTES;
	mimalloc_page page;
	for (uint64_t i = 1; segment->used_count && i < segment->entry_count;
	     i += larger(page.slice_count, 1)) {
		if (!window_read(&state->window, start + mimalloc_entry_offset(segment, i), &page,
				 sizeof(page)))
			return false;
		if (!page.slice_count || !mimalloc_page_is_used(&page))
			continue;
		uintptr_t at = smaller(start + i * MIMALLOC_SLICE_BYTES, end);
		if (used_end < at)
			add_empty_pools(state, used_end, at);
		/* A page hands out its blocks from its start, and a large one may have no more. */
		used_end = at +
			   (page.reserved_count == 1
				    ? (uint64_t)page.slice_count * MIMALLOC_SLICE_BYTES
				    : page_ceiling(mimalloc_first_offset(&page) +
						   (uint64_t)page.carved_count * page.block_bytes));
		/* What other threads free counts as used until the page's own thread allocates. */
		for (uint64_t block = mimalloc_remote_free(&page); block && page.used_count;
		     page.used_count--)
			if (!window_read(&state->window, block, &block, sizeof(block)))
				return false;
		*hole_bytes += (uint64_t)(page.carved_count - page.used_count) * page.block_bytes;
	}
	if (used_end < end)
		add_empty_pools(state, used_end, end);
	return true;
}

static bool count_segments(search *state, const piece *segments, uint64_t *hole_bytes)
{
	for (uintptr_t at = segments->start;
	     (at += -at % MIMALLOC_SEGMENT_BYTES) < segments->end;) {
		mimalloc_segment segment;
		if (!window_read(&state->window, at, &segment, sizeof(segment)) ||
		    !mimalloc_segment_bytes(&segment))
			return false;
		uintptr_t end = smaller(
			at + (segment.used_count ? segment.size_bytes : MIMALLOC_SEGMENT_BYTES),
			segments->end);
		if (!count_segment(state, at, end, &segment, hole_bytes))
			return false;
		at = end;
	}
	return true;
}

static bool count_objects(search *state, const piece *part, uint64_t *hole_bytes)
{
	const char *name = address_space_text(state->window.space, part->owner);
	return (strcmp(name, MIMALLOC_OF_PYTHON) ? count_pools : count_segments)(state, part,
										 hole_bytes);
}

/* Only what the dump counts as the allocator's can be its free memory. */
static void add_up(address_space *space, address_range pages)
{
	free_memory *found = &space->heap_free;
	for (size_t i = address_space_piece_after(space, pages.start);
	     i < space->pieces.count && space->pieces.items[i].start < pages.end; i++) {
		const piece *part = &space->pieces.items[i];
		uintptr_t start = larger(part->start, pages.start),
			  end = smaller(part->end, pages.end);
		if (part->kind != KIND_ALLOCATOR)
			continue;
		found->virtual_bytes += end - start;
		found->resident_bytes += address_space_resident_bytes(space, start, end);
		sharing_add(&found->shared, address_space_sharing(space, start, end), 1);
	}
}

static uint64_t allocator_bytes(const address_space *space)
{
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < space->pieces.count; i++)
		if (space->pieces.items[i].kind == KIND_ALLOCATOR)
			size_bytes += space->pieces.items[i].resident_bytes;
	return size_bytes;
}

/* A thread's arena lies in its own first heap, and its top chunk reaches to the end of its last. */
static uint64_t sum_thread_tops(search *state)
{
	const address_space *space = state->window.space;
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < state->arenas->lists.count; i++) {
		uintptr_t arena = state->arenas->lists.items[i], top;
		size_t index = address_space_piece_after(space, arena);
		chunk_header header;
		if (index < space->pieces.count &&
		    space->pieces.items[index].kind == KIND_ALLOCATOR &&
		    window_read(&state->window, arena + offsetof(arena_lists, top), &top,
				sizeof(top)) &&
		    read_header(state, top, &header) &&
		    (top + chunk_bytes(header)) % page_size() == 0)
			size_bytes +=
				address_space_resident_bytes(space, top, top + chunk_bytes(header));
	}
	return size_bytes;
}

static void search_arenas(address_space *space, free_memory_scratch *scratch,
			  free_memory_budget budget, bool follows_lists)
{
	/* A page in swap only shortens the search, which says so in its own way. */
	const char *warning = space->warning;
	space->memory =
		memory_reader_open(space->target.proc, space->target.thread, space->target.is_own);
	search state = { { space, budget.may_read, .read_limit = UINT64_MAX },
			 &scratch->arenas,
			 &scratch->cover };
	glibc_arenas_find(&scratch->arenas, &state.window);
	space->heap_free.thread_top_bytes = sum_thread_tops(&state);
	if (follows_lists && state.arenas->lists.count &&
	    page_cover_begin(state.cover, allocator_bytes(space))) {
		free_search reach = follow_lists(&state, budget.hole_reads);
		uint64_t pool_hole_bytes = 0;
		for (const piece *part = space->pieces.items;
		     part < space->pieces.items + space->pieces.count; part++)
			if (part->kind == KIND_ALLOCATOR && !part->is_built_in && part->owner &&
			    !count_objects(&state, part, &pool_hole_bytes))
				reach = FREE_SEARCH_PART;
		if (page_cover_finish(state.cover, &space->heap_free.hole_bytes))
			space->heap_free.reach = state.arenas->are_all ? reach : FREE_SEARCH_PART;
		space->heap_free.hole_bytes += pool_hole_bytes;
	}
	for (size_t i = 0; space->heap_free.reach && i < state.cover->whole.count; i++)
		add_up(space, state.cover->whole.items[i]);
	memory_reader_close(&space->memory);
	space->warning = warning;
}

void free_memory_find(address_space *space, free_memory_scratch *scratch, free_memory_budget budget)
{
	search_arenas(space, scratch, budget, true);
}

void free_memory_find_tops(address_space *space, free_memory_scratch *scratch,
			   free_memory_budget budget)
{
	for (const piece *part = space->pieces.items;
	     part < space->pieces.items + space->pieces.count; part++)
		if (part->kind == KIND_ALLOCATOR && !part->is_built_in &&
		    part->start % SMALL_ARENA_BYTES == 0 &&
		    part->resident_bytes >= LARGE_HEAP_BYTES) {
			search_arenas(space, scratch, budget, false);
			return;
		}
}
