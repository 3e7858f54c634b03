/* The reasons not to take one dump's numbers as they stand: estimates, gaps and trouble. */
#include "base/duration.h"
#include "findings/detector.h"

static int64_t kind_bytes(const scene *at, memory_kind kind)
{
	return at->ledger ? ledger_amount(at->ledger, at->value, KINDS(kind)) : 0;
}

static bool is_snapshot(const scene *at)
{
	return g_strcmp0(at->meta->reason, "snapshot") == 0;
}

/* The library needs a shared glibc, and cannot share a process with a sanitizer. */
bool scene_can_record(const scene *at)
{
	if (at->meta->coverage != COVERAGE_NONE)
		return true;
	if (!at->ledger)
		return g_strcmp0(at->meta->allocator, "other") != 0;
	bool has_glibc = false;
	for (size_t i = 0; i < at->ledger->entries->len; i++) {
		const ledger_entry *entry = ledger_entry_at(at->ledger, i);
		const char *module = entry->kind == KIND_BINARY ? entry->details->belongs_to : NULL;
		if (!module)
			continue;
		if (g_str_has_prefix(module, "libasan.") || g_str_has_prefix(module, "libtsan."))
			return false;
		has_glibc |= g_str_has_prefix(module, "libc.so.6") ||
			     g_str_has_prefix(module, "libc-2.");
	}
	return has_glibc;
}

static const char *way_to_owners(const scene *at)
{
	if (!scene_can_record(at))
		return "This program cannot load dmprof's library. To find the owners, record a build that is linked dynamically against glibc, with no sanitizer.";
	int64_t closed_bytes;
	const closed_heap *heap = scene_closed_heap(at, KINDS_ALL, NULL, &closed_bytes);
	if (heap && heap->file.is_stripped && closed_bytes > kind_bytes(at, KIND_HEAP_OTHER))
		return "Its allocator is built in and stripped, so to find the owners, record a build that has its symbols.";
	if (at->meta->profiler_bytes == 0)
		return "To find its owners, use dmprof attach PID while it runs, or restart it under dmprof record.";
	return at->meta->lacks_thread
		       ? "To find its owners, record without --paused."
		       : "To find its owners, use dmprof ctl PID start while it runs.";
}

/* For the values that add up all allocations so far. */
static void detect_in_history(scene *at)
{
	if (at->meta->coverage == COVERAGE_SAMPLED)
		scene_add(
			at, TOPIC_UNSEEN, 0,
			"Blocks were sampled, so these numbers are estimates. A row rests on about one sample for each %s that it allocated, and is within about 10%% with 100 of them. A stack that allocated less may be missing.",
			size_words(at->meta->sample_bytes).text);
	if (at->meta->coverage == COVERAGE_PARTIAL)
		scene_add(
			at, TOPIC_UNSEEN, 0,
			"Recording was off for a time, and what was allocated then is not counted.");
	if (run_inherits_history(at->files))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, 0,
				"This process began by fork, so its counts include what its parent had allocated by then."),
			"--process all --by process,function leaves that out.");
}

static void detect_unrecorded(scene *at)
{
	const dump_meta *meta = at->meta;
	if (!dump_has_residency(meta))
		scene_add(
			at, TOPIC_UNSEEN, 0,
			"This profile is from %s, and holds no residency: sizes are live bytes as allocated, touched or not, and the rest of the process is left out.",
			meta->other_profiler);
	if (meta->coverage == COVERAGE_SAMPLED && meta->sampled_since_seconds == 0)
		scene_add(
			at, TOPIC_UNSEEN, kind_bytes(at, KIND_HEAP),
			"Blocks were sampled about every %s, so the heap's numbers are estimates; an error is one standard deviation.%s",
			size_words(meta->sample_bytes).text,
			dump_has_residency(meta) ? " The total is measured." : "");
	if (meta->graph && meta->coverage != COVERAGE_EXACT)
		return;
	int64_t closed_bytes;
	if (meta->is_attached && meta->coverage != COVERAGE_NONE)
		scene_add(
			at, TOPIC_UNSEEN, kind_bytes(at, KIND_HEAP_OTHER),
			"Blocks from before dmprof attached have no stacks, and are in %s. A row that gains only what that loses is replacing old blocks, and is no leak.",
			g_strcmp0(meta->allocator, "glibc") == 0 &&
					!scene_closed_heap(at, KINDS(KIND_UNKNOWN), NULL,
							   &closed_bytes)
				? "heap-other"
				: "heap-other or unknown");
	/* The trouble says why a program's own malloc was not recorded. */
	else if (meta->coverage == COVERAGE_PARTIAL &&
		 !(meta->unhooked && meta->trouble && strstr(meta->trouble, "only its mappings")))
		scene_add(
			at, TOPIC_UNSEEN, kind_bytes(at, KIND_HEAP_OTHER),
			"Recording was off for a time. Blocks from then are in heap-other, with their slack, or in the mappings of a program's own allocator.");
	/* Go's own heap has its finding, so only what its C code has from malloc is left. */
	if (meta->coverage == COVERAGE_NONE &&
	    (!meta->go.profile || scene_is_notable(at, kind_bytes(at, KIND_HEAP_OTHER))))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, at->total_bytes,
				meta->go.profile
					? "No call of malloc was recorded, so the memory of its C code is known by its mapping alone."
				: choice_last_scan(at->files->choice.process)
					? "No allocation was recorded, so the code that allocated the memory is not known."
					: "No allocation was recorded, so memory is known by its mapping alone."),
			"%s", way_to_owners(at));
}

