#include "runtime/track/missed.h"

enum {
	MISSED_LIMIT = 1024
};

missed_gate missed_resizes;

static struct {
	struct {
		_Atomic uintptr_t start, end;
	} blocks[MISSED_LIMIT];
	_Atomic uint64_t count; /* No later slot has ever been used. */
	atomic_bool is_full;
} missed;

void missed_add(uintptr_t start, uint64_t size_bytes)
{
	for (size_t i = 0; i < MISSED_LIMIT && !missed.is_full; i++) {
		uintptr_t none = 0;
		if (!LOAD(missed.blocks[i].start) &&
		    atomic_compare_exchange_strong(&missed.blocks[i].start, &none, start)) {
			STORE(missed.blocks[i].end, start + size_bytes);
			raise_to(&missed.count, i + 1);
			return;
		}
	}
	missed.is_full = true;
}

void missed_remove(uintptr_t start)
{
	for (size_t i = 0; start && i < LOAD(missed.count) && !missed.is_full; i++) {
		if (LOAD(missed.blocks[i].start) == start) {
			STORE(missed.blocks[i].end, 0);
			STORE(missed.blocks[i].start, 0);
		}
	}
}

bool missed_block(size_t index, address_range *extent)
{
	if (index >= missed.count)
		return false;
	*extent = (address_range){ missed.blocks[index].start, missed.blocks[index].end };
	return true;
}

bool missed_too_many(void)
{
	return missed.is_full;
}

void missed_await_scan(thread_state *state)
{
	STORE(state->is_resizing, false);
	/*
	 * Asking whose process this is opens the gate in the child of a fork that ran no handlers.
	 */
	while (process_is_ours() && LOAD(missed_resizes.holds_resizes))
		system_sleep(MILLISECOND / 5);
	STORE(state->is_resizing, true);
}

void missed_hold_resizes(bool holds)
{
	missed_resizes.holds_resizes = holds;
}

bool missed_is_resizing(void)
{
	for (thread_state *state = threads_newest(); state; state = LOAD(state->older))
		if (LOAD(state->is_resizing))
			return true;
	return false;
}
