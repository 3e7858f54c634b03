/* A range of addresses in a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The range includes start and excludes end. */
typedef struct {
	uint64_t start, end;
} address_range;

static inline bool range_holds(address_range range, uint64_t address)
{
	return address - range.start < range.end - range.start;
}
