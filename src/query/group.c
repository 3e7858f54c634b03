#include "query/group.h"

#include "base/intern.h"

#include <math.h>

void group_free(group *root)
{
	g_clear_pointer(&root->rows, g_ptr_array_unref);
	g_clear_pointer(&root->by_name, g_hash_table_unref);
	g_clear_pointer(&root->by_caller, g_hash_table_unref);
	g_free(root);
}

static void open_rows(group *parent, GDestroyNotify free_row)
{
	if (parent->rows)
		return;
	parent->rows = g_ptr_array_new_with_free_func(free_row);
	parent->by_name = g_hash_table_new(NULL, NULL);
}

const group *group_find(const group *parent, const char *name)
{
	return parent->by_name ? g_hash_table_lookup(parent->by_name, name) : NULL;
}

group *group_open_row(group *parent, const char *name, size_t row_bytes, GDestroyNotify free_row)
{
	open_rows(parent, free_row);
	group *row = g_hash_table_lookup(parent->by_name, name);
	if (!row) {
		row = g_malloc0(row_bytes);
		row->name = name;
		g_ptr_array_add(parent->rows, row);
		g_hash_table_insert(parent->by_name, (char *)name, row);
	}
	return row;
}

static group *row_named(group *parent, const char *name)
{
	return group_open_row(parent, name, sizeof(group), (GDestroyNotify)group_free);
}

void group_truncate(group *parent, size_t count)
{
	for (size_t i = count; i < group_row_count(parent); i++)
		g_hash_table_remove(parent->by_name, group_row(parent, i)->name);
	if (count < group_row_count(parent))
		g_ptr_array_set_size(parent->rows, (int)count);
}

static void add_sums(group *sum, const group *part, int sign)
{
	sum->amount += sign * part->amount;
	for (size_t value = 0; value < VALUE_LEDGER_COUNT; value++)
		sum->amounts[value] += sign * part->amounts[value];
	sum->variance += part->variance;
	sum->kinds |= part->kinds;
}

/* by_caller holds amounts in place of pointers. */
void group_count_caller(group *row, const code_site *caller, int64_t amount)
{
	if (!row->by_caller)
		row->by_caller = g_hash_table_new(NULL, NULL);
	amount += (intptr_t)g_hash_table_lookup(row->by_caller, caller);
	g_hash_table_insert(row->by_caller, (code_site *)caller, GSIZE_TO_POINTER(amount));
}

static bool comes_before(const code_site *site, const code_site *other)
{
	return other && (!site || strcmp(site->text, other->text) < 0);
}

void group_choose_caller(group *row, int64_t sum)
{
	row->caller = NULL;
	if (!row->by_caller || sum == 0)
		return;
	int64_t most = 0;
	GHashTableIter each;
	void *caller, *amount;
	for (g_hash_table_iter_init(&each, row->by_caller);
	     g_hash_table_iter_next(&each, &caller, &amount);) {
		int64_t part = sum < 0 ? -(intptr_t)amount : (intptr_t)amount;
		if (part > most || (part == most && comes_before(caller, row->caller))) {
			row->caller = caller;
			most = part;
		}
	}
}

/* Largest first, whatever the sign. */
static int compare_rows(const void *a, const void *b)
{
	const group *left = *(group *const *)a, *right = *(group *const *)b;
	if (ABS(left->amount) != ABS(right->amount))
		return ABS(left->amount) > ABS(right->amount) ? -1 : 1;
	static const value_id tie_breakers[] = { VALUE_RESIDENT, VALUE_VIRTUAL };
	for (size_t i = 0; i < G_N_ELEMENTS(tie_breakers); i++) {
		int64_t order =
			ABS(right->amounts[tie_breakers[i]]) - ABS(left->amounts[tie_breakers[i]]);
		if (order)
			return order < 0 ? -1 : 1;
	}
	return strcmp(left->name, right->name);
}

void group_sort(group *parent)
{
	g_ptr_array_sort(parent->rows, compare_rows);
}

