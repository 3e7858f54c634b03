/* Memory whose real user is hidden, by a language runtime or by the program's own allocator. */
#include "analysis/unseen.h"
#include "findings/detector.h"
#include "format/format.h"

const closed_heap *scene_closed_heap(const scene *at, unsigned kinds, const char *caller,
				     int64_t *size_bytes)
{
	g_autoptr(GHashTable) sums = g_hash_table_new(NULL, NULL);
	const closed_heap *largest = NULL;
	*size_bytes = 0;
	for (size_t i = 0; at->ledger && i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		const closed_heap *heap = entry->details->heap;
		if (!heap || !(kinds & KINDS(entry->kind)) ||
		    (caller && dimension_label(DIMENSION_CALLER, at->ledger, entry) != caller))
			continue;
		int64_t sum_bytes = (intptr_t)g_hash_table_lookup(sums, heap) +
				    (int64_t)ledger_entry_amount(entry, at->value);
		g_hash_table_insert(sums, (closed_heap *)heap, GSIZE_TO_POINTER(sum_bytes));
		if (sum_bytes > *size_bytes) {
			*size_bytes = sum_bytes;
			largest = heap;
		}
	}
	return largest;
}

void finding_advise_on_closed_heap(finding *found, const closed_heap *heap)
{
	const char *module = heap->module ?: "the program";
	if (g_str_has_prefix(module, "libarrow")) {
		finding_advise(
			found,
			"Record with ARROW_DEFAULT_MEMORY_POOL=system, which makes it use malloc.");
		return;
	}
	if (g_str_has_prefix(module, "python") || g_str_has_prefix(module, "libpython")) {
		finding_advise(found, "If PYTHONMALLOC is set to mimalloc, record without that.");
		return;
	}
	if (heap->file.profile_variable)
		finding_advise(
			found,
			"Run it with %s=prof:true,prof_final:true,lg_prof_interval:28. That jemalloc then writes profiles, which dmprof reads too.",
			heap->file.profile_variable);
	/* Its partitions are not reached through any function that could be hooked. */
	if (g_str_equal(heap->allocator, allocator_families[FAMILY_PARTITION_ALLOC].name))
		finding_advise(
			found,
			"To see its partitions, take a trace with Chromium's memory-infra category.");
	else if (heap->file.is_stripped)
		finding_advise(
			found,
			"To see its blocks, record a build of %s that is not stripped, or one that uses the system's malloc.",
			module);
	else
		finding_advise(
			found,
			"To see its blocks, record a build of %s that uses the system's malloc.",
			module);
}

bool finding_explain_unhooked(finding *found, const dump_meta *meta, const closed_heap *heap)
{
	g_autofree char *start = g_strconcat(heap->allocator ?: "", FORMAT_BUILT_INTO,
					     heap->module ?: "", ": ", NULL);
	const char *cause = meta->unhooked ? strstr(meta->unhooked, start) : NULL;
	if (!cause)
		return false;
	cause += strlen(start);
	g_string_append_printf(found->text, " That allocator could not be hooked, because %.*s.",
			       (int)strcspn(cause, ";"), cause);
	return true;
}

void scene_advise_on_closed_heap(const scene *at, finding *found, const closed_heap *heap)
{
	if (heap->area) {
		finding_advise_on_area(found, at->files, heap->area);
		return;
	}
	if (finding_explain_unhooked(found, at->meta, heap) &&
	    !strstr(found->text->str, FORMAT_UNFAMILIAR_CODE)) {
		finding_advise_on_closed_heap(found, heap);
		return;
	}
	bool has_missed_start = at->meta->is_attached || at->meta->coverage == COVERAGE_NONE;
	if (has_missed_start && !heap->file.is_stripped && scene_can_record(at))
		finding_advise(
			found,
			"To see which code allocates its blocks, start the program with dmprof why -- COMMAND.");
	else
		finding_advise_on_closed_heap(found, heap);
}

void finding_advise_on_unseen(finding *found, run_profile *profile, const unseen_part *part)
{
	if (part->area)
		finding_advise_on_area(found, profile_run(profile), part->area);
	else if (part->heap)
		finding_advise_on_closed_heap(found, part->heap);
	if (part->area || part->heap || part->bucket == BUCKET_NONE ||
	    part->cause == UNSEEN_FEW_MAPPINGS)
		return;
	const bucket_facts *facts = profile_facts(profile, part->bucket);
	if (facts->has_own_caller && facts->caller.frame == facts->owner.frame)
		finding_advise(
			found,
			"If that is an allocator, mark its blocks with dmprof.h(3), or make it use malloc.");
	else if (facts->module)
		finding_advise(found, "Look for a setting that makes %s use malloc.",
			       facts->module);
}

