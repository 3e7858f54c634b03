#include "runtime/dump/bound.h"

#include "capture/write/dump_text.h"
#include "runtime/core/process.h"
#include "runtime/core/settings.h"
#include "runtime/dump/dump.h"
#include "runtime/dump/high_water_mark.h"
#include "runtime/dump/status.h"
#include "runtime/track/buckets.h"
#include "runtime/track/peak.h"
#include "runtime/track/recorder.h"
#include "runtime/track/thinning.h"
#include "runtime/unwind/rules.h"

enum {
	MIB = 1 << 20,
	BASE_BYTES = 16 * MIB,
	PROGRAM_PER_OWN = 4,
	/* So much room is needed for whole stacks. With each MiB less, short ones are halved. */
	WHOLE_ROOM_BYTES = 5 * MIB,
	EXACT_ROOM_BYTES = 2 * MIB,
	OPEN_ROOM_BYTES = MIB,
	LEAST_DEPTH = 4,
	SAMPLE_BYTES = 512 << 10,
	/* The most that a node can cost, with a bucket and a row of its own. */
	NODE_BYTES = sizeof(stack_node) + sizeof(bucket_record) + sizeof(bucket_row),
	LEAST_REVIEW_NODES = 1024,
	ASSURED_NODES = 1 << 14,
	/* Any recording needs about this much, so giving up detail would not spare a cgroup it. */
	FIXED_BYTES = 4 * MIB,
	/* The group's other processes may be recorded too. */
	HEADROOM_PER_OWN = 4,
	LIMIT_PER_HEADROOM = 8,
};

typedef struct {
	uint8_t short_depth;
	bool samples, is_closed, is_near_limit;
} detail;

static struct {
	uint64_t highest_bytes; /* The program's, and before a fork its parent's. */
	uint32_t early_review_at;
	uint32_t whole_nodes; /* How many there were when stacks were last whole. */
	uint32_t dumped_buckets;
	uint64_t short_since, sampled_since; /* On the monotonic clock, or 0. */
	bool was_near_limit;
	detail chosen;
} bound;
TABLE_ROOT(bound);

static uint64_t room_bytes(void)
{
	/* The next dump may need a row for each new bucket. */
	uint64_t used_bytes =
		own_resident_bytes() +
		(table_last(&bucket_table) - bound.dumped_buckets) * sizeof(bucket_row);
	uint64_t allowed_bytes = BASE_BYTES + bound.highest_bytes / PROGRAM_PER_OWN;
	/* --sample 1 asks for everything, whatever it costs. */
	return settings.sample_bytes == 1 ? UINT64_MAX
					  : allowed_bytes - smaller(used_bytes, allowed_bytes);
}

/* Returns the headroom below which the runtime's memory is a danger to the cgroup. */
static uint64_t least_headroom_bytes(void)
{
	uint64_t spare_bytes = larger(own_resident_bytes(), FIXED_BYTES) - FIXED_BYTES;
	return settings.sample_bytes == 1 ? 0
					  : smaller(spare_bytes * HEADROOM_PER_OWN,
						    status_cgroup()->limit / LIMIT_PER_HEADROOM);
}

void bound_guard_headroom(uint64_t headroom_bytes)
{
	uint64_t least_bytes = least_headroom_bytes();
	uint64_t spare_bytes = headroom_bytes - smaller(least_bytes, headroom_bytes);
	peak_ask_after_rise(
		least_bytes && recorder.mode == RECORDING_EXACT ? larger(spare_bytes / 2, MIB) : 0);
}

/* Where stacks are not what took the room, as with many threads, they still get a little. */
static uint64_t assured_room_bytes(void)
{
	uint32_t nodes = table_last(&stack_nodes);
	if (nodes < ASSURED_NODES)
		return WHOLE_ROOM_BYTES;
	uint64_t short_bytes =
		bound.chosen.short_depth ? (nodes - bound.whole_nodes) * NODE_BYTES : 0;
	return WHOLE_ROOM_BYTES - smaller(short_bytes + 1, WHOLE_ROOM_BYTES);
}

/* The last eighth of the tree's nodes is kept for short stacks. */
static uint64_t stack_room_bytes(void)
{
	return smaller(larger(room_bytes(), assured_room_bytes()),
		       (uint64_t)stack_tree_spare_nodes() * WHOLE_ROOM_BYTES / (TABLE_LIMIT / 8));
}