/* Sorts the rows and chooses their callers. */
static void finish(group *parent)
{
	group_choose_caller(parent, parent->amount);
	if (!parent->rows)
		return;
	group_sort(parent);
	for (size_t i = 0; i < parent->rows->len; i++)
		finish(parent->rows->pdata[i]);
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

/* The sum of neighbouring entries that go to the same rows, which are then looked up only once. */
typedef struct {
	const char *names[NESTING_MOST_LEVELS];
	const code_site *caller;
	group sum;
} batch;

static void add_batch(group *root, const query *asked, batch *pending)
{
	if (!pending->sum.kinds)
		return;
	pending->sum.amount = pending->sum.amounts[asked->value];
	group *row = root;
	add_sums(row, &pending->sum, 1);
	for (size_t level = 0; level < nesting_depth(&asked->by) && pending->names[level];
	     level++) {
		row = row_named(row, pending->names[level]);
		add_sums(row, &pending->sum, 1);
		if (asked->callers != CALLERS_NONE)
			group_count_caller(row, pending->caller, pending->sum.amount);
	}
	pending->sum = (group){ 0 };
}

static void add_entry(group *root, const query *asked, const memory_ledger *ledger,
		      const ledger_entry *entry, batch *pending)
{
	const char *names[NESTING_MOST_LEVELS];
	if (!query_name_entry(asked, ledger, entry, names))
		return;
	const code_site *caller = query_caller(asked, ledger, entry);
	size_t depth = nesting_depth(&asked->by);
	bool is_same = caller == pending->caller;
	for (size_t level = 0; level < depth; level++)
		is_same &= names[level] == pending->names[level];
	if (!is_same) {
		add_batch(root, asked, pending);
		pending->caller = caller;
		memcpy(pending->names, names, depth * sizeof(*names));
	}
	pending->sum.variance += ledger_entry_variance(entry, asked->value);
	pending->sum.kinds |= KINDS(entry->kind);
#pragma GCC unroll 16
	for (size_t value = 0; value < VALUE_LEDGER_COUNT; value++)
		pending->sum.amounts[value] += (int64_t)ledger_entry_amount(entry, value);
}

group *query_group(const memory_ledger *ledger, const query *asked)
{
	group *root = g_new0(group, 1);
	open_rows(root, (GDestroyNotify)group_free);
	double heap_variance = 0;
	batch pending = { 0 };
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		ledger_entry kept;
		if (asked->drops_lazy_free && entry->lazy_free_bytes) {
			kept = ledger_entry_less_lazy_free(entry);
			entry = &kept;
		}
		heap_variance += ledger_entry_variance(entry, asked->value);
		add_entry(root, asked, ledger, entry, &pending);
	}
	add_batch(root, asked, &pending);
	if (asked->value != VALUE_BLOCKS) {
		cancel_errors(root, heap_variance);
		/* The total is measured. */
		if ((!asked->kinds || asked->kinds == KINDS_ALL) &&
		    !query_is_filtered(asked, ledger))
			root->variance = 0;
	}
	finish(root);
	return root;
}

int64_t query_selected_amount(const memory_ledger *ledger, unsigned kinds)
{
	if (!profile_selection(ledger->profile))
		return ledger_amount(ledger, ledger->value, kinds);
	g_autoptr(group) sum = query_group(
		ledger, &(query){ ledger->value, .kinds = kinds, .is_selective = true });
	return sum->amount;
}

static void merge(group *sum, const group *other, int sign)
{
	add_sums(sum, other, sign);
	if (other->by_caller) {
		GHashTableIter each;
		void *caller, *amount;
		for (g_hash_table_iter_init(&each, other->by_caller);
		     g_hash_table_iter_next(&each, &caller, &amount);)
			group_count_caller(sum, caller, sign * (intptr_t)amount);
	}
	for (size_t i = 0; i < group_row_count(other); i++)
		merge(row_named(sum, group_row(other, i)->name), group_row(other, i), sign);
}

void group_add(group *root, const group *other)
{
	merge(root, other, 1);
	finish(root);
}

void group_subtract(group *root, const group *other)
{
	merge(root, other, -1);
	finish(root);
}

void group_drop_zeros(group *root)
{
	for (size_t i = group_row_count(root); i-- > 0;) {
		group *row = root->rows->pdata[i];
		group_drop_zeros(row);
		if (row->amount || row->amounts[VALUE_RESIDENT] || row->amounts[VALUE_VIRTUAL] ||
		    row->amounts[VALUE_BLOCKS] || group_row_count(row))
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
	for (size_t i = top; i < root->rows->len; i++)
		add_sums(others, group_row(root, i), 1);
	group_truncate(root, top);
	g_ptr_array_add(root->rows, others);
}

void group_drop_empty(group *root)
{
	size_t count = group_row_count(root);
	while (count > 0 && group_row(root, count - 1)->amount == 0)
		count--;
	group_truncate(root, count);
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
