#include "ledger/ledger.h"

#include "base/intern.h"

const entry_details ledger_no_details;

memory_ledger *ledger_new(run_profile *owner, const dump *loaded)
{
	memory_ledger *ledger = g_new(memory_ledger, 1);
	*ledger = (memory_ledger){
		.profile = owner,
		.dump = loaded,

		.entries = g_array_sized_new(FALSE, FALSE, sizeof(ledger_entry),
					     loaded->rows->len + loaded->pieces->len),
		.details = g_ptr_array_new_with_free_func(g_free),
		.heap_scale = 1,
	};
	return ledger;
}

void ledger_free(memory_ledger *ledger)
{
	g_array_unref(ledger->entries);
	g_ptr_array_unref(ledger->details);
	g_clear_pointer(&ledger->owned_dump, dump_free);
	g_free(ledger);
}

void ledger_clear(memory_ledger *ledger)
{
	g_free(g_array_steal(ledger->entries, NULL));
}

ledger_entry *ledger_add(memory_ledger *ledger, memory_kind kind, uint32_t bucket, extent size)
{
	static const ledger_entry empty = { .details = &ledger_no_details };
	g_array_append_val(ledger->entries, empty);
	ledger_entry *entry = ledger_entry_at(ledger, ledger->entries->len - 1);
	entry->kind = kind;
	entry->bucket = bucket;
	entry->resident_bytes = size.resident_bytes;
	entry->virtual_bytes = size.virtual_bytes;
	return entry;
}

void ledger_set_details(memory_ledger *ledger, ledger_entry *entry, entry_details details)
{
	/* Neighbours often have the same, as all the blocks of one process do. */
	GPtrArray *kept = ledger->details;
	if (kept->len == 0 || memcmp(kept->pdata[kept->len - 1], &details, sizeof(details)) != 0)
		g_ptr_array_add(kept, g_memdup2(&details, sizeof(details)));
	entry->details = kept->pdata[kept->len - 1];
}

entry_details ledger_mapping_details(const dump_mapping *mapping)
{
	return (entry_details){ intern(mapping->path), intern(mapping->permissions),
				.mapped_start = mapping->start };
}

void ledger_take_entries(memory_ledger *ledger, memory_ledger *source)
{
	g_array_append_vals(ledger->entries, source->entries->data, source->entries->len);
	ledger_clear(source);
	g_ptr_array_extend_and_steal(ledger->details, g_ptr_array_ref(source->details));
}

extent ledger_sum(const memory_ledger *ledger, unsigned kinds)
{
	extent sum = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (kinds & KINDS(entry->kind))
			extent_add(&sum, (extent){ entry->virtual_bytes, entry->resident_bytes });
	}
	return sum;
}

int64_t ledger_amount(const memory_ledger *ledger, value_id value, unsigned kinds)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < ledger->entries->len; i++)
		if (kinds & KINDS(ledger_entry_at(ledger, i)->kind))
			sum += ledger_entry_amount(ledger_entry_at(ledger, i), value);
	return (int64_t)sum;
}

ledger_entry ledger_entry_less_lazy_free(const ledger_entry *entry)
{
	ledger_entry kept = *entry;
	kept.resident_bytes -= MIN(entry->lazy_free_bytes, entry->resident_bytes);
	kept.lazy_free_bytes = 0;
	kept.sharing.shared_bytes = MIN(kept.sharing.shared_bytes, kept.resident_bytes);
	kept.sharing.share_bytes = MIN(kept.sharing.share_bytes, kept.sharing.shared_bytes);
	return kept;
}

void ledger_fit(memory_ledger *ledger, unsigned kinds, uint64_t limit_bytes)
{
	uint64_t sum_bytes = ledger_sum(ledger, kinds).resident_bytes;
	if (sum_bytes <= limit_bytes)
		return;
	double scale = (double)limit_bytes / (double)sum_bytes;
	if (kinds & KINDS(KIND_HEAP))
		ledger->heap_scale *= scale;

	/* Rounding the running sum instead of each entry leaves no remainder. */
	uint64_t old_bytes = 0, new_bytes = 0;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (!(kinds & KINDS(entry->kind)))
			continue;
		old_bytes += entry->resident_bytes;
		entry->resident_bytes =
			ledger_pro_rata(old_bytes, limit_bytes, sum_bytes) - new_bytes;
		new_bytes += entry->resident_bytes;
		entry->error_bytes = (uint64_t)((double)entry->error_bytes * scale);
		entry->sharing.shared_bytes =
			ledger_pro_rata(entry->sharing.shared_bytes, limit_bytes, sum_bytes);
		entry->sharing.share_bytes =
			ledger_pro_rata(entry->sharing.share_bytes, limit_bytes, sum_bytes);
	}
}

void ledger_prune(memory_ledger *ledger)
{
	unsigned kept = 0;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		uint64_t any = 0;
		for (size_t value = 0; value < VALUE_LEDGER_COUNT; value++)
			any |= value_needs_sharing(value) ? 0 : entry->amounts[value];
		if (any && kept++ < i)
			*ledger_entry_at(ledger, kept - 1) = *entry;
	}
	g_array_set_size(ledger->entries, kept);
}
