#include "ledger/holders.h"

#include "base/intern.h"
#include "ledger/apportion.h"
#include "ledger/build.h"

static const char *bracketed(const char *before, const char *text)
{
	g_autofree char *name = g_strdup_printf("[%s%s]", before, text);
	return intern(name);
}

/* A variable's and a mapping's word says how to read the bucket. Any other is the name itself. */
static entry_details with_holder(entry_details details, const dump_holding *row,
				 const buckets *table)
{
	if (row->name) {
		details.holder_word = intern(row->name);
		details.type = intern(row->type);
		details.traits = row->traits;
		details.steps = intern(row->steps);
		details.also = intern(row->also);
		return details;
	}
	bool is_variable = g_str_equal(row->word, "variable");
	uint32_t index = is_variable || g_str_equal(row->word, "mapping")
				 ? buckets_find(table, row->holder_bucket_id)
				 : INDEX_NONE;
	details.holder_bucket = index == INDEX_NONE ? 0 : index + 1;
	details.holder_word = g_str_equal(row->word, "stack") ? bracketed("stack of ", row->thread)
							      : bracketed("", row->word);
	return details;
}

/* What the earlier parts have left of an entry, and of the holdings that share it. */
typedef struct {
	ledger_entry entry;
	uint64_t size_bytes, resident_bytes, blocks;
} undivided;

static uint64_t take(uint64_t *left, uint64_t part, uint64_t whole)
{
	uint64_t taken = part == whole ? *left : ledger_pro_rata(*left, part, whole);
	*left -= taken;
	return taken;
}

static ledger_entry take_part(undivided *left, const dump_holding *row)
{
	ledger_entry part = left->entry, *rest = &left->entry;
	for (size_t value = 0; value < VALUE_LEDGER_COUNT; value++)
		if (value == VALUE_RESIDENT && left->resident_bytes)
			part.amounts[value] = take(&rest->amounts[value], row->resident_bytes,
						   left->resident_bytes);
		else if (value_is_count(value))
			part.amounts[value] =
				take(&rest->amounts[value], row->blocks, left->blocks);
		else if (!value_needs_sharing(value))
			part.amounts[value] =
				take(&rest->amounts[value], row->size_bytes, left->size_bytes);
	part.sharing = apportion_part(rest->sharing, part.resident_bytes,
				      part.resident_bytes + rest->resident_bytes);
	rest->sharing.shared_bytes -= part.sharing.shared_bytes;
	rest->sharing.share_bytes = MIN(rest->sharing.share_bytes - part.sharing.share_bytes,
					rest->sharing.shared_bytes);
	left->size_bytes -= row->size_bytes;
	left->resident_bytes -= row->resident_bytes;
	left->blocks -= row->blocks;
	/* A heap graph counts objects, and not their buffers. */
	if (row->name && part.kind == KIND_HEAP) {
		part.blocks = row->blocks;
		part.amounts[VALUE_DUPLICATE] = row->duplicate_bytes;
		part.amounts[VALUE_UNUSED] = row->unused_bytes;
	}
	return part;
}

/*
 * A heap graph knows every block, where a recording may have known only the new ones or samples. So
 * unless that was exact, each bucket gets the graph's size for it, and the rest has no stack.
 */
static void take_graph_sizes(memory_ledger *ledger, const buckets *table)
{
	const dump *loaded = ledger->dump;
	bool is_exact = loaded->meta.coverage == COVERAGE_EXACT;
	g_auto(index_map) places = { 0 };
	for (uint32_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		if (entry->kind != KIND_HEAP || (is_exact && entry->bucket != BUCKET_NONE))
			continue;
		entry->virtual_bytes = entry->resident_bytes = entry->blocks = entry->error_bytes =
			0;
		index_map_set(&places, entry->bucket, i);
	}
	for (size_t i = 0; i < loaded->holdings->len; i++) {
		const dump_holding *row = &g_array_index(loaded->holdings, dump_holding, i);
		uint32_t index = build_find_row_bucket(loaded, table, row->bucket_id);
		if (is_exact && index != BUCKET_NONE)
			continue;
		if (index_map_get(&places, index) == INDEX_NONE) {
			index_map_set(&places, index, ledger->entries->len);
			ledger_add(ledger, KIND_HEAP, index, (extent){ 0 });
		}
		ledger_entry *entry = ledger_entry_at(ledger, index_map_get(&places, index));
		entry->virtual_bytes += row->size_bytes;
		entry->resident_bytes += row->resident_bytes;
	}
	for (size_t i = 0; i < ledger->entries->len; i++) {
		ledger_entry *entry = ledger_entry_at(ledger, i);
		entry->sharing.shared_bytes =
			MIN(entry->sharing.shared_bytes, entry->resident_bytes);
		entry->sharing.share_bytes =
			MIN(entry->sharing.share_bytes, entry->sharing.shared_bytes);
	}
}

