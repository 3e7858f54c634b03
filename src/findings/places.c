/* Where one dump's memory is, and what the large kinds of it mean. */
#include "findings/detector.h"

enum {
	/* Any program may have this much code, so only what is beyond it is worth a word. */
	USUAL_BINARY_BYTES = 14 << 20,
};

#define KINDS_OWNED (KINDS_BLOCKS | KINDS(KIND_MMAP))

/* A function that only calls a library, as a compiler's main does, says little by its own name. */
static void describe_spread(const scene *at, finding *found)
{
	g_autoptr(group) sums =
		query_group(at->ledger, &(query){ at->value, NESTING(DIMENSION_FUNCTION),
						  KINDS_OWNED, found->evidence.where,
						  .is_selective = true, .drops_lazy_free = true });
	if (group_row_count(sums) < 3 || group_row(sums, 0)->amount > sums->amount / 2)
		return;
	const group *first = group_row(sums, 0), *second = group_row(sums, 1);
	g_string_append_printf(
		found->text,
		" That was allocated by %zu library functions, most of all %s (%s) and %s (%s).",
		group_row_count(sums), name_briefly(first->name), size_format(first->amount).text,
		name_briefly(second->name), size_format(second->amount).text);
	found->evidence.by = NESTING(DIMENSION_FUNCTION);
}

static void detect_binaries(scene *at)
{
	g_autoptr(group) binaries = scene_group(at, NESTING(DIMENSION_MODULE), KINDS(KIND_BINARY));
	if (scene_is_notable(at, binaries->amount - USUAL_BINARY_BYTES))
		finding_show(
			scene_add(
				at, TOPIC_LARGEST, binaries->amount,
				"%s (%d%%) is the code and data of binaries, most of all %s (%s).",
				size_format(binaries->amount).text,
				scene_percent(at, binaries->amount),
				name_briefly(group_row(binaries, 0)->name),
				size_format(group_row(binaries, 0)->amount).text),
			DIMENSION_KIND, kind_name(KIND_BINARY), DIMENSION_MODULE);
}

static void add_largest(scene *at, const group *row)
{
	g_autoptr(GArray) places = blame_row(
		at->ledger, (query){ at->value, .kinds = KINDS_OWNED, .is_selective = true }, row);
	for (size_t i = 0; i < places->len; i++) {
		const blamed_code *place = &g_array_index(places, blamed_code, i);
		finding *found = scene_add(at, TOPIC_LARGEST, place->amount, "%s holds %s (%d%%).",
					   place->name, size_format(place->amount).text,
					   scene_percent(at, place->amount));
		finding_place(found, place);
		finding_show(found, DIMENSION_CALLER, row->name, DIMENSION_CALLER_SOURCE);
		found->evidence.kinds = KINDS_OWNED;
		found->through = place->through;
		if (!scene_explain_area(at, found, row->name) && row->caller &&
		    place->amount == row->amount)
			describe_spread(at, found);
	}
}

/* A worker that was killed may have inherited more than it allocated itself. */
static void add_rivals(scene *at, const group *owned)
{
	if (at->files->choice.service || at->files->choice.process->status.ending != ENDING_KILLED)
		return;
	for (size_t i = 1; i < MIN(group_row_count(owned), MOST_OF_A_TOPIC); i++) {
		const group *row = group_row(owned, i);
		if (row->amount >= group_row(owned, 0)->amount / 4 &&
		    scene_is_notable(at, row->amount))
			add_largest(at, row);
	}
}

void detect_largest(scene *at)
{
	g_autoptr(group) owned = query_group(
		at->ledger, &(query){ at->value, BY_CODE, KINDS_OWNED, .is_selective = true,
				      .drops_lazy_free = true, .callers = CALLERS_BY_FUNCTION });
	const group *most = group_row_count(owned) ? group_row(owned, 0) : NULL;
	/* A heap graph's blocks that have no stacks are known by their holders instead. */
	if (most && at->meta->graph &&
	    (most->name == dimension_bracketed_kind(KIND_HEAP) ||
	     most->name == dimension_bracketed_kind(KIND_HEAP_SLACK)))
		most = NULL;
	if (most && scene_is_notable(at, most->amount)) {
		add_largest(at, most);
		add_rivals(at, owned);
	} else if (most && scene_is_notable(at, owned->amount)) {
		finding *found = scene_add(
			at, TOPIC_LARGEST, owned->amount,
			"%s (%d%%) is spread over %zu functions. The largest, %s, holds %s.",
			size_format(owned->amount).text, scene_percent(at, owned->amount),
			group_row_count(owned), name_largest_code(most),
			size_format(most->amount).text);
		found->evidence.by = NESTING(DIMENSION_COMPONENT);
		found->evidence.kinds = KINDS_OWNED;
		scene_suggest(at, found, "summary --by component,function", at->dump);
	}
	detect_binaries(at);
}

