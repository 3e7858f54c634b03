/* The live blocks and mappings as a profile in memory, for dmprof.h. */
#include "capture/write/dump_text.h"
#include "format/format.h"
#include "runtime/api/api.h"
#include "runtime/core/labels.h"
#include "runtime/spans/contexts.h"
#include "runtime/track/pools.h"
#include "runtime/track/regions.h"
#include "runtime/track/sampler.h"

/* Memory that goes back to the kernel when the program is done with it, unlike the arena's. */
typedef struct {
	char *start;
	size_t size_bytes;
} pages;

struct dmprof_profile {
	pages own, details;
	size_t count, capacity;
	struct dmprof_sample samples[];
};

/* Until the details are written, a sample's depth holds its bucket. */
typedef struct {
	dmprof_profile *profile; /* NULL while only counting. */
	size_t count;
	shadow_batch batch;
} gathering;

static pages map_pages(size_t size_bytes)
{
	size_bytes = page_ceiling(size_bytes + 1);
	uintptr_t start = (uintptr_t)map_unlocked_pages(size_bytes);
	if (!start)
		return (pages){ 0 };
	regions_set((region){ start, start + size_bytes, .bucket = FORMAT_BUCKET_PROFILER });
	return (pages){ (char *)start, size_bytes };
}

static void unmap_pages(const pages *mapped)
{
	pages copy = *mapped;
	if (!copy.start)
		return;
	regions_set((region){ .start = (uintptr_t)copy.start,
			      .end = (uintptr_t)copy.start + copy.size_bytes });
	SYSTEM_CALL(SYS_munmap, copy.start, copy.size_bytes);
}

#define SCRATCH __attribute__((cleanup(unmap_pages))) const pages

static void add_samples(const live_block *blocks, size_t count, void *data)
{
	static const char *const allocators[] = { "malloc", "mmap", "pool" };
	gathering *work = data;
	dmprof_profile *profile = work->profile;
	work->count += count;
	for (size_t i = 0; profile && i < count && profile->count < profile->capacity; i++) {
		bucket_tag tag = bucket_at(blocks[i].bucket)->tag;
		uint64_t size_bytes = blocks[i].size_bytes;
		profile->samples[profile->count++] = (struct dmprof_sample){
			.allocator = allocators[tag.type],
			.pool = tag.pool ? label_text(tag.pool) : NULL,
			.address = (const void *)blocks[i].address,
			.size_bytes = size_bytes,
			.estimated_bytes = tag.rate ? round_estimate(to_estimate(
							      sampler_weight(tag.rate, size_bytes),
							      size_bytes))
						    : size_bytes,
			.depth = blocks[i].bucket,
		};
	}
}

static void gather(gathering *work)
{
	shadow_walk(&work->batch, add_samples, work);
	for (region known = regions_after(0); known.end; known = regions_after(known.end))
		if (known.bucket > FORMAT_BUCKET_PROFILER)
			add_samples(
				&(live_block){ known.start, known.end - known.start, known.bucket },
				1, work);
	pools_walk(add_samples, work);
}

/* Without room to write to, only measures. */
static size_t write_details(struct dmprof_sample *sample, uint32_t bucket, char *room)
{
	const void **stack = (const void **)room;
	size_t depth = 0;
	for (uint32_t node = LOAD(bucket_at(bucket)->node); node != NODE_ROOT;
	     node = node_at(node)->parent) {
		uint64_t address = node_at(node)->address;
		if (address < MADE_UP_START && room)
			stack[depth] = (const void *)(address & ADDRESS_MASK);
		depth += address < MADE_UP_START;
	}
	size_t path_bytes = context_write_path(bucket_at(bucket)->tag.context,
					       room ? (char *)&stack[depth] : NULL);
	if (room) {
		sample->stack = stack;
		sample->depth = depth;
		sample->context = (const char *)&stack[depth];
	}
	return (depth + path_bytes / sizeof(void *) + 1) * sizeof(void *);
}

/* The samples of one bucket share its stack and context. */
static bool add_details(dmprof_profile *profile)
{
	SCRATCH scratch = map_pages((table_last(&bucket_table) + 1) * sizeof(void *));
	struct dmprof_sample **firsts = (void *)scratch.start,
			     *end = profile->samples + profile->count;
	if (!firsts)
		return false;
	size_t size_bytes = 0;
	for (struct dmprof_sample *sample = profile->samples; sample < end; sample++) {
		if (!firsts[sample->depth]) {
			firsts[sample->depth] = sample;
			size_bytes += write_details(sample, sample->depth, NULL);
		}
	}
	profile->details = map_pages(size_bytes);
	char *room = profile->details.start;
	for (struct dmprof_sample *sample = profile->samples; room && sample < end; sample++) {
		const struct dmprof_sample *first = firsts[sample->depth];
		if (first == sample) {
			room += write_details(sample, sample->depth, room);
		} else {
			sample->stack = first->stack;
			sample->depth = first->depth;
			sample->context = first->context;
		}
	}
	return room;
}

static dmprof_profile *take(void)
{
	SCRATCH scratch = map_pages(sizeof(gathering));
	gathering *work = (gathering *)scratch.start;
	if (!work)
		return NULL;
	gather(work);
	/* Other threads go on allocating; room that is not used costs nothing. */
	size_t capacity = work->count * 2 + 4096;
	pages own = map_pages(sizeof(dmprof_profile) + capacity * sizeof(struct dmprof_sample));
	if (!(work->profile = (dmprof_profile *)own.start))
		return NULL;
	*work->profile = (dmprof_profile){ .own = own, .capacity = capacity };
	gather(work);
	if (add_details(work->profile))
		return work->profile;
	unmap_pages(&own);
	return NULL;
}

dmprof_profile *dmprof_profile_take(void)
{
	API_ENTERED(state);
	dmprof_profile *profile = state ? take() : NULL;
	if (!profile)
		errno = state ? ENOMEM : EAGAIN;
	return profile;
}

const struct dmprof_sample *dmprof_profile_sample(const dmprof_profile *profile, size_t index)
{
	return profile && index < profile->count ? &profile->samples[index] : NULL;
}

void dmprof_profile_free(dmprof_profile *profile)
{
	if (!profile)
		return;
	unmap_pages(&profile->details);
	unmap_pages(&profile->own);
}
