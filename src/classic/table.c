#include "classic/table.h"

#include "base/intern.h"
#include "classic/reserved.h"
#include "classic/rows.h"

/* A column while the table is read, when its place is not yet known. */
typedef struct {
	classic_column column;
	uint32_t declared; /* Its place among the policy's columns, or INDEX_NONE. */
	uint32_t rule;     /* The first rule that matched with its name, or RULE_NONE. */
	int64_t peak_bytes;
	bool is_used;
} slot;

typedef struct {
	classic_table *table;
	GArray *slots;
	index_map slots_by_name; /* By the address of the interned name. */
} builder;

static void clear_row(void *element)
{
	g_free(((classic_row *)element)->slots);
}

static void classic_table_free(void *element)
{
	classic_table *table = element;
	g_array_unref(table->columns);
	g_array_unref(table->unlisted);
	g_array_unref(table->rows);
	g_free(table);
}

/* name is interned. */
static inline slot *slot_named(builder *making, const char *name)
{
	uint32_t index = index_map_get(&making->slots_by_name, (uintptr_t)name);
	if (index == INDEX_NONE) {
		index = making->slots->len;
		bool is_time =
			policy_is_classic(making->table->rules) || g_str_equal(name, "second");
		slot added = { .column = { name, is_time ? reserved_time_unit(name) : 0, index },
			       .declared = INDEX_NONE,
			       .rule = RULE_NONE };
		g_array_append_val(making->slots, added);
		index_map_set(&making->slots_by_name, (uintptr_t)name, index);
	}
	return &g_array_index(making->slots, slot, index);
}

static builder builder_start(const policy *rules)
{
	builder making = { g_new0(classic_table, 1),
			   g_array_new(FALSE, FALSE, sizeof(slot)),
			   { 0 } };
	making.table->rules = rules;
	making.table->columns = g_array_new(FALSE, FALSE, sizeof(classic_column));
	making.table->unlisted = g_array_new(FALSE, FALSE, sizeof(classic_column));
	making.table->rows = g_array_new(FALSE, FALSE, sizeof(classic_row));
	g_array_set_clear_func(making.table->rows, clear_row);

	const char *const *declared = policy_columns(rules);
	for (uint32_t i = 0; declared[i]; i++) {
		slot *column = slot_named(&making, intern(declared[i]));
		column->declared = MIN(column->declared, i);
	}
	static const char *const unlisted[] = {
		"tc-total-record", "mmap-total-record", "mmap-total-record-vm",
		"tc-no-log",       "mmap-no-log",       "tc-total",
		"tc-unused"
	};
	for (size_t i = 0; policy_is_classic(rules) && i < G_N_ELEMENTS(unlisted); i++)
		slot_named(&making, intern(unlisted[i]));
	return making;
}

static void builder_clear(void *element)
{
	builder *making = element;
	g_array_unref(making->slots);
	index_map_clear(&making->slots_by_name);
}

typedef struct {
	int64_t rows_bytes, unhooked_bytes;
} tally;

static GArray *tally_entries(builder *making, const memory_ledger *ledger)
{
	const policy *rules = making->table->rules;
	const component_fallback *fallback = classic_rows_fallback(rules);
	GArray *tallies = g_array_new(FALSE, TRUE, sizeof(tally));
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		const char *name = component_of(entry, rules, fallback);
		bool is_unhooked = entry->bucket == BUCKET_NONE;
		if (!name || (is_unhooked && policy_is_classic(rules) && !entry->resident_bytes))
			continue;
		slot *column = slot_named(making, name);
		column->is_used = true;
		column->rule = MIN(column->rule, entry->verdict.rule);
		if (tallies->len < making->slots->len)
			g_array_set_size(tallies, making->slots->len);
		tally *sum = &g_array_index(tallies, tally, column->column.slot);
		*(is_unhooked ? &sum->unhooked_bytes : &sum->rows_bytes) +=
			(int64_t)entry->resident_bytes;
	}
	return tallies;
}

static void add_row(builder *making, const memory_ledger *ledger, const char *dump_path)
{
	const policy *rules = making->table->rules;
	g_autoptr(GArray) tallies = tally_entries(making, ledger);
	if (!policy_is_classic(rules))
		slot_named(making, intern("total"));
	classic_row row = { dump_path, ledger->dump->meta.time_seconds,
			    g_new0(int64_t, making->slots->len), making->slots->len };
	g_array_append_val(making->table->rows, row);

	slot *slots = (slot *)making->slots->data;
	reserved_inputs inputs = {
		.dump = ledger->dump,
		.has_unhooked = ledger->dump->pieces->len > 0 && policy_has_unhooked_rules(rules),
	};
	int64_t total_bytes = 0;
	for (size_t i = 0; i < tallies->len; i++) {
		const tally *sum = &g_array_index(tallies, tally, i);
		row.slots[i] = sum->rows_bytes + sum->unhooked_bytes;
		total_bytes += row.slots[i];
		slots[i].peak_bytes = MAX(slots[i].peak_bytes, row.slots[i]);
		reserved_count_rows(&inputs, slots[i].column.name, sum->rows_bytes);
	}
	if (!policy_is_classic(rules))
		row.slots[slot_named(making, intern("total"))->column.slot] = total_bytes;
	else
		for (size_t i = 0; i < row.slot_count; i++)
			reserved_bytes(&inputs, slots[i].column.name, &row.slots[i]);
}

