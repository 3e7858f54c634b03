/*
 * Counts each mapping's pages from the page map, in place of smaps. The kernel locks a mapping for
 * as long as smaps counts it, about 10 ms a GiB, and a thread that resizes it waits. The page map
 * is locked for 2 MiB at a time. But it tells less, so this serves only a process with plain pages.
 */
#include "capture/space/page_counts.h"

#include "capture/proc/page_map.h"
#include "capture/proc/proc_stat.h"
#include "capture/sys/system.h"

enum {
	/* At most this part of RSS may be shared, since its share is taken from an earlier dump. */
	RSS_PER_SHARED = 20,
	/* An anonymous page that is not ours alone is taken for the zero page, up to this part. */
	RSS_PER_UNSURE = 200,
	/* Without PAGEMAP_SCAN, untouched addresses have to be read through. */
	EMPTY_PER_RSS = 16,
};

typedef struct {
	uint64_t rss_bytes, shared_bytes, unsure_bytes;
	uint64_t empty_bytes, empty_limit_bytes;
} page_totals;

static bool count_mapping(address_space *space, mapping *area, page_totals *totals)
{
	static uint64_t entries[2048];
	/*
	 * The huge zero page can look like a file's. Of nameless mappings, only [vdso] has those.
	 */
	uint64_t counted =
		PAGE_EXCLUSIVE | (area->inode || area->permissions[2] == 'x' ? PAGE_OF_FILE : 0);
	page_walk walk = PAGE_WALK(space->target.pagemap, area->start, area->end, entries);
	for (bool is_empty = true; page_walk_next(&walk);) {
		if (walk.entry & PAGE_PRESENT) {
			is_empty = false;
			*(walk.entry & counted ? &area->rss_bytes : &totals->unsure_bytes) +=
				page_size();
			area->private_bytes += walk.entry & PAGE_EXCLUSIVE ? page_size() : 0;
		}
		if (!page_walk_ends_batch(&walk))
			continue;
		address_space_step(space);
		if (is_empty && !page_walk_is_whole(&walk) &&
		    !address_space_skip_untouched(space, &walk.next, area->end))
			totals->empty_bytes += walk.count * page_size();
		if (totals->empty_bytes > totals->empty_limit_bytes)
			return false;
		is_empty = true;
	}
	/* [vsyscall] lies beyond the page map, which is no error. */
	if (walk.error)
		return false;
	uint64_t shared_bytes = area->rss_bytes - area->private_bytes;
	area->pss_bytes = area->private_bytes + shared_bytes * space->last_smaps.share / SHARE_ONE;
	totals->rss_bytes += area->rss_bytes;
	totals->shared_bytes += shared_bytes;
	return true;
}

bool page_counts_read(address_space *space)
{
	page_totals totals = { .empty_limit_bytes = EMPTY_PER_RSS * space->target.rss_bytes };
	for (size_t i = 0; i < space->mappings.count; i++)
		if (!count_mapping(space, &space->mappings.items[i], &totals))
			return false;
	return totals.shared_bytes <= totals.rss_bytes / RSS_PER_SHARED &&
	       totals.unsure_bytes <= totals.rss_bytes / RSS_PER_UNSURE;
}

void page_counts_learn(address_space *space)
{
	mapping sum = { 0 };
	uint64_t largest_bytes = 0;
	for (size_t i = 0; i < space->mappings.count; i++) {
		const mapping *area = &space->mappings.items[i];
		sum.pss_bytes += area->pss_bytes;
		sum.private_bytes += area->private_bytes;
		sum.huge_bytes += area->huge_bytes + area->lazy_free_bytes;
		largest_bytes = larger(largest_bytes, area->rss_bytes);
	}
	space->rss_outside_largest_bytes = space->rss_bytes - largest_bytes;
	if (space->has_avoided_smaps)
		return;
	uint64_t shared_bytes = space->rss_bytes - smaller(space->rss_bytes, sum.private_bytes);
	uint64_t share_bytes = sum.pss_bytes - smaller(sum.pss_bytes, sum.private_bytes);
	space->last_smaps.share =
		smaller(share_bytes, shared_bytes) * SHARE_ONE / larger(shared_bytes, 1);
	space->last_smaps.was_plain =
		!sum.huge_bytes && shared_bytes <= space->rss_bytes / RSS_PER_SHARED;
}

bool page_counts_are_wanted(const address_space *space)
{
	const address_space_target *target = &space->target;
	static const char *const only_in_smaps[] = { "VmSwap:", "VmLck:", "HugetlbPages:" };
	if (!target->smaps_limit_bytes || target->pagemap < 0 || !space->last_smaps.was_plain ||
	    target->rss_bytes < target->smaps_limit_bytes + space->rss_outside_largest_bytes)
		return false;
	for (size_t i = 0; i < COUNT_OF(only_in_smaps); i++)
		if (proc_status_bytes(target->proc, target->thread, only_in_smaps[i]))
			return false;
	return true;
}
