#include "heap/heap.h"

#include "base/error.h"
#include "heap/image/modules.h"
#include "heap/native/chunks.h"
#include "heap/native/roots.h"
#include "heap/native/shadow.h"
#include "heap/python/python.h"
#include "heap/tally.h"
#include "heap/types/types.h"

static const heap_language *const languages[] = {
	&python_language,
	&compiled_language,
	NULL,
};

struct heap_survey {
	heap_image *image;
	heap_graph *graph;
	heap_tally sums;
	bool knows_lost;
	char *trouble;
	uint64_t nanoseconds;
};

void heap_survey_free(heap_survey *survey)
{
	if (!survey)
		return;
	graph_free(survey->graph);
	image_free(survey->image);
	g_clear_pointer(&survey->sums.rows, g_array_unref);
	g_free(survey->trouble);
	g_free(survey);
}

static bool find_blocks(heap_graph *graph, const heap_hints *hints)
{
	for (size_t i = 0; languages[i]; i++) {
		open_language opened = { languages[i], languages[i]->open(graph) };
		if (opened.state)
			g_array_append_val(graph->state->languages, opened);
	}
	g_autoptr(GArray) arenas = chunks_add(graph);
	if (!g_str_equal(hints->allocator, "glibc") && !g_str_equal(hints->allocator, "other")) {
		graph->state->lacks_blocks = true;
		graph_add_trouble(
			graph,
			hints->shadow_branches
				? "only `ctl scan` can tell %s's own pointers from the program's"
				: "the blocks of %s can be listed only in a recording",
			hints->allocator);
	}
	EACH_LANGUAGE(graph, add_blocks)
	graph->state->has_all_records = hints->is_exact;
	if (hints->shadow_branches)
		shadow_add_blocks(graph, hints->shadow_branches, hints->shadow_shift);
	if (!graph_index(graph))
		return false;
	chunks_mark_cached(graph, arenas);
	EACH_LANGUAGE(graph, type_blocks)
	return !graph->state->has_no_room;
}

static void find_paths(heap_survey *survey, const heap_hints *hints)
{
	heap_graph *graph = survey->graph;
	g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(address_range));
	EACH_LANGUAGE(graph, search_first)
	search_spread(graph);
	roots_search(graph, hints->skipped ?: none);
	EACH_LANGUAGE(graph, search_last)
	search_spread(graph);
	survey->knows_lost = !survey->image->is_running && !survey->image->is_partial &&
			     !graph->state->lacks_blocks;
	roots_name_unreached(graph, survey->knows_lost);
	EACH_LANGUAGE(graph, finish)
}

heap_survey *heap_survey_make(heap_image *image, const heap_hints *hints, const char *name,
			      GError **error)
{
	uint64_t start = dump_clock();
	g_autoptr(heap_survey) survey = g_new0(heap_survey, 1);
	survey->image = image;
	survey->graph = graph_new(image);
	if (find_blocks(survey->graph, hints))
		find_paths(survey, hints);
	if (!survey->graph->state->has_no_room)
		survey->sums = tally_make(survey->graph, hints->takes_samples);
	if (survey->graph->state->has_no_room) {
		g_set_error(
			error, DMPROF_ERROR, ERROR_INPUT,
			"%s: there is no room for the tables of its heap, in memory or on a disk; set TMPDIR to a folder on a disk, or run dmprof outside its cgroup",
			name);
		return NULL;
	}
	survey->nanoseconds = dump_clock() - start;

	/* An interpreter gives epoll only descriptors. */
	if (image->is_core && survey->sums.lost_bytes && !image_has_interpreter(image) &&
	    image_has_importer(image, "epoll_ctl"))
		image_add_trouble(
			image,
			"a core lacks the pointers that the kernel keeps for epoll, so a block that only those held counts as lost");
	if (image->troubles->len) {
		if (!survey->knows_lost)
			image_add_trouble(image, "so no block is called lost");
		g_ptr_array_add(image->troubles, NULL);
		survey->trouble = g_strjoinv("; ", (char **)image->troubles->pdata);
	}
	return g_steal_pointer(&survey);
}

const char *heap_survey_trouble(const heap_survey *survey)
{
	return survey->trouble;
}

bool heap_survey_knows_lost(const heap_survey *survey)
{
	return survey->knows_lost;
}

const bucket_row *heap_survey_row(const heap_survey *survey)
{
	return &survey->sums.all;
}

void heap_survey_write_meta(output *out, const heap_survey *survey)
{
	const heap_image *image = survey->image;
	output_format(out, "HeapGraph: %s\n",
		      image->is_running     ? "running"
		      : !survey->knows_lost ? "partial"
		      : image->is_core      ? "core"
					    : "paused");
	if (survey->knows_lost)
		output_format(out, "Lost: %lu\n", survey->sums.lost_bytes);
	dump_write_seconds(out, "ScanSeconds", survey->nanoseconds);
	dump_write_seconds(out, "PauseSeconds", image->source->pause_nanoseconds);
	output_bytes(out, survey->graph->state->facts->str, survey->graph->state->facts->len);
}

void heap_survey_write_graph(output *out, const heap_survey *survey)
{
	tally_write(out, survey->graph, &survey->sums);
}
