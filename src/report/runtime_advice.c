#include "report/runtime_advice.h"

#include "base/size.h"
#include "ledger/profile.h"
#include "symbols/perf_map.h"

enum {
	/* Memory is worth a word from this size and this share of the total on. */
	NOTABLE_BYTES = 2 << 20,
	NOTABLE_PERCENT = 5,
};

typedef struct {
	const collected_heap *heap;
	uint64_t resident_bytes;
} heap_size;

static bool is_notable(const memory_ledger *ledger, uint64_t resident_bytes)
{
	uint64_t total_bytes = ledger->dump->stats.total.resident_bytes;
	return resident_bytes >= MAX(NOTABLE_BYTES, total_bytes / 100 * NOTABLE_PERCENT);
}

/* Returns an array of heap_size. A service may have heaps of several runtimes. */
static GArray *sum_collected_heaps(const memory_ledger *ledger)
{
	GArray *sums = g_array_new(FALSE, TRUE, sizeof(heap_size));
	for (size_t i = 0; i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		const collected_heap *heap =
			entry->details->mapped_path
				? profile_facts(ledger->profile, entry->bucket)->heap
				: NULL;
		if (!heap)
			continue;
		size_t place = 0;
		while (place < sums->len && g_array_index(sums, heap_size, place).heap != heap)
			place++;
		g_array_set_size(sums, MAX(sums->len, place + 1));
		g_array_index(sums, heap_size, place).heap = heap;
		g_array_index(sums, heap_size, place).resident_bytes += entry->resident_bytes;
	}
	return sums;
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

static uint64_t sum_hidden_scripts(const memory_ledger *ledger)
{
	size_t count;
	const symbol *frames = profile_symbols(ledger->profile, &count);
	bool has_runtime = false;
	for (size_t i = 0; i < count && !has_runtime; i++)
		has_runtime = frames[i].module && jit_of_module(frames[i].module) != JIT_NONE;

	uint64_t sum_bytes = 0;
	for (size_t i = 0; has_runtime && i < ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(ledger, i);
		if (entry->kind == KIND_HEAP &&
		    hides_script(profile_stack(ledger->profile, entry->bucket)))
			sum_bytes += entry->resident_bytes;
	}
	return sum_bytes;
}

GPtrArray *runtime_advice(const memory_ledger *ledger)
{
	GPtrArray *paragraphs = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) heaps = sum_collected_heaps(ledger);
	for (size_t i = 0; i < heaps->len; i++) {
		const heap_size *sum = &g_array_index(heaps, heap_size, i);
		if (is_notable(ledger, sum->resident_bytes))
			g_ptr_array_add(
				paragraphs,
				g_strdup_printf(
					"%s, %s, is garbage-collected and shared by all of the program's code, so no function is charged with it. To see its objects, use %s.",
					sum->heap->name,
					size_format((int64_t)sum->resident_bytes).text,
					sum->heap->tool));
	}
	uint64_t hidden_bytes = sum_hidden_scripts(ledger);
	if (is_notable(ledger, hidden_bytes))
		g_ptr_array_add(
			paragraphs,
			g_strdup_printf(
				"%s was allocated for JavaScript or Java functions that have no names in this run. dmprof record --jit names them; Java must also exit normally.",
				size_format((int64_t)hidden_bytes).text));
	return paragraphs;
}
