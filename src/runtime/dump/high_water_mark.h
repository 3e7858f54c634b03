/*
 * Reads the kernel's high-water mark of RSS, which shows a peak that passed between two looks. The
 * mark counts the runtime's memory too, so one that a dump's own buffers have set is passed over.
 */
#pragma once

#include <stdint.h>

uint64_t high_water_mark_read(void);

/* Call it after a dump, with the mark as it was before. */
void high_water_mark_discount_dump(uint64_t before_bytes);

/* Notes the mark in the status file, if it is clearly above every dump. */
void high_water_mark_note(void);

/*
 * Call it before the runtime gives memory back, which would then seem to have been the program's.
 */
void high_water_mark_settle(void);

void high_water_mark_after_fork(void);
