#include "runtime/core/free_filter.h"

_Atomic uint8_t free_filter[1 << 16];

void free_filter_count(uintptr_t address, int change)
{
	/* A slot that has reached the top has lost count, and so stays there. */
	_Atomic uint8_t *slot = free_filter_slot(address);
	uint8_t count = *slot;
	while (count < UINT8_MAX && !atomic_compare_exchange_weak(slot, &count, count + change))
		;
}

void free_filter_pin(uintptr_t address)
{
	*free_filter_slot(address) = UINT8_MAX;
}

void free_filter_clear(void)
{
	for (size_t i = 0; i < COUNT_OF(free_filter); i++)
		if (LOAD(free_filter[i]) % UINT8_MAX)
			STORE(free_filter[i], 0);
}
