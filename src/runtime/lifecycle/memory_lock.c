#include "runtime/lifecycle/memory_lock.h"

#include "capture/sys/output.h"
#include "runtime/core/descriptors.h"
#include "runtime/core/footprint.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* Returns the lowest of the runtime's mappings that ends after an address, or an empty range. */
static address_range own_mapping_after(uintptr_t address)
{
	address_range lowest = { UINT64_MAX, UINT64_MAX }, extent;
	for (size_t i = 0; own_mapping(i, &extent); i++)
		if (extent.end > address && extent.start < lowest.start)
			lowest = extent;
	return lowest;
}

/* line is the start of a line of /proc/self/maps. As in mlockall, a failure is passed over. */
static void lock_mapping(const char *line, int lock_flags)
{
	uintptr_t start = text_read_number(&line, 16);
	line++;
	for (uintptr_t end = text_read_number(&line, 16); start < end;) {
		address_range own = own_mapping_after(start);
		if (own.start > start)
			SYSTEM_CALL(SYS_mlock2, start, smaller(own.start, end) - start, lock_flags);
		start = own.end;
	}
}

static void lock_mappings(int maps, int lock_flags)
{
	char text[512] = { 0 }, line[40];
	output line_start = OUTPUT_OVER(line);
	for (long length; (length = SYSTEM_CALL(SYS_read, maps, text, sizeof(text))) > 0;) {
		for (long i = 0; i < length; i++) {
			output_bytes(&line_start, &text[i], 1);
			if (text[i] == '\n') {
				lock_mapping(output_string(&line_start), lock_flags);
				line_start.length = 0;
			}
		}
	}
}

static bool program_fits_limit(void)
{
	uint64_t size_bytes = footprint_now().virtual_bytes;
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++)
		size_bytes -= smaller(size_bytes, extent.end - extent.start);
	return size_bytes <= system_limit(RLIMIT_MEMLOCK);
}

/* Lets the kernel judge the call, and leaves none of the runtime's memory locked. */
static int begin_locking(int flags)
{
	/* With MCL_ONFAULT, the kernel fills no page of ours. */
	int error = (int)-SYSTEM_CALL(SYS_mlockall, flags | MCL_ONFAULT);
	if (error && (error != ENOMEM || !program_fits_limit()))
		return error;
	address_range extent;
	for (size_t i = 0; own_mapping(i, &extent); i++)
		SYSTEM_CALL(SYS_munlock, extent.start, extent.end - extent.start);
	/* Either way, this sets what becomes of later mappings. */
	if (flags & MCL_FUTURE)
		return (int)-SYSTEM_CALL(SYS_mlockall, flags & ~MCL_CURRENT);
	return error ? (int)-SYSTEM_CALL(SYS_munlockall) : 0;
}

int memory_lock_program(int flags)
{
	DESCRIPTORS_HELD();
	descriptors_fetch();
	int maps = system_open(descriptor_get(DESCRIPTOR_PROC), "thread-self/maps", O_RDONLY);
	if (maps < 0)
		return ENOTSUP;
	int error = begin_locking(flags);
	if (!error)
		lock_mappings(maps, flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
	system_close(maps);
	return error;
}
