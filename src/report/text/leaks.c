#include "report/text/leaks.h"

#include "base/duration.h"
#include "base/terminal.h"
#include "report/json.h"
#include "report/text/paragraph.h"
#include "report/text/tree.h"
#include "report/words.h"

enum {
	STACK_COUNT = 3,
	STACK_FRAMES = 6,
	HOLDER_COUNT = 10,
};

static char *describe_amount(const group *sum)
{
	return g_strdup_printf("%s in %s block%s", size_format(sum->amount).text,
			       size_format_count(sum->amounts[VALUE_BLOCKS], false).text,
			       sum->amounts[VALUE_BLOCKS] == 1 ? "" : "s");
}

static char *describe_scan(const memory_ledger *ledger)
{
	const run *files = profile_run(ledger->profile);
	return g_strdup_printf("dump %" G_GUINT64_FORMAT " (%s) at %s",
			       run_dump_at(files, ledger->dump_index)->number,
			       ledger->dump->meta.reason ?: "scan",
			       duration_format(run_age_seconds(files, &ledger->dump->meta)).text);
}

/* Tells whether the findings show memory that is lost elsewhere, or that could be. */
static bool has_doubts(const GPtrArray *findings)
{
	for (size_t i = 0; i < findings->len; i++)
		if (((const finding *)findings->pdata[i])->topic != TOPIC_HELD)
			return true;
	return false;
}

static void print_title(FILE *out, const leaks *found, const group *lost, const group *held,
			bool is_all_clear)
{
	const memory_ledger *first = found->ledgers->pdata[0], *live = found->holding->pdata[0];
	g_autofree char *lost_amount = describe_amount(lost), *held_amount = describe_amount(held);
	g_autofree char *scan = describe_scan(first),
			*live_scan = live ? describe_scan(live) : NULL;
	g_autoptr(GString) title = g_string_new(NULL);
	if (found->ledgers->len > 1)
		g_string_printf(title, "The last scans of %u processes: ", found->ledgers->len);
	else
		g_string_printf(title, "%s, %s: ", profile_label(first->profile), scan);
	if (lost->amounts[VALUE_BLOCKS])
		g_string_append_printf(title, "%s lost", lost_amount);
	else
		g_string_append(title, is_all_clear ? "nothing is lost"
						    : "no lost block among those that were judged");
	g_string_append_printf(title, "; %s reachable", held_amount);
	if (live && found->ledgers->len == 1)
		g_string_append_printf(title, " in %s, before the exit%s", live_scan,
				       live->dump->meta.graph ? "" : " freed them");
	g_string_append_c(title, '.');
	paragraph_print(out, title->str);
}

/* Prints the rows, or returns them as JSON if out is NULL. word is "lost" or "held". */
static json_t *write_rows(FILE *out, const group *root, const char *word, nesting levels,
			  bool has_callers)
{
	const tree_column columns[] = {
		{ word, tree_amount_text, word, tree_amount_json, VALUE_VIRTUAL, .width = 10 },
		{ NULL, tree_amount_text, NULL, tree_amount_json, VALUE_BLOCKS, .width = 11,
		  .gap = 1 },
	};
	tree_view view = { columns, G_N_ELEMENTS(columns), .levels = levels,
			   .hides_callers = !has_callers };
	if (!out)
		return tree_rows_to_json(root, &view);
	if (group_row_count(root) > 0) {
		fputc('\n', out);
		tree_print(out, root, &view);
	}
	return NULL;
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
			if (entry->bucket == BUCKET_NONE ||
			    !query_name_entry(&(query){ .is_selective = true }, lost, entry, NULL))
				continue;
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
			sum->amounts[VALUE_BLOCKS] += (int64_t)entry->blocks;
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
		g_ptr_array_extend_and_steal(warnings, words_of_run(profile_run(ledger->profile)));
	}
	return warnings;
}

static GPtrArray *collect_findings(const leaks *found, unsigned sorts)
{
	bool is_service = found->asked->choice.service != NULL;
	GPtrArray *findings = is_service ? findings_of_heads(found->asked, VALUE_RESIDENT, sorts)
					 : findings_collect(found->ledgers->pdata[0], NULL, sorts);
	if (is_service)
		findings_add_unjudged(findings, found->ledgers);
	for (size_t i = 0; i < found->ledgers->len; i++)
		findings_add_outside_rss(findings, found->ledgers->pdata[i]);
	return findings;
}

void leaks_print_table(FILE *out, const leaks *found, const nesting *levels, size_t top,
		       bool has_stacks)
{
	g_autoptr(group) lost = leaks_group_lost(found, levels), held = leaks_group_held(found);

	group_keep_top(lost, top);
	group_keep_top(held, has_stacks ? MIN(top, HOLDER_COUNT) : top);
	g_autoptr(GPtrArray) findings = collect_findings(found, FINDINGS_OF_SCANS);
	print_title(out, found, lost, held, found->gaps->len == 0 && !has_doubts(findings));
	tree_print_selection(out, found->ledgers->pdata[0]);
	write_rows(out, lost, "lost", *levels, true);
	if (has_stacks)
		print_largest_stacks(out, found);
	write_rows(out, held, "held", NESTING(DIMENSION_HOLDER), false);
	paragraph_print_findings(out, findings, FINDINGS_ALL, "\n");
	paragraph_print_all(out, list_warnings(found), "\n");
}

void leaks_print_json(FILE *out, const leaks *found, const nesting *levels, size_t top)
{
	g_autoptr(group) lost = leaks_group_lost(found, levels), held = leaks_group_held(found);
	group_keep_top(lost, top);
	group_keep_top(held, top);
	g_autoptr(GPtrArray) findings =
		collect_findings(found, FINDINGS_OF_RUN | FINDINGS_OF_SCANS);
	json_t *dumps = json_array();
	for (size_t i = 0; i < found->ledgers->len; i++)
		json_array_append_new(
			dumps,
			json_text(((const memory_ledger *)found->ledgers->pdata[i])->dump->path));
	for (size_t i = 0; i < found->holding->len; i++) {
		const memory_ledger *live = found->holding->pdata[i];
		if (live)
			json_array_append_new(dumps, json_text(live->dump->path));
	}
	json_print(out,
		   json_pack("{sI sI sI so sI so so so so}", "lost", (json_int_t)lost->amount,
			     "unseen", (json_int_t)leaks_unseen_bytes(found, CLAIM_NOTHING_LOST),
			     "blocks", (json_int_t)lost->amounts[VALUE_BLOCKS], "rows",
			     write_rows(NULL, lost, "lost", *levels, true), "held",
			     (json_int_t)held->amount, "holders",
			     write_rows(NULL, held, "held", *levels, false), "dumps", dumps,
			     "warnings", json_paragraphs(list_warnings(found)), "findings",
			     json_findings(findings)),
		   0);
}
