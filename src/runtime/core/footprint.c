#include "runtime/core/footprint.h"

#include "capture/sys/arena.h"
#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"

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
	*extent = code_ranges.own;
	return !index || arena_chunk(index - 1, extent);
}

bool own_resident_bytes(uint64_t *size_bytes)
{
	static uint64_t entries[1024];
	int pagemap = descriptor_get(DESCRIPTOR_PAGEMAP);
	LOCKED(LOCK_FOOTPRINT);
	uint64_t pages = 0;
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++) {
		for (uint64_t page = extent.start / page_size(), end = extent.end / page_size();
		     page < end;) {
			size_t count = smaller(end - page, COUNT_OF(entries));
			if (SYSTEM_CALL(SYS_pread64, pagemap, entries, count * sizeof(*entries),
					page * sizeof(*entries)) !=
			    (long)(count * sizeof(*entries)))
				return false;
			/* The top bit of an entry says that its page is present. */
			for (size_t k = 0; k < count; k++)
				pages += entries[k] >> 63;
			page += count;
		}
	}
	*size_bytes = pages * page_size();
	return true;
}
