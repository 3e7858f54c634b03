#include "heap/duplicates.h"

enum {
	/* A block of this size is read only if another has as much content. */
	LARGE_BYTES = 256 << 10,
	LEAST_SLOTS = 1 << 16,
	PROBE_LIMIT = 1024,
	CROWDED_PROBE_LIMIT = 4,
	SAMPLE_BYTES = 40,
	SAMPLES_OF_A_PATH = 3,
	/* Strings with many copies are met early, so later ones need no place. */
	TRACKED_STRINGS = 1 << 16,
	LEAST_SAMPLED_BYTES = 64 << 10,
};

typedef struct {
	uint64_t hash;
	address_range content;
	block_id block;
	uint32_t tag;
} candidate;

typedef struct {
	candidate first_copy;
	uint64_t count, size_bytes;
} copied_string;

struct duplicates {
	heap_graph *graph;
	duplicate_counter *count;
	void *data;
	/* One half of a hash chooses the slot, and the other half is kept in it. 0 is free. */
	uint32_t *slots;
	uint64_t slot_count;
	unsigned probe_limit;
	/* A block waits here while its slot is fetched. */
	candidate waiting[PREFETCH_DISTANCE];
	size_t added_count;
	index_map large_counts; /* By the size of the content. */
	GArray *strings;        /* Of copied_string, if samples are taken. */
	index_map string_places;
};

static void count_large_blocks(duplicates *finder)
{
	heap_graph *graph = finder->graph;
	for (block_id id = 1; id <= graph->block_count; id = graph_next(graph, id)) {
		if (graph->blocks[id].size_bytes < LARGE_BYTES)
			continue;
		address_range content = graph_measure(graph, id).content;
		uint64_t key = content.end - content.start;
		index_map_set(&finder->large_counts, key,
			      index_map_get(&finder->large_counts, key) != INDEX_NONE ? 2 : 1);
	}
}

duplicates *duplicates_new(heap_graph *graph, bool takes_samples, duplicate_counter *count,
			   void *data)
{
	duplicates *finder = g_new(duplicates, 1);
	*finder = (duplicates){ graph, count, data,
				.slot_count =
					MIN(graph->block_count * UINT64_C(3) / 2 + 1, UINT32_MAX) };
	/*
	 * The table is read at random, so it cannot be in a file. A smaller one forgets the rare.
	 */
	finder->probe_limit = PROBE_LIMIT;
	while (finder->slot_count > LEAST_SLOTS &&
	       !graph_reserve(graph, finder->slot_count * sizeof(uint32_t))) {
		finder->slot_count /= 2;
		finder->probe_limit = CROWDED_PROBE_LIMIT;
	}
	finder->slots = g_new0(uint32_t, finder->slot_count);
	if (takes_samples)
		finder->strings = g_array_new(FALSE, FALSE, sizeof(copied_string));
	count_large_blocks(finder);
	return finder;
}

static inline uint64_t mix(uint64_t hash, uint64_t first, uint64_t second)
{
	unsigned __int128 product =
		(unsigned __int128)(hash ^ first ^ UINT64_C(0x9e3779b97f4a7c15)) *
		(second ^ UINT64_C(0xd6e8feb86659fd93));
	return hash + ((uint64_t)product ^ (uint64_t)(product >> 64));
}

static uint64_t hash_range(heap_image *image, address_range range, uint64_t hash)
{
	uint64_t words[2];
	for (; range.start + sizeof(words) <= range.end; range.start += sizeof(words)) {
		image_read(image, range.start, words, sizeof(words));
		hash = mix(hash, words[0], words[1]);
	}
	words[0] = words[1] = 0;
	image_read(image, range.start, words, range.end - range.start);
	return mix(hash, words[0], words[1]);
}

/* Returns 0 for a large block that was never touched, and so has no contents. */
static uint64_t hash_content(heap_graph *graph, address_range content, type_id type)
{
	uint64_t size_bytes = content.end - content.start, seed = mix(0, size_bytes, type);
	if (size_bytes < LARGE_BYTES)
		return hash_range(graph->image, content, seed);
	uint64_t hash = 0;
	for (address_range rest = content; rest.start < rest.end;) {
		address_range part = image_next_content(graph->image, rest);
		if (part.start < part.end)
			hash = hash_range(graph->image, part,
					  mix(hash, seed, part.start - content.start));
		rest.start = part.end;
	}
	return hash;
}

