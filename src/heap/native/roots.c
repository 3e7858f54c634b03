#include "heap/native/roots.h"

#include "capture/glibc/malloc.h"
#include "capture/glibc/thread.h"
#include "format/attach.h"
#include "format/control.h"
#include "heap/image/modules.h"
#include "languages/languages.h"
#include "symbols/names.h"

enum {
	JOINED_TID = -1,
	/* At most this much of glibc's record of a thread lies below a pointer that is above it. */
	THREAD_BLOCK_BELOW_BYTES = ARCH_HAS_TLS_ABOVE_POINTER ? 2048 : 0,
};

typedef struct {
	heap_graph *graph;
	heap_image *image;
	const GArray *skipped;
	path_id holder; /* Of the words that are being read; 0 where each is a module's variable. */
	image_module *module;
	bool is_libc;
	/*
	 * Its variables lead to all of a script's objects, so the nearest one is not their holder.
	 */
	bool is_interpreter;
	const char *last_variable;
	path_id last_holder;
} root_search;

static path_id variable_at(root_search *search, uint64_t place)
{
	const char *linkage_name =
		search->is_interpreter ? NULL : image_module_name_at(search->module, place);
	if (search->last_holder && linkage_name == search->last_variable)
		return search->last_holder;
	search->last_variable = linkage_name;
	g_autofree char *name = linkage_name ? name_from_linkage(linkage_name)
					     : g_path_get_basename(search->module->path);
	return search->last_holder = linkage_name
					     ? search_holder(search->graph, HELD_BY_VARIABLE, name)
					     : search_bracketed(search->graph, "data of ", name);
}

/* glibc points to the headers of free chunks, each of which begins in the block before it. */
static bool is_chunk_pointer(uint64_t word, const heap_block *block)
{
	return word != block->address && word + sizeof(word) == block_end(block);
}

static void search_variables(root_search *search, uint64_t start, uint64_t end)
{
	heap_graph *graph = search->graph;
	for (uint64_t place = start; place + sizeof(uint64_t) <= end; place += sizeof(uint64_t)) {
		uint64_t word = image_word(search->image, place);
		block_id block = search_guess(graph, word);
		if (block && !(search->is_libc && is_chunk_pointer(word, &graph->blocks[block])) &&
		    !range_list_find(graph->state->hidden, place))
			search_reach(graph, block, variable_at(search, place));
	}
}

/* Returns the first part of a range that is outside some others, or an empty range at its end. */
static address_range first_outside(const GArray *others, address_range within)
{
	for (size_t i = range_list_after(others, within.start); i < others->len; i++) {
		address_range other = g_array_index(others, address_range, i);
		if (other.start > within.start || within.start == within.end) {
			within.end = smaller(within.end, larger(other.start, within.start));
			break;
		}
		within.start = smaller(other.end, within.end);
	}
	return within;
}

/* A block is no root, whatever memory it lies in. */
static void search_between_blocks(root_search *search, address_range part)
{
	heap_graph *graph = search->graph;
	for (block_id next = graph_block_after(graph, part.start); part.start < part.end; next++) {
		bool is_last = next > graph->block_count;
		uint64_t end = is_last ? part.end : smaller(graph->blocks[next].address, part.end);
		if (search->holder)
			search_words(graph, part.start, end, search->holder);
		else if (search->module)
			search_variables(search, part.start, end);
		part.start = is_last ? part.end : block_end(&graph->blocks[next]);
	}
}

static void search_range(root_search *search, path_id holder, uint64_t start, uint64_t end)
{
	search->holder = holder;
	for (start -= start % sizeof(uint64_t); start < end;) {
		address_range part =
			image_next_content(search->image, (address_range){ start, end });
		part = first_outside(search->skipped,
				     first_outside(search->graph->state->arenas, part));
		search_between_blocks(search, part);
		start = part.end;
	}
}

static void search_module(root_search *search, const image_region *region)
{
	search->module = image_module_at(search->image, region->start);
	search->last_holder = 0;
	/* A static program has libc in it. */
	search->is_libc = path_is_libc(region->path) || search->image->modules->len == 1;
	const language_runtime *runtime = runtime_of_mapping(region->path, 0);
	search->is_interpreter = runtime && runtime->objects_own_blocks;
	if (!region->is_executable && !strstr(region->path, ATTACH_LIBRARY_NAME))
		search_range(search,
			     search->module ? 0 : search_bracketed(search->graph, "", "anonymous"),
			     region->start, region->end);
}

