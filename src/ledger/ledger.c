#include "ledger/ledger.h"

#include "base/intern.h"

ledger *ledger_new(profile *owner, const dump *loaded, classifier_feed feed)
{
	ledger *book = g_new(ledger, 1);
	*book = (ledger){
		.profile = owner,
		.dump = loaded,
		.feed = feed,
		.entries = g_array_sized_new(FALSE, FALSE, sizeof(ledger_entry),
					     loaded->rows->len + loaded->pieces->len),
		.heap_scale = 1,
	};
	return book;
}

void ledger_free(ledger *book)
{
	g_array_unref(book->entries);
	g_clear_pointer(&book->owned_dump, dump_free);
	g_free(book);
}

ledger_entry *ledger_add(ledger *book, memory_kind kind, uint32_t bucket, extent size)
{
	g_array_set_size(book->entries, book->entries->len + 1);
	ledger_entry *entry = ledger_entry_at(book, book->entries->len - 1);
	*entry = (ledger_entry){ .kind = kind,
				 .bucket = bucket,
				 .resident_bytes = size.resident_bytes,
				 .virtual_bytes = size.virtual_bytes };
	return entry;
}

void ledger_entry_set_mapping(ledger_entry *entry, const dump_mapping *mapping)
{
	entry->mapped_path = intern(mapping->path);
	entry->mapped_permission = intern(mapping->permissions);
	entry->mapped_start = mapping->start;
}

extent ledger_sum(const ledger *book, unsigned kinds)
{
	extent sum = { 0 };
	for (size_t i = 0; i < book->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(book, i);
		if (kinds & KINDS(entry->kind))
			extent_add(&sum, (extent){ entry->virtual_bytes, entry->resident_bytes });
	}
	return sum;
}

void ledger_fit(ledger *book, unsigned kinds, uint64_t limit_bytes)
{
	uint64_t sum_bytes = ledger_sum(book, kinds).resident_bytes;
	if (sum_bytes <= limit_bytes)
		return;
	double scale = (double)limit_bytes / (double)sum_bytes;
	if (kinds & KINDS(KIND_HEAP))
		book->heap_scale *= scale;

	/* Rounding the running sum instead of each entry leaves no remainder. */
	uint64_t old_bytes = 0, new_bytes = 0;
	for (size_t i = 0; i < book->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(book, i);
		if (!(kinds & KINDS(entry->kind)))
			continue;
		old_bytes += entry->resident_bytes;
		entry->resident_bytes =
			(uint64_t)((unsigned __int128)old_bytes * limit_bytes / sum_bytes) -
			new_bytes;
		new_bytes += entry->resident_bytes;
		entry->error_bytes = (uint64_t)((double)entry->error_bytes * scale);
	}
}

void ledger_prune(ledger *book)
{
	unsigned kept = 0;
	for (size_t i = 0; i < book->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(book, i);
		if (entry->resident_bytes || entry->virtual_bytes || entry->blocks)
			*ledger_entry_at(book, kept++) = *entry;
	}
	g_array_set_size(book->entries, kept);
}