void detect_old_blocks(scene *at)
{
	if (!at->meta->is_attached || at->meta->coverage == COVERAGE_NONE)
		return;
	int64_t size_bytes = scene_notable_bytes(at, KIND_HEAP_OTHER);
	if (!size_bytes)
		return;
	finding *found = scene_add(
		at, TOPIC_HELD, size_bytes,
		"%s (%d%%) is heap-other: blocks from before dmprof attached, and the free space between those.",
		size_format(size_bytes).text, scene_percent(at, size_bytes));
	finding_show(found, DIMENSION_KIND, kind_name(KIND_HEAP_OTHER), DIMENSION_MAPPING);
	finding_advise(
		found,
		"To see which code allocates them, start the program with dmprof why -- COMMAND.");
}

/* Returns false unless a closed heap explains the unknown memory, but for what is not notable. */
static bool detect_old_heap(scene *at)
{
	int64_t size_bytes;
	const closed_heap *heap = scene_closed_heap(at, KINDS(KIND_UNKNOWN), NULL, &size_bytes);
	if (!heap || !scene_is_notable(at, size_bytes))
		return false;
	finding *found =
		scene_add(at, TOPIC_UNSEEN, size_bytes, "%s (%d%%) is the %s",
			  size_format(size_bytes).text, scene_percent(at, size_bytes), heap->name);
	if (heap->module)
		g_string_append_printf(found->text, " of %s", heap->module);
	g_string_append(found->text,
			", to judge by how it was mapped. Its blocks were not recorded.");
	finding_show(found, DIMENSION_KIND, kind_name(KIND_UNKNOWN), DIMENSION_MAPPING);
	scene_advise_on_closed_heap(at, found, heap);
	return !scene_is_notable(at, ledger_amount(at->ledger, at->value, KINDS(KIND_UNKNOWN)) -
					     size_bytes);
}

void detect_unknown(scene *at)
{
	if (detect_old_heap(at))
		return;
	const dump_meta *meta = at->meta;
	bool has_missed_start = meta->is_attached || meta->coverage == COVERAGE_NONE;
	const runtime_area *heap = has_missed_start && !at->ledger->dump->go.mappings->len
					   ? scene_collected_heap(at)
					   : NULL;
	if (meta->coverage != COVERAGE_EXACT && meta->coverage != COVERAGE_SAMPLED &&
	    !meta->is_attached && !heap)
		return;
	int64_t size_bytes = scene_notable_bytes(at, KIND_UNKNOWN);
	if (!size_bytes)
		return;
	finding *found = scene_add(
		at, TOPIC_UNSEEN, size_bytes,
		"%s is unknown: it was mapped by raw system calls, or before recording began.",
		size_format(size_bytes).text);
	if (heap) {
		g_string_append_printf(
			found->text,
			" Most of it is probably the garbage-collected %s, which dmprof cannot see into.",
			heap->name);
		finding_advise_on_area(found, at->files, heap);
	}
	finding_show(found, DIMENSION_KIND, kind_name(KIND_UNKNOWN), DIMENSION_MAPPING);
	scene_suggest(at, found, "summary --by kind,mapping", at->dump);
}

void detect_larger_heap(scene *at)
{
	/* A service's sum counts inherited blocks in every process. */
	if (at->files->choice.service)
		return;
	/* Only a heap graph knows the blocks that were not recorded. */
	if (at->meta->coverage != COVERAGE_EXACT && choice_last_scan(at->files->choice.process))
		return;
	/* A peak that has passed says the same, and more. */
	if (at->found->len > 0 &&
	    ((finding *)at->found->pdata[at->found->len - 1])->sort == at->sort)
		return;
	size_t largest = 0;
	for (size_t i = 1; i < at->files->dumps->len; i++)
		if (run_dump_at(at->files, i)->meta.heap_bytes >
		    run_dump_at(at->files, largest)->meta.heap_bytes)
			largest = i;
	const process_dump *file = run_dump_at(at->files, largest);
	uint64_t here_bytes = at->meta->heap_bytes, most_bytes = file->meta.heap_bytes;
	if (most_bytes <= here_bytes + here_bytes / 2 ||
	    !scene_is_notable(at, (int64_t)(most_bytes - here_bytes)))
		return;
	finding *found =
		scene_add(at, TOPIC_LARGEST, (int64_t)most_bytes,
			  "The live heap was largest %.2f s in, at %s.",
			  run_age_seconds(at->files, &file->meta), size_words(most_bytes).text);
	found->base = found->dump = largest;
	finding_suggest(found, "summary", file);
}
