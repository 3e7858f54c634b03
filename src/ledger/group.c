#include "ledger/group.h"

#include "base/intern.h"
#include "ledger/profile.h"

#include <math.h>

void group_free(group *root)
{
	g_clear_pointer(&root->rows, g_ptr_array_unref);
	g_clear_pointer(&root->by_name, g_hash_table_unref);
	g_clear_pointer(&root->by_caller, g_hash_table_unref);
	g_free(root);
}

static void open_rows(group *parent)
{
	if (parent->rows)
		return;
	parent->rows = g_ptr_array_new_with_free_func((GDestroyNotify)group_free);
	parent->by_name = g_hash_table_new(NULL, NULL);
}

const group *group_find(const group *parent, const char *name)
{
	return parent->by_name ? g_hash_table_lookup(parent->by_name, name) : NULL;
}

static group *row_named(group *parent, const char *name)
{
	open_rows(parent);
	group *row = g_hash_table_lookup(parent->by_name, name);
	if (!row) {
		row = g_new0(group, 1);
		row->name = name;
		g_ptr_array_add(parent->rows, row);
		g_hash_table_insert(parent->by_name, (char *)name, row);
	}
	return row;
}

static void add_sums(group *sum, const group *part, int sign)
{
	sum->amount += sign * part->amount;
	sum->resident_bytes += sign * part->resident_bytes;
	sum->virtual_bytes += sign * part->virtual_bytes;
	sum->blocks += sign * part->blocks;
	sum->allocated_bytes += sign * part->allocated_bytes;
	sum->temporary += sign * part->temporary;
	sum->variance += part->variance;
	sum->kinds |= part->kinds;
}

/* by_caller holds amounts in place of pointers. The caller is NULL for code that is not the user's.
 */
static void add_to_caller(group *sum, const char *caller, int64_t amount)
{
	if (!sum->by_caller)
		sum->by_caller = g_hash_table_new(NULL, NULL);
	amount += (intptr_t)g_hash_table_lookup(sum->by_caller, caller);
	g_hash_table_insert(sum->by_caller, (char *)caller, GSIZE_TO_POINTER(amount));
}

void group_add_for_caller(group *root, const char *name, const char *caller, int64_t amount)
{
	group *row = row_named(root, name);
	root->amount += amount;
	row->amount += amount;
	add_to_caller(row, caller, amount);
}

const char *group_main_caller(const group *row)
{
	if (!row->by_caller || row->amount == 0)
		return NULL;
	const char *best = NULL;
	int64_t most = 0;
	GHashTableIter each;
	void *caller, *amount;
	for (g_hash_table_iter_init(&each, row->by_caller);
	     g_hash_table_iter_next(&each, &caller, &amount);) {
		int64_t part = row->amount < 0 ? -(intptr_t)amount : (intptr_t)amount;
		if (part > most || (part == most && g_strcmp0(caller, best) < 0)) {
			best = caller;
			most = part;
		}
	}
	return best;
}

static const char *own_caller(const memory_ledger *ledger, const ledger_entry *entry,
			      group_label *label, void *data)
{
	bool is_own =
		profile_facts(ledger->profile, ledger_entry_calling_bucket(entry))->has_own_caller;
	return is_own ? label(data, DIMENSION_CALLER, ledger, entry) : NULL;
}

/* Largest first, whatever the sign. */
static int compare_rows(const void *a, const void *b)
{
	const group *left = *(group *const *)a, *right = *(group *const *)b;
	if (ABS(left->amount) != ABS(right->amount))
		return ABS(left->amount) > ABS(right->amount) ? -1 : 1;
	if (ABS(left->resident_bytes) != ABS(right->resident_bytes))
		return ABS(left->resident_bytes) > ABS(right->resident_bytes) ? -1 : 1;
	if (ABS(left->virtual_bytes) != ABS(right->virtual_bytes))
		return ABS(left->virtual_bytes) > ABS(right->virtual_bytes) ? -1 : 1;
	return strcmp(left->name, right->name);
}

static void sort_rows(group *parent)
{
	if (!parent->rows)
		return;
	g_ptr_array_sort(parent->rows, compare_rows);
	for (size_t i = 0; i < parent->rows->len; i++)
		sort_rows(parent->rows->pdata[i]);
}

/*
 * heap-other is the allocator's exact bytes less all the estimates. In a group that holds it, the
 * errors of the estimates in the group cancel, and those of the estimates outside remain.
 */
static void cancel_errors(group *sum, double heap_variance)
{
	if (sum->kinds & KINDS(KIND_HEAP_OTHER))
		sum->variance = MAX(heap_variance - sum->variance, 0);
	for (size_t i = 0; i < group_row_count(sum); i++)
		cancel_errors(sum->rows->pdata[i], heap_variance);
}