static uint64_t home_of(const duplicates *finder, uint64_t hash)
{
	return (hash >> 32) * finder->slot_count >> 32;
}

static void note_string(duplicates *finder, const candidate *copy, uint64_t size_bytes)
{
	uint64_t key = copy->hash + finder->graph->paths[copy->block];
	uint32_t place = index_map_get(&finder->string_places, key);
	if (place == INDEX_NONE) {
		if (finder->strings->len == TRACKED_STRINGS)
			return;
		index_map_set(&finder->string_places, key, place = finder->strings->len);
		g_array_append_val(finder->strings, (copied_string){ .first_copy = *copy });
	}
	g_array_index(finder->strings, copied_string, place).count++;
	g_array_index(finder->strings, copied_string, place).size_bytes += size_bytes;
}

static void look_up(duplicates *finder, const candidate *next)
{
	uint32_t mark = (uint32_t)next->hash ?: 1;
	uint64_t place = home_of(finder, next->hash);
	for (unsigned i = 0;
	     i < finder->probe_limit && finder->slots[place] && finder->slots[place] != mark; i++)
		place = place + 1 == finder->slot_count ? 0 : place + 1;
	if (finder->slots[place] != mark) {
		finder->slots[place] = mark;
		return;
	}
	heap_graph *graph = finder->graph;
	uint64_t size_bytes = graph_record(graph, next->block).size_bytes;
	finder->count(finder->data, next->tag, size_bytes);
	if (finder->strings &&
	    graph_type_traits(graph, graph->blocks[next->block].type).sort == TYPE_OF_STRING)
		note_string(finder, next, size_bytes);
}

void duplicates_add(duplicates *finder, block_id block, address_range content, uint32_t tag)
{
	uint64_t size_bytes = content.end - content.start;
	if (!size_bytes ||
	    (size_bytes >= LARGE_BYTES && index_map_get(&finder->large_counts, size_bytes) == 1))
		return;
	uint64_t hash = hash_content(finder->graph, content, finder->graph->blocks[block].type);
	if (!hash)
		return;
	candidate *next = &finder->waiting[finder->added_count++ % PREFETCH_DISTANCE];
	if (next->block)
		look_up(finder, next);
	*next = (candidate){ hash, content, block, tag };
	__builtin_prefetch(&finder->slots[home_of(finder, hash)]);
}

static int compare_sizes(const void *a, const void *b)
{
	const copied_string *left = a, *right = b;
	return (left->size_bytes < right->size_bytes) - (left->size_bytes > right->size_bytes);
}

static void add_samples(duplicates *finder)
{
	heap_graph *graph = finder->graph;
	g_array_sort(finder->strings, compare_sizes);
	g_autofree uint8_t *counts = g_new0(uint8_t, graph->state->path_nodes->len);
	for (size_t i = 0; i < finder->strings->len; i++) {
		const copied_string *string = &g_array_index(finder->strings, copied_string, i);
		const candidate *copy = &string->first_copy;
		path_id path = graph->paths[copy->block];
		if (string->size_bytes < LEAST_SAMPLED_BYTES || counts[path] == SAMPLES_OF_A_PATH)
			continue;
		counts[path]++;
		g_autofree char *text = graph_sample(graph, copy->block, SAMPLE_BYTES);
		graph_add_remark(graph,
				 (graph_remark){ REMARK_SAMPLE, string->size_bytes, string->count,
						 graph->blocks[copy->block].type, path, text });
	}
}

void duplicates_finish(duplicates *finder)
{
	for (size_t i = 0; i < PREFETCH_DISTANCE; i++) {
		const candidate *next =
			&finder->waiting[(finder->added_count + i) % PREFETCH_DISTANCE];
		if (next->block)
			look_up(finder, next);
	}
	if (finder->strings) {
		add_samples(finder);
		g_array_unref(finder->strings);
	}
	g_free(finder->slots);
	index_map_clear(&finder->large_counts);
	index_map_clear(&finder->string_places);
	g_free(finder);
}
