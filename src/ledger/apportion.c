#include "ledger/apportion.h"

/* The offsets in an entry of the number to adjust, and of the number that it may not exceed. */
typedef struct {
	size_t amount, limit;
} column;

static uint64_t *number_at(ledger_entry *entry, size_t offset)
{
	return (uint64_t *)((char *)entry + offset);
}

static uint64_t room_in(ledger_entry *entry, column numbers, bool is_raising)
{
	uint64_t amount = *number_at(entry, numbers.amount);
	return is_raising ? *number_at(entry, numbers.limit) - amount : amount;
}

/* Moves the entries of these kinds by up to change_bytes in all, and returns what is left. */
static uint64_t spread(entry_set entries, unsigned kinds, column numbers, bool is_raising,
		       uint64_t change_bytes)
{
	size_t end = change_bytes ? entries.ledger->entries->len : 0;
	uint64_t room_bytes = 0;
	for (size_t i = entries.first; i < end; i++) {
		ledger_entry *entry = ledger_entry_at(entries.ledger, i);
		if (kinds & KINDS(entry->kind))
			room_bytes += room_in(entry, numbers, is_raising);
	}

	/* Rounding the running sum instead of each entry leaves no remainder. */
	uint64_t wanted_bytes = MIN(change_bytes, room_bytes), seen_bytes = 0, moved_bytes = 0;
	for (size_t i = entries.first; i < end; i++) {
		ledger_entry *entry = ledger_entry_at(entries.ledger, i);
		if (!(kinds & KINDS(entry->kind)))
			continue;
		seen_bytes += room_in(entry, numbers, is_raising);
		uint64_t step_bytes =
			ledger_pro_rata(wanted_bytes, seen_bytes, room_bytes) - moved_bytes;
		moved_bytes += step_bytes;
		*number_at(entry, numbers.amount) += is_raising ? step_bytes : -step_bytes;
	}
	return change_bytes - wanted_bytes;
}

static void apportion(entry_set entries, column numbers, uint64_t target_bytes)
{
	uint64_t sum_bytes = 0;
	for (size_t i = entries.first; i < entries.ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(entries.ledger, i);
		if (!(entries.kinds & KINDS(entry->kind)))
			continue;
		uint64_t *amount = number_at(entry, numbers.amount);
		*amount = MIN(*amount, *number_at(entry, numbers.limit));
		sum_bytes += *amount;
	}
	bool is_raising = sum_bytes < target_bytes;
	uint64_t change_bytes = is_raising ? target_bytes - sum_bytes : sum_bytes - target_bytes;
	change_bytes = spread(entries, entries.remainder_kinds, numbers, is_raising, change_bytes);
	spread(entries, entries.kinds, numbers, is_raising, change_bytes);
}

void apportion_sharing(entry_set entries, sharing sum)
{
	size_t shared = offsetof(ledger_entry, sharing.shared_bytes);
	apportion(entries, (column){ shared, offsetof(ledger_entry, resident_bytes) },
		  sum.shared_bytes);
	apportion(entries, (column){ offsetof(ledger_entry, sharing.share_bytes), shared },
		  sum.share_bytes);
}

void apportion_lazy_free(entry_set entries, uint64_t sum_bytes)
{
	column numbers = { offsetof(ledger_entry, lazy_free_bytes),
			   offsetof(ledger_entry, resident_bytes) };
	if (sum_bytes > 0)
		apportion(entries, numbers, sum_bytes);
}

sharing apportion_part(sharing whole, uint64_t part_bytes, uint64_t whole_bytes)
{
	if (whole.shared_bytes == 0)
		return (sharing){ 0 };
	uint64_t shared_bytes = MIN(whole.shared_bytes, whole_bytes);
	part_bytes = MIN(part_bytes, whole_bytes);
	return (sharing){ ledger_pro_rata(shared_bytes, part_bytes, whole_bytes),
			  ledger_pro_rata(MIN(whole.share_bytes, shared_bytes), part_bytes,
					  whole_bytes) };
}