static group *add_up(const memory_ledger *ledger, const nesting *levels, unsigned kinds,
		     group_label *label, void *data, bool with_callers)
{
	group *root = g_new0(group, 1);
	open_rows(root);
	double heap_variance = 0;
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		uint64_t amount = ledger_entry_amount(entry, ledger->value);
		/* An estimate has the same relative error in every value. */
		double error = entry->resident_bytes
				       ? (double)entry->error_bytes *
						 ((double)amount / (double)entry->resident_bytes)
				       : 0;
		group part = {
			.amount = (int64_t)amount,
			.resident_bytes = (int64_t)entry->resident_bytes,
			.virtual_bytes = (int64_t)entry->virtual_bytes,
			.blocks = (int64_t)entry->blocks,
			.allocated_bytes = (int64_t)entry->ever.bytes,
			.temporary = (int64_t)entry->ever.temporary,
			.variance = error * error,
			.kinds = KINDS(entry->kind),
		};
		heap_variance += part.variance;
		if (!(kinds & part.kinds))
			continue;
		const char *outermost =
			levels->count ? label(data, levels->by[0], ledger, entry) : "";
		if (!outermost)
			continue;

		const char *caller = with_callers ? own_caller(ledger, entry, label, data) : NULL;
		group *sum = root;
		add_sums(sum, &part, 1);
		for (size_t level = 0; level < levels->count; level++) {
			sum = row_named(sum, level ? label(data, levels->by[level], ledger, entry)
						   : outermost);
			add_sums(sum, &part, 1);
			if (with_callers)
				add_to_caller(sum, caller, part.amount);
		}
	}
	if (ledger->value != VALUE_BLOCKS)
		cancel_errors(root, heap_variance);
	if (kinds == KINDS_ALL && ledger->value != VALUE_BLOCKS)
		root->variance = 0;
	sort_rows(root);
	return root;
}

group *group_ledger_labelled(const memory_ledger *ledger, const nesting *levels, unsigned kinds,
			     group_label *label, void *data)
{
	return add_up(ledger, levels, kinds, label, data, true);
}

const char *group_usual_label(void *data G_GNUC_UNUSED, dimension by, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	return dimension_label(by, ledger, entry);
}

group *group_ledger_kinds(const memory_ledger *ledger, const nesting *levels, unsigned kinds)
{
	return add_up(ledger, levels, kinds, group_usual_label, NULL, false);
}

group *group_ledger(const memory_ledger *ledger, const nesting *levels)
{
	return group_ledger_kinds(ledger, levels, KINDS_ALL);
}

static void merge(group *sum, const group *other, int sign)
{
	add_sums(sum, other, sign);
	if (other->by_caller) {
		GHashTableIter each;
		void *caller, *amount;
		for (g_hash_table_iter_init(&each, other->by_caller);
		     g_hash_table_iter_next(&each, &caller, &amount);)
			add_to_caller(sum, caller, sign * (intptr_t)amount);
	}
	for (size_t i = 0; i < group_row_count(other); i++)
		merge(row_named(sum, group_row(other, i)->name), group_row(other, i), sign);
}

void group_add(group *root, const group *other)
{
	merge(root, other, 1);
	sort_rows(root);
}

void group_subtract(group *root, const group *other)
{
	merge(root, other, -1);
	sort_rows(root);
}

void group_drop_zeros(group *root)
{
	for (size_t i = group_row_count(root); i-- > 0;) {
		group *row = root->rows->pdata[i];
		group_drop_zeros(row);
		if (row->amount || row->resident_bytes || row->virtual_bytes || row->blocks ||
		    group_row_count(row))
			continue;
		g_hash_table_remove(root->by_name, row->name);
		g_ptr_array_remove_index(root->rows, i);
	}
}

uint64_t group_error_bytes(const group *sum)
{
	return (uint64_t)round(sqrt(sum->variance));
}

void group_keep_top(group *root, size_t top)
{
	if (top == 0)
		return;
	for (size_t i = 0; i < MIN(group_row_count(root), top); i++)
		group_keep_top(root->rows->pdata[i], top);
	if (group_row_count(root) <= top)
		return;

	group *others = g_new0(group, 1);
	others->name = intern(GROUP_OTHERS);
	for (size_t i = top; i < root->rows->len; i++) {
		add_sums(others, group_row(root, i), 1);
		g_hash_table_remove(root->by_name, group_row(root, i)->name);
	}
	g_ptr_array_remove_range(root->rows, top, root->rows->len - top);
	g_ptr_array_add(root->rows, others);
}

void group_drop_empty(group *root)
{
	for (size_t count = group_row_count(root);
	     count > 0 && group_row(root, count - 1)->amount == 0; count--) {
		g_hash_table_remove(root->by_name, group_row(root, count - 1)->name);
		g_ptr_array_remove_index(root->rows, count - 1);
	}
}

void group_remove(group *root, const char *name)
{
	group *row = g_hash_table_lookup(root->by_name, name);
	if (!row)
		return;
	add_sums(root, row, -1);
	g_hash_table_remove(root->by_name, name);
	g_ptr_array_remove(root->rows, row);
}