static int compare(int64_t left, int64_t right)
{
	return (left > right) - (left < right);
}

/* Names that the policy does not declare follow in the rules' order, with unclassified last. */
static int compare_classic_slots(const void *a, const void *b)
{
	const slot *left = a, *right = b;
	int order = compare(left->declared, right->declared);
	order = order ? order : compare(left->rule, right->rule);
	return order ? order : strcmp(left->column.name, right->column.name);
}

static int compare_ledger_slots(const void *a, const void *b)
{
	const slot *left = a, *right = b;
	int order = compare(left->declared, right->declared);
	order = order ? order : compare(right->peak_bytes, left->peak_bytes);
	return order ? order : strcmp(left->column.name, right->column.name);
}

static void arrange_classic_columns(builder *making)
{
	classic_table *table = making->table;
	for (const char *const *name = policy_columns(table->rules); *name; name++)
		g_array_append_val(table->columns, slot_named(making, intern(*name))->column);
	g_array_sort(making->slots, compare_classic_slots);
	for (size_t i = 0; i < making->slots->len; i++) {
		const slot *column = &g_array_index(making->slots, slot, i);
		if (column->declared == INDEX_NONE)
			g_array_append_val(column->is_used ? table->columns : table->unlisted,
					   column->column);
		if (column->is_used && column->rule == RULE_NONE &&
		    g_str_equal(column->column.name, COMPONENT_UNCLASSIFIED))
			g_warning("%s: no rule matches some memory, which counts as %s",
				  policy_path(table->rules), COMPONENT_UNCLASSIFIED);
	}
}

static void arrange_ledger_columns(builder *making)
{
	GArray *columns = making->table->columns;
	g_array_append_val(columns, slot_named(making, intern("second"))->column);
	classic_column total = slot_named(making, intern("total"))->column;
	g_array_sort(making->slots, compare_ledger_slots);
	for (size_t i = 0; i < making->slots->len; i++)
		if (g_array_index(making->slots, slot, i).is_used)
			g_array_append_val(columns, g_array_index(making->slots, slot, i).column);
	g_array_append_val(columns, total);
}

static bool add_dump(GArray *builders, run_profile *profile, size_t index, GError **error)
{
	const run *files = profile_run(profile);
	g_autoptr(dump) loaded = profile_load_dump(profile, index, error);
	if (!loaded)
		return false;
	g_autoptr(memory_ledger) ledger = NULL;
	for (size_t i = 0; i < builders->len; i++) {
		builder *making = &g_array_index(builders, builder, i);
		const policy *rules = making->table->rules;
		if (i > 0 && policy_is_classic(making[-1].table->rules) != policy_is_classic(rules))
			g_clear_pointer(&ledger, ledger_free);
		if (!ledger)
			ledger = classic_rows_build(profile, loaded, rules);
		if (!classic_rows_classify(ledger, rules, error))
			return false;
		add_row(making, ledger, run_dump_at(files, index)->path);
	}
	return true;
}

GPtrArray *classic_tables_read(run_profile *profile, const GPtrArray *policies, size_t first,
			       size_t last,
			       void (*progress)(const char *what, size_t done, size_t total),
			       GError **error)
{
	g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(classic_table_free);
	g_autoptr(GArray) builders = g_array_new(FALSE, FALSE, sizeof(builder));
	g_array_set_clear_func(builders, builder_clear);
	for (size_t i = 0; i < policies->len; i++) {
		builder making = builder_start(policies->pdata[i]);
		g_array_append_val(builders, making);
		g_ptr_array_add(tables, making.table);
	}

	for (size_t index = first; index <= last; index++) {
		if (index < last)
			run_expect_dump(profile_run(profile), index + 1);
		if (!add_dump(builders, profile, index, error))
			return NULL;
		if (progress)
			progress("reading dumps", index - first + 1, last - first + 1);
	}
	for (size_t i = 0; i < builders->len; i++) {
		builder *making = &g_array_index(builders, builder, i);
		if (policy_is_classic(making->table->rules))
			arrange_classic_columns(making);
		else
			arrange_ledger_columns(making);
	}
	return g_steal_pointer(&tables);
}

int64_t classic_bytes(const classic_row *row, const classic_column *column)
{
	return column->slot < row->slot_count ? row->slots[column->slot] : 0;
}

double classic_value(const classic_table *table, const classic_row *row,
		     const classic_column *column)
{
	if (!column->time_unit_seconds)
		return (double)classic_bytes(row, column) / (1024 * 1024);
	return (row->time_seconds - classic_row_at(table, 0)->time_seconds) /
	       column->time_unit_seconds;
}
