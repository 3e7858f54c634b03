#include "runtime/scan/pages.h"

#include "capture/proc/page_map.h"

void pages_visit(int pagemap, uintptr_t start, uintptr_t end, range_visitor *visit, void *data)
{
	uint64_t entries[512] = { 0 };
	for (uintptr_t page = page_floor(start); page < end;) {
		size_t count = smaller((page_ceiling(end) - page) / page_size(), COUNT_OF(entries));
		if (SYSTEM_CALL(SYS_pread64, pagemap, entries, count * sizeof(*entries),
				page / page_size() * sizeof(*entries)) !=
		    (long)(count * sizeof(*entries)))
			break;
		for (size_t i = 0; i < count; i++, page += page_size()) {
			if (entries[i] & (PAGE_PRESENT | PAGE_SWAPPED) &&
			    !(entries[i] & PAGE_GUARD))
				continue;
			if (start < page)
				visit(start, page, data);
			start = page + page_size();
		}
	}
	if (start < end)
		visit(start, end, data);
}
