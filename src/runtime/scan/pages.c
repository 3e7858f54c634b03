#include "runtime/scan/pages.h"

#include "capture/proc/page_map.h"

void pages_visit(int pagemap, uintptr_t start, uintptr_t end, range_visitor *visit, void *data)
{
	uint64_t entries[512] = { 0 };
	page_walk walk = PAGE_WALK(pagemap, start, end, entries);
	while (page_walk_next(&walk)) {
		if (walk.entry & (PAGE_PRESENT | PAGE_SWAPPED) && !(walk.entry & PAGE_GUARD))
			continue;
		if (start < walk.page)
			visit(start, walk.page, data);
		start = walk.next;
	}
	if (start < end)
		visit(start, end, data);
}