static void detect_misfits(scene *at)
{
	const memory_ledger *ledger = at->ledger;
	/* A partial graph has a finding that names the cause. */
	if (at->meta->heap_free.reach == FREE_SEARCH_PART && at->meta->graph != GRAPH_PARTIAL &&
	    scene_is_notable(at, kind_bytes(at, KIND_HEAP_OTHER)))
		finding_advise(
			scene_add(
				at, TOPIC_UNSEEN, kind_bytes(at, KIND_HEAP_OTHER),
				"Not all of glibc's free chunks could be followed, so heap-other may hold free pages too."),
			"%s",
			is_snapshot(at)
				? "The heap was changing, or is partly in swap; another snapshot may find more."
				: "Use dmprof snapshot PID, which searches for longer, and holds no thread up.");
	if (ledger->unrecognized_heap_bytes)
		scene_add(
			at, TOPIC_UNSEEN, (int64_t)ledger->unrecognized_heap_bytes,
			"The allocator lays its memory out in a way that dmprof does not know. The heap's estimate stands, and %s of it is taken from unknown, which may hold more of the heap and its free pages.",
			size_words(ledger->unrecognized_heap_bytes).text);
	if (ledger->heap_scale < 1)
		scene_add(at, TOPIC_UNSEEN, kind_bytes(at, KIND_HEAP),
			  "The heap's rows came to more than %s, and were scaled by %.3f to fit.",
			  at->meta->format ? "the allocator holds" : "the total allows",
			  ledger->heap_scale);
}

static void detect_less_detail(scene *at)
{
	const dump_meta *meta = at->meta;
	if (meta->short_stacks_since_seconds == 0 && meta->sampled_since_seconds == 0)
		return;
	int64_t short_bytes = at->ledger ? unseen_in_short_stacks(at->ledger, at->value, NULL) : 0;
	finding *found =
		scene_add(at, TOPIC_UNSEEN,
			  meta->sampled_since_seconds > 0 ? kind_bytes(at, KIND_HEAP) : short_bytes,
			  "dmprof recorded in less detail, because its own memory was %s.",
			  meta->was_near_limit ? "bringing the cgroup near its limit"
					       : "nearing 16 MiB plus a quarter of the program's");
	if (meta->short_stacks_since_seconds > 0)
		g_string_append_printf(
			found->text,
			" From %s in, new stacks kept only their innermost frames and a line of your own, so outer callers and components may lack %s.",
			duration_format(meta->short_stacks_since_seconds).text,
			short_bytes > 0 ? size_format(short_bytes).text : "what those allocated");
	if (meta->sampled_since_seconds > 0)
		g_string_append_printf(
			found->text,
			" From %s in, blocks were sampled about every %s, so the heap's numbers are estimates; an error is one standard deviation. The total is measured.",
			duration_format(meta->sampled_since_seconds).text,
			size_words(meta->sample_bytes).text);
	finding_advise(
		found,
		"To keep every block and frame, whatever memory that takes, record with --sample 1.");
}

void detect_coverage(scene *at)
{
	detect_less_detail(at);
	if (value_is_history(at->asked_value)) {
		detect_in_history(at);
	} else {
		detect_unrecorded(at);
		if (at->ledger)
			detect_misfits(at);
	}
	const char *cause = at->meta->trouble && strstr(at->meta->trouble, "malloc")
				    ? at->meta->unhooked
				    : NULL;
	if (at->meta->trouble && at->meta->graph)
		scene_add(at, TOPIC_UNSEEN, 0, "The heap graph is incomplete: %s.",
			  at->meta->trouble);
	else if (at->meta->trouble)
		scene_add(at, TOPIC_UNSEEN, 0, "The recording had trouble: %s%s%s%s",
			  at->meta->trouble, cause ? " (" : "", cause ?: "", cause ? ")" : "");
}
