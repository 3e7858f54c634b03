#include "runtime/core/footprint.h"

#include "capture/page_map.h"
#include "capture/sys/arena.h"
#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"

void *_Atomic own_pages[OWN_PAGE_COUNT];

footprint footprint_now(void)
{
	char text[160] = { 0 };
	descriptor_read(DESCRIPTOR_STATM, text, sizeof(text) - 8, 0);
	uint64_t fields[6];
	const char *at = text;
	for (size_t i = 0; i < COUNT_OF(fields); i++, at++)
		fields[i] = text_read_number(&at, 10) * page_size();
	return (footprint){ fields[0], fields[1], fields[5] };
}

bool own_mapping(size_t index, address_range *extent)
{
	if (index > OWN_PAGE_COUNT)
		return arena_chunk(index - OWN_PAGE_COUNT - 1, extent);
	*extent = code_ranges.own;
	if (index < OWN_PAGE_COUNT) {
		uintptr_t page = (uintptr_t)own_pages[index];
		*extent = (address_range){ page, page ? page + page_size() : 0 };
	}
	return true;
}

bool own_residency_read(own_residency *found)
{
	static uint64_t entries[1024];
	int pagemap = descriptor_get(DESCRIPTOR_PAGEMAP);
	LOCKED(LOCK_FOOTPRINT);
	*found = (own_residency){ 0 };
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++) {
		for (uint64_t page = extent.start / page_size(), end = extent.end / page_size();
		     page < end;) {
			size_t count = smaller(end - page, COUNT_OF(entries));
			if (SYSTEM_CALL(SYS_pread64, pagemap, entries, count * sizeof(*entries),
					page * sizeof(*entries)) !=
			    (long)(count * sizeof(*entries)))
				return false;
			for (size_t k = 0; k < count; k++)
				if (entries[k] & PAGE_PRESENT)
					*(entries[k] & (PAGE_EXCLUSIVE | PAGE_OF_FILE)
						  ? &found->sure_bytes
						  : &found->shared_or_zero_bytes) += page_size();
			page += count;
		}
	}
	return true;
}