static void search_thread_locals(root_search *search, uint64_t pointer)
{
	uint64_t size_bytes = 0;
	for (size_t i = 0; i < search->image->modules->len; i++)
		size_bytes +=
			((image_module *)search->image->modules->pdata[i])->thread_local_bytes;
	const image_region *region = image_region_at(search->image, pointer);
	if (!region)
		return;
	uint64_t below_bytes = ARCH_HAS_TLS_ABOVE_POINTER ? THREAD_BLOCK_BELOW_BYTES : size_bytes,
		 above_bytes = THREAD_POINTER_BYTES + (ARCH_HAS_TLS_ABOVE_POINTER ? size_bytes : 0);
	search_range(search, search_bracketed(search->graph, "", "thread-local"),
		     pointer - smaller(below_bytes, pointer - region->start),
		     pointer + smaller(above_bytes, region->end - pointer));
}

/* Returns the address of glibc's record of a thread at the top of a stack, or 0. */
static uint64_t find_thread_block(heap_image *image, const image_region *stack,
				  uintptr_t words[THREAD_BLOCK_WORDS])
{
	uint64_t reach_bytes = smaller(THREAD_BLOCK_REACH_BYTES, stack->end - stack->start);
	for (uint64_t depth = THREAD_BLOCK_WORDS * sizeof(uint64_t); depth <= reach_bytes;
	     depth += THREAD_BLOCK_ALIGNMENT_WORDS * sizeof(uint64_t)) {
		uint64_t block = stack->end - depth;
		if ((int64_t)image_word(image, block + THREAD_BLOCK_SIGN_WORD * sizeof(uint64_t)) !=
		    THREAD_BLOCK_SIGN)
			continue;
		image_read(image, block, words, THREAD_BLOCK_WORDS * sizeof(uint64_t));
		if (thread_block_stack(words, block).extent.end)
			return block;
	}
	return 0;
}

/*
 * glibc keeps the stacks of ended threads, whose frames are dead. Its record still holds the
 * thread's table of libraries and, until the thread is joined, its result. A fork ends its parent's
 * other threads in the same way, but what those held was not lost by the program.
 */
static void search_unused_stack(root_search *search, const image_region *stack, bool is_last_turn)
{
	uintptr_t words[THREAD_BLOCK_WORDS];
	uint64_t block = find_thread_block(search->image, stack, words);
	pid_t tid = block ? (pid_t)words[THREAD_BLOCK_TID_WORD] : 1;
	heap_graph *graph = search->graph;
	if (is_last_turn) {
		if (tid != JOINED_TID && search->image->is_forked)
			search_range(search, search_bracketed(graph, "", "before-fork"),
				     stack->start, stack->end);
	} else if (tid > 0 && !search->image->is_forked) {
		search_range(search, search_bracketed(graph, "", "anonymous"), stack->start,
			     stack->end);
	} else if (block) {
		uint64_t end = ARCH_HAS_TLS_ABOVE_POINTER || tid != JOINED_TID
				       ? stack->end
				       : block + (THREAD_POINTER_TABLE_WORD + 1) * sizeof(uint64_t);
		search_range(search, search_bracketed(graph, "", "thread-local"), block, end);
	}
}

/* A thread that runs on another stack may have frames anywhere in its own. */
static void search_stack(root_search *search, const image_region *stack, bool is_last_turn)
{
	address_range extent = { stack->start, stack->end };
	const GArray *threads = search->image->threads;
	for (size_t i = 0; i < threads->len; i++) {
		const image_thread *thread = &g_array_index(threads, image_thread, i);
		bool is_inside = range_holds(extent, thread->sp);
		if (!is_inside && !range_holds(extent, thread->thread_pointer))
			continue;
		search_range(search, search_bracketed(search->graph, "stack of ", thread->name),
			     is_inside ? larger(thread->sp - RED_ZONE_BYTES, extent.start)
				       : extent.start,
			     extent.end);
		return;
	}
	const address_space *space = search->image->source->space;
	const char *owner = address_space_text(
		space, space->pieces.items[address_space_piece_after(space, stack->start)].owner);
	uintptr_t words[THREAD_BLOCK_WORDS];
	if (search->image->is_running || !find_thread_block(search->image, stack, words))
		search_range(search, search_bracketed(search->graph, "stack of ", owner),
			     extent.start, extent.end);
	else
		search_unused_stack(search, stack, is_last_turn);
}

