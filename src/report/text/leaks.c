#include "report/text/leaks.h"

#include "base/duration.h"
#include "base/terminal.h"
#include "report/json.h"
#include "report/run_warnings.h"
#include "report/text/group_table.h"
#include "report/text/paragraph.h"
#include "report/text/table.h"

enum {
	STACK_COUNT = 3,
	STACK_FRAMES = 6,
	HOLDER_COUNT = 10,
};

static char *describe_amount(const group *sum)
{
	return g_strdup_printf("%s in %s block%s", size_format(sum->amount).text,
			       size_format_count(sum->blocks, false).text,
			       sum->blocks == 1 ? "" : "s");
}

static void print_title(FILE *out, const leaks *found, const group *lost, const group *held)
{
	const memory_ledger *first = found->ledgers->pdata[0];
	const run *files = profile_run(first->profile);
	g_autofree char *subject =
		found->ledgers->len > 1
			? g_strdup_printf("The last scans of %u processes", found->ledgers->len)
			: g_strdup_printf(
				  "%s, dump %" G_GUINT64_FORMAT " (%s) at %s",
				  profile_label(first->profile),
				  run_dump_at(files, files->chosen)->number,
				  first->dump->meta.reason ?: "scan",
				  duration_format(run_age_seconds(files, &first->dump->meta)).text);
	g_autofree char *lost_amount = describe_amount(lost), *held_amount = describe_amount(held);
	g_autofree char *title =
		g_strdup_printf("%s: %s lost; %s reachable.", subject,
				lost->blocks ? lost_amount : "nothing is", held_amount);
	paragraph_print(out, title);
}

static void add_rows(text_table *table, const group *parent, int level, bool has_callers)
{
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *row = group_row(parent, i);
		table_add(table, size_format(row->amount).text);
		table_add(table, size_format_count(row->blocks, false).text);
		table_add_printf(table, "%*s%s", 2 * level, "", row->name);
		table_add(table,
			  has_callers ? group_table_caller(group_main_caller(row), row->name) : "");
		add_rows(table, row, level + 1, has_callers);
	}
}

static void print_rows(FILE *out, const group *root, const char *amount, const char *names,
		       bool has_callers)
{
	if (group_row_count(root) == 0)
		return;
	g_autoptr(text_table) table = table_new("rrll");
	table_set_width(table, 0, 10, 0);
	table_set_width(table, 1, 11, 1);
	table_add(table, amount);
	table_add(table, "BLOCKS");
	table_add(table, names);
	table_add(table, GROUP_TABLE_CALLER);
	add_rows(table, root, 0, has_callers);
	fputc('\n', out);
	table_print(out, table);
}

static void print_frame(FILE *out, const symbol *address, const source_frame *frame)
{
	g_autofree char *place = frame->source
					 ? g_strdup_printf("%s:%u", frame->source, frame->line)
					 : g_strdup(address->module ?: "");
	g_autofree char *line = g_strdup_printf("%s  %s", frame->function, place);
	g_autofree char *safe = terminal_text(g_strchomp(line));
	fprintf(out, "    %s\n", safe);
}

/* It starts at the owner frame, and ends at main. */
static void print_stack(FILE *out, run_profile *profile, uint32_t index)
{
	call_stack stack = profile_stack(profile, index);
	owner_frame owner = profile_facts(profile, index)->owner;
	size_t count = 0;
	for (uint32_t depth = owner.depth; owner.address && depth < stack.depth; depth++) {
		const symbol *address = call_stack_symbol(stack, depth);
		for (const source_frame *frame = depth == owner.depth ? owner.frame
								      : address->frames;
		     frame < address->frames + address->frame_count; frame++) {
			print_frame(out, address, frame);
			if (++count == STACK_FRAMES || g_str_equal(frame->function, "main"))
				return;
		}
	}
}

typedef struct {
	run_profile *profile;
	uint32_t bucket;
	group sum;
} lost_stack;

static int compare_stacks(const void *a, const void *b)
{
	const lost_stack *left = a, *right = b;
	return (left->sum.amount < right->sum.amount) - (left->sum.amount > right->sum.amount);
}

