#include "report/export/data.h"

#include "base/error.h"
#include "base/terminal.h"
#include "ledger/component.h"
#include "query/query.h"
#include "report/words.h"

const dump_meta *export_meta(const export_request *request)
{
	const run *files = profile_run(request->profile);
	return &run_dump_at(files, files->chosen)->meta;
}

char *export_text(const char *name)
{
	g_autofree char *safe = terminal_text(*name ? name : "[unnamed]");
	GString *text = g_string_new(safe);
	g_string_replace(text, "\xef\xbf\xbe", "\\xef\\xbf\\xbe", 0);
	g_string_replace(text, "\xef\xbf\xbf", "\\xef\\xbf\\xbf", 0);
	return g_string_free(text, FALSE);
}

bool export_wants(export_request *request, const memory_ledger *ledger, const ledger_entry *entry)
{
	if (request->component &&
	    dimension_label(DIMENSION_COMPONENT, ledger, entry) != request->component)
		return false;
	request->has_seen_component = true;
	return query_name_entry(&(query){ .kinds = KINDS_ALL, .is_selective = true }, ledger, entry,
				NULL);
}

bool export_check_component(const export_request *request, GError **error)
{
	if (!request->component || request->has_seen_component)
		return true;
	g_autoptr(memory_ledger) ledger = export_ledger(request, error);
	return ledger && component_select(ledger, request->rules, &component_by_kind,
					  request->component, error);
}

memory_ledger *export_ledger(const export_request *request, GError **error)
{
	g_autoptr(memory_ledger) ledger =
		profile_chosen_ledger(request->profile, request->rules, error);
	if (!ledger || !profile_check_value(request->profile, ledger->dump, request->value, error))
		return NULL;
	if (request->draws_paths && !ledger->dump->meta.graph) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: it has no heap graph, and so no paths; take one with dmprof snapshot --heap",
			ledger->dump->path);
		return NULL;
	}
	if (request->advice && !*request->advice)
		*request->advice = findings_collect(ledger, NULL, FINDINGS_OF_OWNERS);
	return g_steal_pointer(&ledger);
}

memory_ledger *export_allocated(const export_request *request, const memory_ledger *ledger,
				GError **error)
{
	g_autoptr(memory_ledger) ever = profile_allocated(
		request->profile, profile_run(request->profile)->chosen, ledger->dump, error);
	if (!ever ||
	    (request->rules && !profile_classify(ever, request->rules, FEED_LEDGER, error)))
		return NULL;
	return g_steal_pointer(&ever);
}

static uint64_t span_time(const dump_span *span, value_id value)
{
	return value == VALUE_TIME      ? span->total_nanoseconds
	       : value == VALUE_RUNNING ? span->running_nanoseconds
					: span->waiting_nanoseconds;
}

/*
 * A span's time holds that of the spans in it, unless it is still open. It does not hold that of
 * the tasks that it made, which can run elsewhere and outlive it: theirs comes on top.
 */
static void add_own_times(stack_tree *tree, const memory_ledger *ledger, const uint32_t *nodes,
			  size_t index, value_id value)
{
	const name_table *names = profile_run(ledger->profile)->names;
	uint64_t *whole = g_new0(uint64_t, names->contexts->len);
	uint64_t *nested = g_new0(uint64_t, names->contexts->len);
	for (size_t i = 0; i < ledger->dump->spans->len; i++) {
		const dump_span *span = &g_array_index(ledger->dump->spans, dump_span, i);
		if (names_context(names, span->context))
			whole[span->context] += span_time(span, value);
		else
			stack_tree_own(tree,
				       stack_tree_child(tree, TREE_ROOT, "[unknown]"))[index] +=
				span_time(span, value);
	}
	for (uint32_t id = names->contexts->len - 1; id > 0; id--) {
		const named_context *context = names_context(names, id);
		whole[id] = MAX(whole[id], nested[id]);
		stack_tree_own(tree, nodes[id])[index] += whole[id] - nested[id];
		if (!context->is_task)
			nested[context->parent] += whole[id];
	}
	g_free(whole);
	g_free(nested);
}