static finding *add_mapper(scene *at, const unseen_part *part)
{
	g_autoptr(group) rows =
		query_group(at->ledger, &(query){ at->value, .by = NESTING(DIMENSION_FUNCTION) });
	const group *row = part->name ? group_find(rows, part->name) : NULL;
	size_text mapped = size_format(part->size_bytes);
	size_text charged = row ? size_format(row->amount) : mapped;
	finding *found = scene_add(at, TOPIC_UNSEEN, part->size_bytes, "%s only mapped ",
				   name_briefly(part->name ?: "Its owner"));
	if (!g_str_equal(mapped.text, charged.text))
		g_string_append_printf(found->text, "%s of ", mapped.text);
	g_string_append_printf(found->text, "the %s that it is charged with: ", charged.text);
	if (part->cause == UNSEEN_FILLED_LATE)
		g_string_append(found->text, "it filled long after it was mapped.");
	else
		g_string_append_printf(found->text, "it is the used part of a reservation of %s.",
				       size_words(part->virtual_bytes).text);
	g_string_append(found->text,
			" It probably belongs to an allocator, and other code filled it.");
	return found;
}

static finding *add_unseen(scene *at, const unseen_part *part)
{
	size_text size = size_format(part->size_bytes);
	if (part->cause == UNSEEN_COLLECTED)
		return scene_add(
			at, TOPIC_UNSEEN, part->size_bytes,
			"%s, %s, is garbage-collected and shared by all of the program's code, so no function is charged with it.",
			part->name, size.text);
	if (part->cause == UNSEEN_BUILT_IN)
		return scene_add(
			at, TOPIC_UNSEEN, part->size_bytes,
			"%s, %s, is in the %s that is built into %s, whose blocks dmprof cannot see.",
			part->name, size.text, part->heap->allocator,
			part->heap->module ?: "the program");
	return add_mapper(at, part);
}

void detect_private_allocators(scene *at)
{
	g_autoptr(GArray) parts = unseen_find(at->ledger, at->value, CLAIM_EXACT);
	for (size_t i = 0, count = 0; i < parts->len && count < MOST_OF_A_TOPIC; i++) {
		const unseen_part *part = unseen_at(parts, i);
		/* Memory with no stack has findings of its own, as have a runtime's other areas. */
		if (!unseen_is_mapped(part) || (part->area && !part->area->is_heap) ||
		    !scene_is_notable(at, part->size_bytes))
			continue;
		count++;
		finding *found = add_unseen(at, part);
		int64_t old_bytes = ledger_amount(at->ledger, at->value, KINDS(KIND_UNKNOWN));
		if (part->area && at->meta->is_attached && old_bytes >= UNSEEN_LEAST_BYTES)
			g_string_append_printf(
				found->text,
				" More of it may be in the %s that is unknown, from before the attach.",
				size_format(old_bytes).text);
		if (part->heap)
			finding_explain_unhooked(found, at->meta, part->heap);
		finding_advise_on_unseen(found, at->ledger->profile, part);
	}
}

void detect_waiting(scene *at)
{
	int64_t threads_bytes = 0, heaps_bytes = 0;
	for (size_t i = 0; i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		if (profile_facts(at->ledger->profile, entry->bucket)->was_waiting)
			*(entry->details->heap ? &heaps_bytes : &threads_bytes) +=
				(int64_t)ledger_entry_amount(entry, at->value);
	}
	if (scene_is_notable(at, threads_bytes))
		scene_add(
			at, TOPIC_UNSEEN, threads_bytes,
			"%s was allocated by native threads. It is charged to the Python lines that were waiting for them, which are marked " FORMAT_FRAME_WAITING
			".",
			size_format(threads_bytes).text);
	if (scene_is_notable(at, heaps_bytes))
		scene_add(
			at, TOPIC_UNSEEN, heaps_bytes,
			"%s of heaps that dmprof cannot see into is charged to the Python lines that were waiting as it filled, which are marked " FORMAT_FRAME_WAITING
			". They may no longer hold it, and a line that reused freed memory has too little.",
			size_format(heaps_bytes).text);
}
