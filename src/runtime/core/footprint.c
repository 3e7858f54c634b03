#include "runtime/core/footprint.h"

#include "capture/proc/page_map.h"
#include "capture/sys/arena.h"
#include "capture/sys/output.h"
#include "runtime/core/built_ins.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/errands.h"
#include "runtime/core/lock.h"
#include "runtime/core/real_functions.h"

#include <sys/resource.h>

void *_Atomic own_pages[OWN_PAGE_COUNT];
address_range own_signal_stack;

/* The newest reading, and resident_bytes_bound() as it was then. */
static struct {
	_Atomic uint64_t virtual_bytes, resident_bytes, data_bytes, bound_bytes;
} last;

uint64_t resident_bytes_bound(void)
{
	struct rusage usage = { 0 };
	return SYSTEM_CALL(SYS_getrusage, RUSAGE_THREAD, &usage) == 0
		       ? usage.ru_maxrss * UINT64_C(1024)
		       : UINT64_MAX;
}

static bool read_statm(int fd)
{
	char text[160] = { 0 };
	if (fd < 0 || SYSTEM_CALL(SYS_pread64, fd, text, sizeof(text) - 8, 0) <= 0)
		return false;
	uint64_t fields[6];
	const char *at = text;
	for (size_t i = 0; i < COUNT_OF(fields); i++, at++)
		fields[i] = text_read_number(&at, 10) * page_size();
	last.virtual_bytes = fields[0];
	last.resident_bytes = fields[1];
	last.data_bytes = fields[5];
	last.bound_bytes = resident_bytes_bound();
	return true;
}

static void read_from_anywhere(void *is_read)
{
	bool is_kept = descriptors_are_private();
	int fd = is_kept ? descriptor_get(DESCRIPTOR_STATM)
			 : system_open(AT_FDCWD, "/proc/thread-self/statm", O_RDONLY);
	*(bool *)is_read = read_statm(fd);
	if (!is_kept)
		system_close(fd);
}

static footprint read_footprint(uint64_t patience, bool *is_estimate)
{
	bool is_read = false;
	if (lock_may_take(LOCK_DESCRIPTORS) && descriptors_are_at_hand()) {
		DESCRIPTORS_HELD();
		is_read = read_statm(descriptor_get(DESCRIPTOR_STATM));
	} else {
		errand_run_unseen(read_from_anywhere, &is_read, patience);
	}
	footprint found = { last.virtual_bytes, last.resident_bytes, last.data_bytes };
	/* If the highest RSS has risen since the last reading, it is the newer figure. */
	uint64_t bound_bytes = is_read ? 0 : resident_bytes_bound();
	if (bound_bytes > last.bound_bytes && bound_bytes != UINT64_MAX)
		found.resident_bytes = bound_bytes;
	*is_estimate = !is_read;
	return found;
}

footprint footprint_now(void)
{
	bool is_estimate;
	return read_footprint(SECOND, &is_estimate);
}

uint64_t resident_bytes_soon(bool *is_estimate)
{
	return read_footprint(20 * MILLISECOND, is_estimate).resident_bytes;
}

uint64_t resident_bytes_now(void)
{
	bool is_estimate;
	return resident_bytes_soon(&is_estimate);
}

bool own_mapping(size_t index, address_range *extent)
{
	const address_range others[] = { code_ranges.own, own_signal_stack,
					 code_ranges.trampolines };
	if (index < built_ins.count) {
		*extent = built_ins.all[index].trampolines;
		return true;
	}
	index -= built_ins.count;
	if (index >= OWN_PAGE_COUNT + COUNT_OF(others))
		return arena_chunk(index - OWN_PAGE_COUNT - COUNT_OF(others), extent);
	if (index < OWN_PAGE_COUNT) {
		uintptr_t page = (uintptr_t)own_pages[index];
		*extent = (address_range){ page, page ? page + page_size() : 0 };
	} else {
		*extent = others[index - OWN_PAGE_COUNT];
	}
	return true;
}

bool own_residency_read(own_residency *found)
{
	static uint64_t entries[1024];
	int pagemap = descriptor_get(DESCRIPTOR_PAGEMAP);
	*found = (own_residency){ 0 };
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++) {
		page_walk walk = PAGE_WALK(pagemap, extent.start, extent.end, entries);
		while (page_walk_next(&walk))
			if (walk.entry & PAGE_PRESENT)
				*(walk.entry & (PAGE_EXCLUSIVE | PAGE_OF_FILE)
					  ? &found->sure_bytes
					  : &found->shared_or_zero_bytes) += page_size();
		if (!page_walk_is_whole(&walk))
			return false;
	}
	return true;
}