void export_add_spans(stack_tree *tree, const memory_ledger *ledger, value_id first)
{
	const name_table *names = profile_run(ledger->profile)->names;
	uint32_t *nodes = g_new0(uint32_t, names->contexts->len);
	for (uint32_t id = 1; id < names->contexts->len; id++) {
		const named_context *context = names_context(names, id);
		nodes[id] = stack_tree_child(tree, nodes[context->parent],
					     context->label ? context->label : "");
	}
	for (size_t i = 0; i < tree->value_count; i++)
		add_own_times(tree, ledger, nodes, i, export_time_at(first, i));
	g_free(nodes);
}

uint32_t *export_fold(stack_tree *tree, uint64_t least)
{
	uint32_t count = tree->nodes->len;
	uint32_t *moved = stack_tree_fold(tree, 0, least, TREE_FOLD_INTO_PARENT);
	/* A node with none of the tree's values can still have others that the caller keeps. */
	for (uint32_t node = 1; node < count; node++)
		if (moved[node] == TREE_ROOT)
			moved[node] = stack_tree_child(tree, TREE_ROOT, GROUP_OTHERS);
	return moved;
}

typedef struct {
	uint32_t under, bucket;
	uint64_t amount;
} stack_amount;

/* Adds the entries that have no frames, and returns the others, as an array of stack_amount. */
static GArray *add_frameless(stack_tree *tree, export_request *request, const memory_ledger *ledger)
{
	GArray *stacks = g_array_new(FALSE, FALSE, sizeof(stack_amount));
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		uint64_t amount = ledger_entry_amount(entry, request->value);
		if (!export_wants(request, ledger, entry) || amount == 0)
			continue;
		uint32_t under = entry->details->process ? stack_tree_child(tree, TREE_ROOT,
									    entry->details->process)
							 : TREE_ROOT;
		stack_amount later = { under, entry->bucket, amount };
		if (request->draws_paths)
			*stack_tree_own(tree, stack_tree_place_by_path(tree, under, entry)) +=
				amount;
		else if (profile_stack(ledger->profile, entry->bucket).depth > 0)
			g_array_append_val(stacks, later);
		else
			*stack_tree_own(tree, stack_tree_place(tree, under, entry)) += amount;
	}
	return stacks;
}

/* Clears the ledger before the tree grows, since in a large run each takes hundreds of MiB. */
static void add_memory(stack_tree *tree, export_request *request, memory_ledger *ledger)
{
	g_autoptr(GArray) stacks = add_frameless(tree, request, ledger);
	ledger_clear(ledger);
	for (size_t i = 0; i < stacks->len; i++) {
		const stack_amount *one = &g_array_index(stacks, stack_amount, i);
		ledger_entry entry = { .bucket = one->bucket, .details = &ledger_no_details };
		*stack_tree_own(tree, stack_tree_place(tree, one->under, &entry)) += one->amount;
	}
}

stack_tree *export_flame_tree(export_request *request, tree_detail detail, GError **error)
{
	g_autoptr(memory_ledger) ledger = export_ledger(request, error);
	if (!ledger)
		return NULL;
	g_autoptr(stack_tree) tree = stack_tree_new(request->profile, detail, 1);
	if (value_is_time(request->value)) {
		export_add_spans(tree, ledger, request->value);
	} else if (value_is_history(request->value)) {
		ledger_clear(ledger);
		g_autoptr(memory_ledger) ever = export_allocated(request, ledger, error);
		if (!ever)
			return NULL;
		add_memory(tree, request, ever);
	} else {
		add_memory(tree, request, ledger);
	}
	if (!export_check_component(request, error))
		return NULL;
	if (request->first_function)
		stack_tree_start_at(tree, request->first_function);
	if (request->least > 0 || request->first_function)
		g_free(stack_tree_fold(tree, 0, MAX(request->least, 1), TREE_FOLD_INTO_PARENT));
	else
		stack_tree_finish(tree);
	return g_steal_pointer(&tree);
}
