/* Memory whose real user is hidden, by a language runtime or by the program's own allocator. */
#include "analysis/private_allocators.h"
#include "findings/detector.h"
#include "symbols/perf_map.h"

/* Names the collected heaps, of which a service may have several, and notes their tools. */
static const char *label_heap(void *tools, dimension by G_GNUC_UNUSED, const memory_ledger *ledger,
			      const ledger_entry *entry)
{
	const bucket_facts *facts =
		entry->details->mapped_path ? profile_facts(ledger->profile, entry->bucket) : NULL;
	if (!facts || !facts->heap)
		return NULL;
	g_hash_table_insert(tools, (char *)facts->function, (char *)facts->heap->tool);
	return facts->function;
}

/* Without --jit, V8 runs all interpreted functions in the same few frames of its own. */
static bool hides_script(call_stack stack)
{
	bool has_runtime = false, has_unnamed_code = false;
	for (uint32_t depth = 0; depth < stack.depth; depth++) {
		const symbol *frame = call_stack_symbol(stack, depth);
		if (frame->is_script)
			return false;
		has_runtime |= frame->module && jit_of_module(frame->module) != JIT_NONE;
		has_unnamed_code |= (!frame->module && !frame->named) ||
				    g_str_has_prefix(frame->name, "Builtins_Interpreter");
	}
	/* Java's stacks end at the first compiled frame, before any frame of the JVM. */
	return has_unnamed_code &&
	       (has_runtime || !call_stack_symbol(stack, stack.depth - 1)->module);
}

static int64_t sum_hidden_scripts(const memory_ledger *ledger, value_id value)
{
	size_t count;
	const symbol *frames = profile_symbols(ledger->profile, &count);
	bool has_runtime = false;
	for (size_t i = 0; i < count && !has_runtime; i++)
		has_runtime = frames[i].module && jit_of_module(frames[i].module) != JIT_NONE;

	int64_t sum_bytes = 0;
	for (size_t i = 0; has_runtime && i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (entry->kind == KIND_HEAP &&
		    hides_script(profile_stack(ledger->profile, entry->bucket)))
			sum_bytes += (int64_t)ledger_entry_amount(entry, value);
	}
	return sum_bytes;
}

void detect_runtimes(scene *at)
{
	g_autoptr(GHashTable) tools = g_hash_table_new(NULL, NULL);
	g_autoptr(group) heaps =
		query_group(at->ledger, &(query){ at->value, NESTING(DIMENSION_FUNCTION),
						  .label = label_heap, .data = tools });
	for (size_t i = 0; i < group_row_count(heaps); i++) {
		const group *heap = group_row(heaps, i);
		if (!scene_is_notable(at, heap->amount))
			continue;
		finding *found = scene_add(
			at, TOPIC_UNSEEN, heap->amount,
			"%s, %s, is garbage-collected and shared by all of the program's code, so no function is charged with it.",
			heap->name, size_format(heap->amount).text);
		finding_advise(found, "To see its objects, use %s.",
			       (char *)g_hash_table_lookup(tools, heap->name));
	}
	int64_t hidden_bytes = sum_hidden_scripts(at->ledger, at->value);
	if (scene_is_notable(at, hidden_bytes))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, hidden_bytes,
				"%s was allocated for JavaScript or Java functions that have no names in this run.",
				size_format(hidden_bytes).text),
			"Recording with dmprof record --jit names them; Java must also exit normally.");
}

void detect_private_allocators(scene *at)
{
	g_autoptr(GArray) all = private_allocators_find(at->ledger, notable_bytes(at->total_bytes));
	for (size_t i = 0; i < MIN(all->len, MOST_OF_A_TOPIC); i++) {
		const private_allocator *one = &g_array_index(all, private_allocator, i);
		const char *owner = profile_facts(at->ledger->profile, one->bucket)->function;
		finding *found = scene_add(at, TOPIC_UNSEEN, (int64_t)one->size.resident_bytes,
					   "%s only mapped the %s that it is charged with: ",
					   name_briefly(owner ? owner : "its owner"),
					   size_words(one->size.resident_bytes).text);
		if (one->has_filled_late)
			g_string_append(found->text, "it filled long after it was mapped.");
		else
			g_string_append_printf(found->text,
					       "it is the used part of a reservation of %s.",
					       size_words(one->size.virtual_bytes).text);
		g_string_append(
			found->text,
			" It probably belongs to an allocator of the program's own, and other code filled it.");
		finding_advise(
			found,
			"To see which, mark that allocator's blocks with dmprof.h(3), or make it use malloc.");
	}
}