void holders_divide(memory_ledger *ledger, const buckets *table)
{
	const dump_holding *rows = (const dump_holding *)ledger->dump->holdings->data;
	uint32_t row_count = ledger->dump->holdings->len;
	if (ledger->dump->meta.graph)
		take_graph_sizes(ledger, table);
	/* Each bucket's rows form a list. */
	g_auto(index_map) first_rows = { 0 };
	g_autofree uint32_t *next_rows = g_new(uint32_t, row_count);
	for (uint32_t i = 0; i < row_count; i++) {
		uint32_t index = build_find_row_bucket(ledger->dump, table, rows[i].bucket_id);
		next_rows[i] = index_map_get(&first_rows, index);
		index_map_set(&first_rows, index, i);
	}
	for (size_t i = 0, count = row_count ? ledger->entries->len : 0; i < count; i++) {
		undivided left = { .entry = *ledger_entry_at(ledger, i) };
		if (!(KINDS_BLOCKS & KINDS(left.entry.kind)) || left.entry.bucket == BUCKET_MISSING)
			continue;
		uint32_t first = index_map_get(&first_rows, left.entry.bucket);
		for (uint32_t k = first; k != INDEX_NONE; k = next_rows[k]) {
			left.size_bytes += rows[k].size_bytes;
			left.resident_bytes += rows[k].resident_bytes;
			left.blocks += rows[k].blocks;
		}
		for (uint32_t k = first; k != INDEX_NONE; k = next_rows[k]) {
			ledger_entry part = take_part(&left, &rows[k]);
			ledger_set_details(ledger, &part,
					   with_holder(*part.details, &rows[k], table));
			if (k == first)
				*ledger_entry_at(ledger, i) = part;
			else
				g_array_append_val(ledger->entries, part);
		}
	}
}

const char *holders_name(run_profile *profile, const ledger_entry *entry)
{
	call_stack stack = profile_stack(profile, entry->details->holder_bucket
							  ? entry->details->holder_bucket - 1
							  : BUCKET_NONE);
	if (stack.depth == 0)
		return entry->details->holder_word;
	if (g_str_equal(entry->details->holder_word, "[mapping]"))
		return profile_facts(profile, entry->details->holder_bucket - 1)->function
			       ?: entry->details->holder_word;
	const symbol *variable = call_stack_symbol(stack, 0);
	if (variable->named)
		return intern(variable->name);
	return variable->module ? bracketed("data of ", variable->module)
				: entry->details->holder_word;
}

const char *holders_path(run_profile *profile, const ledger_entry *entry)
{
	const char *holder = holders_name(profile, entry);
	if (!holder || !entry->details->steps)
		return holder;
	g_autofree char *path = g_strconcat(holder, entry->details->steps, NULL);
	return intern(path);
}

memory_ledger *holders_lost_ledger(run_profile *profile, const dump *loaded)
{
	memory_ledger *ledger = ledger_new(profile, loaded);
	ledger->value = VALUE_VIRTUAL;
	for (size_t i = 0; i < loaded->holdings->len; i++) {
		const dump_holding *row = &g_array_index(loaded->holdings, dump_holding, i);
		if (!g_str_equal(row->word, "lost") || !(row->holder_bucket_id || row->name))
			continue;
		ledger_entry *entry =
			ledger_add(ledger, KIND_HEAP,
				   build_find_row_bucket(loaded, profile_run(profile)->buckets,
							 row->holder_bucket_id),
				   (extent){ .virtual_bytes = row->size_bytes });
		entry->blocks = row->blocks;
		ledger_set_details(ledger, entry,
				   (entry_details){ .holder_word = intern(HOLDER_LOST),
						    .type = intern(row->type) });
	}
	return ledger;
}
