/*
 * Finds which resident pages are shared, and the process's share of them. The page map says which
 * pages are mapped only once, with no privilege. What is left of a mapping's Pss is spread over its
 * other pages.
 */
#include "capture/proc/page_map.h"
#include "capture/space/address_space.h"
#include "capture/sys/system.h"

static void add_shared(address_space *space, size_t index, uintptr_t start, uintptr_t end)
{
	size_t count = space->shared.count;
	shared_range *ranges = space->shared.items;
	if (count && ranges[count - 1].mapping == index && ranges[count - 1].end == start)
		ranges[count - 1].end = end;
	else if (!VECTOR_PUSH(&space->shared, (shared_range){ start, end, .mapping = index }))
		space->ran_out = true;
}

static bool add_pages_not_exclusive(address_space *space, size_t index, uintptr_t start,
				    uintptr_t end)
{
	static uint64_t entries[2048];
	const mapping *area = &space->mappings.items[index];
	/* A page in swap never has the exclusive bit. */
	uint64_t shareable =
		PAGE_PRESENT | (area->swap_pss_bytes < area->swap_bytes ? PAGE_SWAPPED : 0);
	page_walk walk = PAGE_WALK(space->target.pagemap, start, end, entries);
	while (page_walk_next(&walk)) {
		if (walk.entry & shareable && !(walk.entry & PAGE_EXCLUSIVE))
			add_shared(space, index, walk.page, walk.next);
		if (page_walk_ends_batch(&walk))
			address_space_step(space);
	}
	return page_walk_is_whole(&walk);
}

/*
 * Adds a mapping's resident pages: all of them, or only the shared ones. False if it cannot tell.
 */
static bool add_mapping_pages(address_space *space, size_t index, bool takes_all)
{
	const mapping *area = &space->mappings.items[index];
	for (size_t i = address_space_resident_after(space, area->start);
	     i < space->resident.count && space->resident.items[i].start < area->end; i++) {
		uintptr_t start = larger(space->resident.items[i].start, area->start);
		uintptr_t end = smaller(space->resident.items[i].end, area->end);
		if (takes_all)
			add_shared(space, index, start, end);
		else if (!add_pages_not_exclusive(space, index, start, end))
			return false;
	}
	return true;
}

static uint64_t bytes_from(const address_space *space, size_t first)
{
	uint64_t size_bytes = 0;
	for (size_t i = first; i < space->shared.count; i++)
		size_bytes += space->shared.items[i].end - space->shared.items[i].start;
	return size_bytes;
}

static void read_mapping_sharing(address_space *space, size_t index)
{
	mapping *area = &space->mappings.items[index];
	uint64_t total_bytes = area->rss_bytes + area->swap_bytes;
	uint64_t private_bytes = area->private_bytes +
				 (area->swap_pss_bytes < area->swap_bytes ? 0 : area->swap_bytes);
	if (private_bytes >= total_bytes)
		return;
	/*
	 * The kernel rounds each mapping's Pss down to a KiB, which adds up over a small process.
	 */
	area->pss_bytes += 512;

	size_t first = space->shared.count;
	uint64_t shared_bytes = total_bytes - private_bytes;
	if (private_bytes && add_mapping_pages(space, index, false) &&
	    space->shared.count > first) {
		shared_bytes = smaller(bytes_from(space, first), total_bytes);
	} else {
		space->shared.count = first;
		add_mapping_pages(space, index, true);
	}
	uint64_t listed_bytes = larger(bytes_from(space, first), shared_bytes);
	uint64_t pss_bytes = area->pss_bytes + area->swap_pss_bytes;
	pss_bytes =
		smaller(pss_bytes - smaller(pss_bytes, total_bytes - shared_bytes), shared_bytes);
	sharing per_byte = { (shared_bytes * SHARE_ONE + listed_bytes / 2) / listed_bytes,
			     (pss_bytes * SHARE_ONE + listed_bytes / 2) / listed_bytes };
	for (size_t i = first; i < space->shared.count; i++)
		space->shared.items[i].per_byte = per_byte;
}

void address_space_read_sharing(address_space *space)
{
	for (size_t i = 0; i < space->mappings.count; i++)
		read_mapping_sharing(space, i);
}

sharing address_space_sharing(const address_space *space, uintptr_t start, uintptr_t end)
{
	sharing sum = { 0 };
	for (size_t i = address_space_shared_after(space, start);
	     start < end && i < space->shared.count && space->shared.items[i].start < end; i++) {
		const shared_range *range = &space->shared.items[i];
		sharing_add(&sum, range->per_byte,
			    smaller(range->end, end) - larger(range->start, start));
	}
	return sum;
}

/* In by_file, start and end are offsets, and mapping identifies the file. */
static bool precedes_in_file(const void *a, const void *b)
{
	const shared_range *first = a, *second = b;
	return first->mapping != second->mapping ? first->mapping < second->mapping
						 : first->start < second->start;
}

uint64_t address_space_mapped_again_bytes(address_space *space)
{
	space->by_file.count = 0;
	for (size_t i = 0; i < space->shared.count; i++) {
		const shared_range *range = &space->shared.items[i];
		const mapping *area = &space->mappings.items[range->mapping];
		uint64_t shift = area->offset - area->start;
		/*
		 * A private mapping that was written to has pages of its own at the same offsets.
		 */
		if (area->inode && (area->permissions[3] == 's' || area->permissions[1] != 'w') &&
		    !VECTOR_PUSH(&space->by_file,
				 (shared_range){ range->start + shift, range->end + shift,
						 .mapping = area->inode ^ area->device << 40 }))
			return 0;
	}
	VECTOR_SORT(&space->by_file, precedes_in_file);
	uint64_t again_bytes = 0, covered_end = 0;
	for (size_t i = 0; i < space->by_file.count; i++) {
		const shared_range *range = &space->by_file.items[i];
		if (i && range->mapping != range[-1].mapping)
			covered_end = 0;
		again_bytes +=
			larger(smaller(covered_end, range->end), range->start) - range->start;
		covered_end = larger(covered_end, range->end);
	}
	return again_bytes;
}
