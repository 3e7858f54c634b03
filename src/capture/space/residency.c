/*
 * Finds which pages of each mapping are resident. The kernel's count for the mapping says whether
 * to look at all, which spares reservations and leaves out what Rss leaves out: hugetlbfs, devices.
 */
#include "capture/proc/page_map.h"
#include "capture/space/address_space.h"
#include "capture/sys/system.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>

/* PAGEMAP_SCAN(2const), from Linux 6.7; older headers lack it. */
typedef struct {
	uint64_t size, flags, start, end, walk_end, vec, vec_len, max_pages;
	uint64_t category_inverted, category_mask, category_anyof_mask, return_mask;
} scan_request;

typedef struct {
	uint64_t start, end, categories;
} scan_region;

#define SCAN_IOCTL _IOWR('f', 16, scan_request)
enum {
	SCAN_PRESENT = 1 << 3,
	SCAN_SWAPPED = 1 << 4,
	SCAN_ZERO_PAGE = 1 << 5,
	SCAN_HUGE = 1 << 6
};

/* The kernel locks the address space during a scan, so each one ends after this many pages. */
enum {
	SCAN_PAGES = 1 << 15
};

static union {
	scan_region regions[512];
	uint64_t entries[2048];
	unsigned char in_core[4096];
} batch;

static void add_resident(address_space *space, uintptr_t start, uintptr_t end)
{
	size_t count = space->resident.count;
	if (count && space->resident.items[count - 1].end >= start)
		space->resident.items[count - 1].end =
			larger(space->resident.items[count - 1].end, end);
	else if (!VECTOR_PUSH(&space->resident, (address_range){ start, end }))
		space->ran_out = true;
}

typedef struct {
	uint64_t found_bytes, huge_bytes;
	bool doubts_huge_pages;
	/* With such doubts, how much more may be taken that is not ours alone. */
	uint64_t shared_bytes;
} scan_state;

static void add_region(address_space *space, const scan_region *region, scan_state *state)
{
	bool is_huge = region->categories & SCAN_HUGE;
	state->found_bytes += region->end - region->start;
	state->huge_bytes += is_huge ? region->end - region->start : 0;
	if (!is_huge || !state->doubts_huge_pages) {
		add_resident(space, region->start, region->end);
		return;
	}
	/* A huge page takes the place of one page of page table entries. */
	uintptr_t huge_mask = page_size() / sizeof(uint64_t) * page_size() - 1;
	for (uintptr_t start = region->start, end; start < region->end; start = end) {
		end = smaller((start | huge_mask) + 1, region->end);
		if ((page_map_entry(space->target.pagemap, start) &
		     (PAGE_PRESENT | PAGE_EXCLUSIVE)) == PAGE_PRESENT) {
			if (state->shared_bytes < end - start)
				continue;
			state->shared_bytes -= end - start;
		}
		add_resident(space, start, end);
	}
}

static bool scan_regions(address_space *space, const mapping *area, scan_state *state)
{
	scan_request request = {
		.size = sizeof(request),
		.start = area->start,
		.end = area->end,
		.vec = (uintptr_t)batch.regions,
		.vec_len = COUNT_OF(batch.regions),
		.max_pages = SCAN_PAGES,
		.category_inverted = SCAN_ZERO_PAGE,
		.category_mask = SCAN_ZERO_PAGE,
		/* A guard page counts as swapped, so ask only where something is. */
		.category_anyof_mask = SCAN_PRESENT | (area->swap_bytes ? SCAN_SWAPPED : 0),
		.return_mask = SCAN_PRESENT | SCAN_HUGE,
	};
	for (;;) {
		long count = SYSTEM_CALL(SYS_ioctl, space->target.pagemap, SCAN_IOCTL, &request);
		if (count < 0)
			return false;
		for (long i = 0; i < count; i++)
			add_region(space, &batch.regions[i], state);
		if (!count || request.walk_end >= area->end)
			return true;
		request.start = larger(request.walk_end, batch.regions[count - 1].end);
		if (request.start >= area->end)
			return true;
	}
}

/*
 * Linux 6.7 to 6.15 do not mark the huge zero page as a zero page, so memory that was only read
 * seems resident. The sign of that is more huge pages, and more pages, than the kernel counted.
 */
static bool scan_page_map(address_space *space, const mapping *area)
{
	size_t count = space->resident.count;
	uintptr_t last_end = count ? space->resident.items[count - 1].end : 0;
	scan_state first = { 0 };
	if (!scan_regions(space, area, &first))
		return false;
	if (first.huge_bytes <= area->huge_bytes ||
	    first.found_bytes <= area->rss_bytes + area->swap_bytes)
		return true;
	space->resident.count = count;
	if (count)
		space->resident.items[count - 1].end = last_end;
	uint64_t shared_bytes = area->rss_bytes - smaller(area->private_bytes, area->rss_bytes);
	return scan_regions(
		space, area,
		&(scan_state){ .doubts_huge_pages = true, .shared_bytes = shared_bytes });
}

bool address_space_skip_untouched(const address_space *space, uintptr_t *page, uintptr_t end)
{
	scan_region first = { .start = end };
	scan_request request = { sizeof(request),
				 .start = *page,
				 .end = end,
				 .vec = (uintptr_t)&first,
				 .vec_len = 1,
				 .max_pages = 1,
				 .category_mask = SCAN_PRESENT,
				 .return_mask = SCAN_PRESENT };
	if (space->target.avoids_scan ||
	    SYSTEM_CALL(SYS_ioctl, space->target.pagemap, SCAN_IOCTL, &request) < 0)
		return false;
	*page = first.start;
	return true;
}