static void search_values(heap_graph *graph, const uint64_t *words, size_t count, path_id holder)
{
	for (size_t i = 0; i < count; i++)
		search_reach(graph, search_guess(graph, words[i]), holder);
}

/* A stack has stale pointers into the middle of structures, so variables have their turn first. */
void roots_search(heap_graph *graph, const GArray *skipped)
{
	heap_image *image = graph->image;
	root_search search = { graph, image, .skipped = skipped };
	const image_region *regions = (const image_region *)image->regions->data;
	const image_thread *threads = (const image_thread *)image->threads->data;
	EACH_LANGUAGE(graph, search_group, ROOTS_OF_MODULES)
	for (size_t i = 0; i < image->regions->len; i++)
		if (regions[i].kind == KIND_BINARY)
			search_module(&search, &regions[i]);
	search_spread(graph);
	EACH_LANGUAGE(graph, search_group, ROOTS_OF_THREADS)
	for (size_t i = 0; i < image->threads->len; i++)
		search_thread_locals(&search, threads[i].thread_pointer);
	search_spread(graph);
	EACH_LANGUAGE(graph, search_group, ROOTS_OF_STACKS)
	search_spread(graph);
	for (size_t i = 0; i < image->regions->len; i++)
		if (regions[i].kind != KIND_BINARY && regions[i].kind != KIND_STACK)
			search_range(&search,
				     search_bracketed(graph, "", regions[i].area ?: "anonymous"),
				     regions[i].start, regions[i].end);
	for (size_t i = 0; i < image->regions->len; i++)
		if (regions[i].kind == KIND_STACK)
			search_stack(&search, &regions[i], false);
	for (size_t i = 0; i < image->threads->len; i++)
		if (!g_str_equal(threads[i].name, CONTROL_THREAD_NAME))
			search_values(graph, threads[i].registers, threads[i].register_count,
				      search_bracketed(graph, "stack of ", threads[i].name));
	search_values(graph, (const uint64_t *)image->epoll_words->data, image->epoll_words->len,
		      search_bracketed(graph, "", "epoll"));
	search_spread(graph);

	for (size_t i = 0; image->is_forked && i < image->regions->len; i++)
		if (regions[i].kind == KIND_STACK)
			search_stack(&search, &regions[i], true);
	search_spread(graph);
}

/*
 * A leading block is one that no other lost structure refers to. A first pass takes each block that
 * no earlier one reaches as a candidate. No candidate reaches a later one, so the last is sure to
 * lead; and going backwards, so is each that has not been reached by then.
 */
static void find_leaders(heap_graph *graph, path_id lost)
{
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id))
		graph->paths[id] = graph->paths[id] == lost ? 0 : graph->paths[id];
	for (block_id id = graph->block_count; id; id--)
		if (graph->blocks[id].flags & BLOCK_MAY_LEAD &&
		    search_reach(graph, id,
				 search_lost_holder(graph, graph_record(graph, id).bucket)))
			search_spread(graph);
}

void roots_name_unreached(heap_graph *graph, bool are_lost)
{
	path_id holder = are_lost ? search_lost_holder(graph, 0)
				  : search_bracketed(graph, "", "undetermined");
	bool finds_leaders = are_lost && graph->state->has_records;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		if (graph->paths[id] || graph->blocks[id].flags & BLOCK_IS_FREE)
			continue;
		if (finds_leaders) {
			graph->blocks[id].flags |= BLOCK_MAY_LEAD;
			search_reach(graph, id, holder);
			search_spread(graph);
		} else {
			graph->paths[id] = holder;
		}
	}
	if (finds_leaders)
		find_leaders(graph, holder);
}
