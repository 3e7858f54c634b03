/* Follows the list of buckets in which runtime/mprof.go counts the objects that it samples. */
#include "capture/go/reading.h"
#include "capture/go/variables.h"
#include "capture/sys/system.h"

#include <string.h>

enum {
	MEMORY_PROFILE = 1,
	DEPTH_LIMIT = 1024 + 8,
	BUCKET_LIMIT = 1 << 22,
	CYCLES = 4,
};

/* The return addresses follow, and then a cycle that is published and three that are not yet. */
typedef struct {
	uint64_t next_by_hash, next, type, hash, size_bytes, depth;
} bucket;

typedef struct {
	uint64_t allocations, frees, allocated_bytes, freed_bytes;
} cycle;

static uint64_t frame_of(go_reading *work, uint64_t address, size_t index)
{
	return go_word(&work->memory, address + sizeof(bucket) + 8 * index);
}

static bool read_bucket(go_reading *work, uint64_t address, bucket *found)
{
	go_read(&work->memory, address, found, sizeof(*found));
	if (found->type != MEMORY_PROFILE || !found->hash || found->depth > DEPTH_LIMIT)
		return false;
	uint64_t hash = 0;
	for (size_t i = 0; i <= found->depth; i++) {
		hash += i < found->depth ? frame_of(work, address, i) : found->size_bytes;
		hash += hash << 10;
		hash ^= hash >> 6;
	}
	hash += hash << 3;
	return (hash ^ hash >> 11) == found->hash;
}

static bool is_bucket_list(go_reading *work, uint64_t address)
{
	uint64_t first = go_word(&work->memory, address);
	bucket found;
	return first % 8 == 0 && first >= GO_PAGE_BYTES && !go_is_in_heap(work, first) &&
	       read_bucket(work, first, &found);
}

static void read_cycles(go_reading *work, uint64_t address, const bucket *found,
			cycle cycles[CYCLES])
{
	go_read(&work->memory, address + sizeof(bucket) + 8 * found->depth, cycles,
		CYCLES * sizeof(cycle));
}

/* What a first pass over the list shows. */
typedef struct {
	size_t count;
	bool has_published;
	bool is_swept[CYCLES]; /* Only the sweep after a collection frees objects. */
} overview;

static bool look_over(go_reading *work, uint64_t first, overview *all)
{
	*all = (overview){ .is_swept[0] = true };
	bucket found;
	for (uint64_t address = first; address; address = found.next) {
		if (!read_bucket(work, address, &found) || ++all->count > BUCKET_LIMIT)
			return false;
		cycle cycles[CYCLES];
		read_cycles(work, address, &found, cycles);
		all->has_published |= cycles[0].allocations;
		for (size_t i = 1; i < CYCLES; i++)
			all->is_swept[i] |= cycles[i].frees;
	}
	return true;
}

static uint64_t less(uint64_t whole, uint64_t part)
{
	return whole - smaller(whole, part);
}

static go_counts count_objects(const overview *all, const cycle cycles[CYCLES])
{
	go_counts counts = { .published = less(cycles[0].allocations, cycles[0].frees) };
	uint64_t frees = 0;
	for (size_t i = 0; i < CYCLES; i++) {
		*(all->is_swept[i] ? &counts.swept : &counts.unswept) += cycles[i].allocations;
		frees += cycles[i].frees;
	}
	counts.survived = less(counts.swept, frees);
	/* Until it has anything else to show, Go publishes all that it has counted. */
	return all->has_published ? counts
				  : (go_counts){ .published = counts.survived + counts.unswept };
}

static bool is_of_runtime(go_reading *work, uint64_t address)
{
	go_frame frame;
	return go_binary_describe(&work->binary, address - work->heap->bias - 1, &frame) &&
	       (strncmp(frame.function, "runtime.", strlen("runtime.")) == 0 ||
		strncmp(frame.function, "internal/runtime/", strlen("internal/runtime/")) == 0);
}

/* Like Go's own profiles, it leaves out the allocator's frames, unless there are no others. */
static void keep_stack(go_reading *work, uint64_t address, size_t depth, go_sample *sample)
{
	go_heap *heap = work->heap;
	size_t first = 0;
	while (first < depth && is_of_runtime(work, frame_of(work, address, first)))
		first++;
	sample->first_frame = heap->frames.count;
	for (size_t i = first < depth ? first : 0; i < depth; i++)
		work->has_run_out |= !VECTOR_PUSH(&heap->frames, frame_of(work, address, i));
	sample->depth = heap->frames.count - sample->first_frame;
}

static void list_samples(go_reading *work, uint64_t address, const overview *all)
{
	go_heap *heap = work->heap;
	while (heap->is_written.count < all->count && !work->has_run_out)
		work->has_run_out = !VECTOR_PUSH(&heap->is_written, false);
	bucket found;
	/* The list grows at its head, so a place that is counted from its end stays the same. */
	for (size_t number = all->count; number-- > 0 && !work->has_run_out; address = found.next) {
		cycle cycles[CYCLES];
		go_read(&work->memory, address, &found, sizeof(found));
		read_cycles(work, address, &found, cycles);
		go_sample sample = { count_objects(all, cycles), found.size_bytes,
				     go_resident_share(work, found.size_bytes), .number = number,
				     .is_new = !heap->is_written.items[number] };
		if (!sample.counts.published && !sample.counts.survived)
			continue;
		if (sample.is_new)
			keep_stack(work, address, smaller(found.depth, DEPTH_LIMIT), &sample);
		heap->is_written.items[number] = true;
		work->has_run_out |= !VECTOR_PUSH(&heap->samples, sample);
	}
}

go_profile_state go_read_profile(go_reading *work)
{
	uint64_t rate = go_find_sampling_rate(&work->binary);
	if (!rate)
		return GO_PROFILE_UNKNOWN;
	int64_t sample_bytes = (int64_t)go_word(&work->memory, work->heap->bias + rate);
	if (sample_bytes <= 0)
		return go_reads_its_profile(&work->binary) ? GO_PROFILE_OFF : GO_PROFILE_UNLINKED;
	work->heap->sample_bytes = sample_bytes;
	uint64_t list = go_search_variables(work, &work->heap->bucket_list, is_bucket_list);
	if (!list)
		return work->is_last_attempt && !work->space->swap_bytes ? GO_PROFILE_EARLY
									 : GO_PROFILE_UNREADABLE;
	overview all;
	uint64_t first = go_word(&work->memory, list);
	/* A page that was read before that word may lack the newest bucket. */
	go_pages_forget(&work->memory);
	if (!look_over(work, first, &all))
		return GO_PROFILE_UNREADABLE;
	list_samples(work, first, &all);
	return all.has_published ? GO_PROFILE_READ : GO_PROFILE_EARLY;
}