static detail choose_detail(uint64_t headroom_bytes)
{
	detail chosen = { .is_near_limit = headroom_bytes < least_headroom_bytes() };
	uint64_t room = stack_room_bytes();
	/* Near a cgroup's limit new stacks must still be named, since one may be what fills it. */
	if (chosen.is_near_limit && table_last(&stack_nodes) >= ASSURED_NODES)
		room = smaller(room, WHOLE_ROOM_BYTES - MIB - 1);
	if (room < WHOLE_ROOM_BYTES)
		chosen.short_depth = larger(
			SHORT_DEPTH_LIMIT >> (WHOLE_ROOM_BYTES - 1 - room) / MIB, LEAST_DEPTH);
	chosen.is_closed = room < OPEN_ROOM_BYTES;
	/* A scan must know every block, so --leaks gives way only to a cgroup's limit. */
	chosen.samples =
		chosen.is_near_limit || (room_bytes() < EXACT_ROOM_BYTES && !settings.finds_leaks);
	return chosen;
}

bool bound_needs_review(uint64_t headroom_bytes)
{
	detail now = choose_detail(headroom_bytes);
	return now.short_depth != bound.chosen.short_depth || now.samples != bound.chosen.samples ||
	       now.is_closed != bound.chosen.is_closed ||
	       table_last(&stack_nodes) >= (bound.early_review_at ?: LEAST_REVIEW_NODES);
}

static uint64_t clock_now(void)
{
	return process.per_process.birth + process_age();
}

static void limit_stacks(detail chosen)
{
	STORE(stack_tree.is_closed, chosen.is_closed);
	STORE(stack_tree.short_depth, chosen.short_depth);
	if (chosen.short_depth && !LOAD(stack_tree.has_refused)) {
		bound.short_since = clock_now();
		bound.was_near_limit |= chosen.is_near_limit;
	}
	if (!bound.chosen.short_depth)
		bound.whole_nodes = table_last(&stack_nodes);
	/* Threads remember which of their frames were refused. */
	if (!chosen.short_depth && bound.chosen.short_depth)
		unwind_forget_stacks();
	uint64_t spare_bytes = larger(stack_room_bytes(), WHOLE_ROOM_BYTES) - WHOLE_ROOM_BYTES;
	uint32_t nodes = larger(spare_bytes / NODE_BYTES, LEAST_REVIEW_NODES);
	/* If the helper comes in time, no thread has to wait for it. */
	bound.early_review_at = table_last(&stack_nodes) + nodes / 2;
	STORE(stack_tree.review_at, table_last(&stack_nodes) + nodes);
}

void bound_review(uint64_t program_bytes, uint64_t headroom_bytes)
{
	bound.highest_bytes = larger(bound.highest_bytes,
				     larger(program_bytes, program_resident_bytes_highest()));
	detail chosen = choose_detail(headroom_bytes);
	if (chosen.samples && recorder_sample_instead(SAMPLE_BYTES)) {
		bound.sampled_since = bound.sampled_since ?: clock_now();
		bound.was_near_limit |= chosen.is_near_limit;
		uint64_t own_bytes = own_resident_bytes();
		high_water_mark_settle();
		blocks_thin(dump_shadow_batch());
		program_resident_bytes();
		uint64_t freed_bytes = own_bytes - smaller(own_resident_bytes(), own_bytes);
		chosen = choose_detail(larger(headroom_bytes + freed_bytes, headroom_bytes));
	}
	limit_stacks(chosen);
	bound.chosen = chosen;
}

/* A forked child has it from its first instant. */
static void write_since(output *out, const char *key, uint64_t clock)
{
	uint64_t birth = process.per_process.birth;
	dump_write_seconds(out, key, larger(clock, birth + MILLISECOND) - birth);
}

void bound_write_meta(output *out)
{
	bound.dumped_buckets = table_last(&bucket_table);
	if (LOAD(stack_tree.has_refused))
		write_since(out, "ShortStacksSince", bound.short_since);
	if (bound.sampled_since)
		write_since(out, "SampledSince", bound.sampled_since);
	if (bound.was_near_limit)
		output_format(out, "NearLimit: 1\n");
}