static void print_largest_stacks(FILE *out, const leaks *found)
{
	g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(lost_stack));
	for (size_t i = 0; i < found->lost->len; i++) {
		const memory_ledger *lost = found->lost->pdata[i];
		g_auto(index_map) places = { 0 };
		for (size_t k = 0; k < lost->entries->len; k++) {
			const ledger_entry *entry = ledger_entry_at(lost, k);
			if (index_map_get(&places, entry->bucket) == INDEX_NONE) {
				index_map_set(&places, entry->bucket, stacks->len);
				g_array_append_vals(
					stacks,
					&(lost_stack){ lost->profile, .bucket = entry->bucket }, 1);
			}
			group *sum = &g_array_index(stacks, lost_stack,
						    index_map_get(&places, entry->bucket))
					      .sum;
			sum->amount += (int64_t)entry->virtual_bytes;
			sum->blocks += (int64_t)entry->blocks;
		}
	}
	g_array_sort(stacks, compare_stacks);
	for (size_t i = 0; i < MIN(stacks->len, STACK_COUNT); i++) {
		const lost_stack *stack = &g_array_index(stacks, lost_stack, i);
		g_autofree char *amount = describe_amount(&stack->sum);
		fprintf(out, "\n%s, lost with what was allocated at:\n", amount);
		print_stack(out, stack->profile, stack->bucket);
	}
}

static GPtrArray *list_warnings(const leaks *found)
{
	GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
	for (size_t i = 0; i < found->gaps->len; i++)
		g_ptr_array_add(warnings, g_strdup_printf("More may be lost: %s.",
							  (char *)found->gaps->pdata[i]));
	for (size_t i = 0; i < found->ledgers->len; i++) {
		const memory_ledger *ledger = found->ledgers->pdata[i];
		g_ptr_array_extend_and_steal(warnings, run_warnings(profile_run(ledger->profile)));
	}
	return warnings;
}

void leaks_print_table(FILE *out, const leaks *found, const nesting *levels, size_t top,
		       bool has_stacks)
{
	g_autoptr(group) lost = leaks_group_lost(found, levels), held = leaks_group_held(found);
	g_autofree char *heading = group_table_heading(levels);
	group_keep_top(lost, top);
	group_keep_top(held, has_stacks ? MIN(top, HOLDER_COUNT) : top);
	print_title(out, found, lost, held);
	print_rows(out, lost, "LOST", heading, true);
	if (has_stacks)
		print_largest_stacks(out, found);
	print_rows(out, held, "HELD", "HOLDER", false);
	paragraph_print_all(out, list_warnings(found), "\n");
}

static json_t *rows_to_json(const group *parent, const char *key)
{
	json_t *rows = json_array();
	for (size_t i = 0; i < group_row_count(parent); i++) {
		const group *sum = group_row(parent, i);
		const char *caller = group_main_caller(sum);
		json_array_append_new(
			rows, json_pack("{so sI sI so* so*}", "name", json_text(sum->name), key,
					(json_int_t)sum->amount, "blocks", (json_int_t)sum->blocks,
					"caller", caller ? json_text(caller) : NULL, "rows",
					sum->rows ? rows_to_json(sum, key) : NULL));
	}
	return rows;
}

void leaks_print_json(FILE *out, const leaks *found, const nesting *levels, size_t top)
{
	g_autoptr(group) lost = leaks_group_lost(found, levels), held = leaks_group_held(found);
	group_keep_top(lost, top);
	group_keep_top(held, top);
	json_t *dumps = json_array();
	for (size_t i = 0; i < found->ledgers->len; i++)
		json_array_append_new(
			dumps,
			json_text(((const memory_ledger *)found->ledgers->pdata[i])->dump->path));
	json_print(out,
		   json_pack("{sI sI so sI so so so}", "lost", (json_int_t)lost->amount, "blocks",
			     (json_int_t)lost->blocks, "rows", rows_to_json(lost, "lost"), "held",
			     (json_int_t)held->amount, "holders", rows_to_json(held, "held"),
			     "dumps", dumps, "warnings", json_paragraphs(list_warnings(found))),
		   0);
}

char *leaks_describe_last(const run *files)
{
	const process_dump *last = choice_last_scan(files->choice.process);
	const char *refusal = choice_later_refusal(files->choice.process);
	if (refusal)
		return g_strdup_printf("The scan for lost blocks was not made, because %s.",
				       refusal);
	if (!last)
		return NULL;
	return g_strdup_printf(
		"The scan in dump %" G_GUINT64_FORMAT " found %s lost. dmprof leaks shows %s.",
		last->number,
		last->meta.lost_bytes ? size_format((int64_t)last->meta.lost_bytes).text
				      : "nothing",
		last->meta.lost_bytes ? "where, and what holds the rest" : "what holds the heap");
}