typedef struct {
	uint64_t taken_bytes, passed_bytes;
} page_counts;

/* A dump is marked if so many bytes of one mapping may be in the wrong place. */
enum {
	MISPLACED_BYTES = 256 * 1024
};

/*
 * One pass over a mapping's page map entries, which ends once it has found all that the kernel
 * counted. A page that is present but not ours alone is either shared, and counts, or the zero
 * page, and does not; an entry cannot tell them apart, so only shared_bytes of them are taken.
 * It adds those that it takes to the resident pages or, given counts, only counts. False on
 * failure.
 */
static bool read_entries(address_space *space, const mapping *area, uint64_t shared_bytes,
			 page_counts *counts)
{
	uint64_t found_bytes = 0, passed_bytes = 0,
		 wanted_bytes = area->rss_bytes + area->swap_bytes;
	page_walk walk = PAGE_WALK(space->target.pagemap, area->start, area->end, batch.entries);
	while ((found_bytes < wanted_bytes || !page_walk_ends_batch(&walk)) &&
	       page_walk_next(&walk)) {
		if (!(walk.entry & (PAGE_PRESENT | PAGE_SWAPPED)) || walk.entry & PAGE_GUARD)
			continue;
		if (!(walk.entry & (PAGE_SWAPPED | PAGE_EXCLUSIVE))) {
			passed_bytes += shared_bytes ? 0 : page_size();
			if (!shared_bytes)
				continue;
			shared_bytes -= page_size();
		}
		found_bytes += page_size();
		if (!counts)
			add_resident(space, walk.page, walk.next);
	}
	if (counts)
		*counts = (page_counts){ found_bytes, passed_bytes };
	return found_bytes >= wanted_bytes || page_walk_is_whole(&walk);
}

static bool is_profilers(const address_space *space, const mapping *area)
{
	for (size_t i = 0; i < space->layers[LAYER_PROFILER].count; i++) {
		const claim *own = &space->layers[LAYER_PROFILER].items[i];
		if (own->start < area->end && area->start < own->end)
			return true;
	}
	return false;
}

static bool read_page_map(address_space *space, const mapping *area)
{
	/* A file has no zero pages. */
	page_counts all = { 0 };
	if (!area->inode && !read_entries(space, area, 0, &all))
		return false;
	uint64_t wanted_bytes = area->rss_bytes + area->swap_bytes;
	uint64_t shared_bytes = wanted_bytes - smaller(all.taken_bytes, wanted_bytes);
	if (smaller(shared_bytes, all.passed_bytes - smaller(all.passed_bytes, shared_bytes)) >=
		    MISPLACED_BYTES &&
	    !is_profilers(space, area))
		space->caveat =
			"before Linux 6.7, pages that a fork has shared look like pages that were only read, so some resident bytes may be charged to the wrong stack";
	return read_entries(space, area, shared_bytes, NULL);
}

/*
 * Guesses without the page map, which a child of a process that changed its user cannot open.
 * mincore also counts pages that are only in the cache. systemd's standard filter kills a process
 * for calling it, so under any filter the first pages of the mapping are taken for the resident
 * ones.
 */
static void guess_own_residency(address_space *space, const mapping *area)
{
	uint64_t left_bytes = area->rss_bytes;
	if (SYSTEM_CALL(SYS_prctl, PR_GET_SECCOMP) != 0) {
		add_resident(space, area->start, area->start + left_bytes);
		space->is_guessed = true;
		return;
	}
	for (uintptr_t page = area->start; page < area->end && left_bytes;) {
		size_t count = smaller((area->end - page) / page_size(), sizeof(batch.in_core));
		if (SYSTEM_CALL(SYS_mincore, page, count * page_size(), batch.in_core) < 0)
			return;
		for (size_t i = 0; i < count && left_bytes; i++, page += page_size()) {
			if (batch.in_core[i] & 1) {
				add_resident(space, page, page + page_size());
				left_bytes -= page_size();
			}
		}
	}
}

void address_space_read_residency(address_space *space)
{
	bool can_scan = !space->target.avoids_scan;
	for (size_t i = 0; i < space->mappings.count; i++) {
		mapping *area = &space->mappings.items[i];
		uint64_t wanted_bytes = area->rss_bytes + area->swap_bytes;
		if (!wanted_bytes)
			continue;
		if (wanted_bytes == area->end - area->start) {
			add_resident(space, area->start, area->end);
			continue;
		}
		address_space_step(space);
		can_scan = can_scan && scan_page_map(space, area);
		if (!can_scan && !read_page_map(space, area)) {
			space->warning =
				"the page map cannot be read, so residency within a mapping is a guess";
			if (space->target.is_own)
				guess_own_residency(space, area);
		}
		if (area->swap_bytes || space->warning) {
			uint64_t found_bytes =
				address_space_resident_bytes(space, area->start, area->end);
			area->unplaced_bytes = wanted_bytes - smaller(found_bytes, wanted_bytes);
		}
	}
	address_space_read_sharing(space);
}

bool address_space_is_in_ram(address_space *space, uintptr_t address)
{
	if (space->is_guessed || !address_space_resident_bytes(space, address, address + 1))
		return false;
	uint64_t entry = space->swap_bytes ? page_map_entry(space->target.pagemap, address) : 0;
	if (entry & PAGE_SWAPPED)
		space->warning = "pages in swap are not read, so glibc's arenas and large blocks "
				 "that begin there may count as unknown";
	return !(entry & PAGE_SWAPPED);
}
