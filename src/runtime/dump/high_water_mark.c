#include "runtime/dump/high_water_mark.h"

#include "capture/proc/proc_stat.h"
#include "runtime/core/descriptors.h"
#include "runtime/dump/status.h"
#include "runtime/track/peak.h"

enum {
	/* The kernel's count can be off by this much. */
	ROUGH_BYTES = 4 << 20
};

static uint64_t set_by_dump_bytes;

uint64_t high_water_mark_read(void)
{
	return proc_status_bytes(descriptor_get(DESCRIPTOR_PROC), "thread-self", "VmHWM:");
}

static void note(uint64_t mark_bytes)
{
	uint64_t program_bytes = without_own_bytes(mark_bytes);
	if (mark_bytes > set_by_dump_bytes + ROUGH_BYTES &&
	    program_bytes > program_resident_bytes_highest() + ROUGH_BYTES)
		status_note_rss(program_bytes);
}

void high_water_mark_discount_dump(uint64_t before_bytes)
{
	uint64_t after_bytes = high_water_mark_read();
	if (after_bytes <= before_bytes + ROUGH_BYTES)
		return;
	note(before_bytes);
	set_by_dump_bytes = after_bytes;
}

void high_water_mark_note(void)
{
	note(high_water_mark_read());
}

void high_water_mark_settle(void)
{
	uint64_t mark_bytes = high_water_mark_read();
	note(mark_bytes);
	set_by_dump_bytes = mark_bytes;
}

void high_water_mark_after_fork(void)
{
	set_by_dump_bytes = 0;
}
